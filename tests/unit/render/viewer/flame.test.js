import assert from "node:assert/strict";
import test from "node:test";
import { layOutFlame, pathOf, weighMatches } from "../../../../render/viewer/script/logic/flame";
import { functionTotals, matchNames } from "../../../../render/viewer/script/logic/functions";
import { GROUPS, readView } from "../../../../render/viewer/script/logic/view";
import { sum, weigh } from "../../../../render/viewer/script/logic/weigh";
import { load } from "./pages.js";

function layOut(recording, fragment, leastShare = 0) {
    const view = readView(fragment, recording.facts);
    return layOutFlame(recording, weigh(recording, view), view, leastShare);
}

const spell = (row) => row.map((box) => `${box.text} ${box.start}+${box.width}`);

test("in every grouping and direction, frames nest and their self weights are those of the table", async () => {
    const recording = await load("random.html");
    const weights = weigh(recording, readView("", recording.facts));
    for (const fragment of GROUPS.flatMap((group) => [`group=${group}`, `group=${group}&reverse=yes`])) {
        const { root, rows } = layOut(recording, fragment);
        assert.equal(root.width, sum(weights));
        const self = new Float64Array(recording.names.count);
        for (const box of rows.flat().slice(1)) {
            assert.ok(box.start >= box.parent.start && box.start + box.width <= box.parent.start + box.parent.width);
            if (box.nowSelf) self[box.name] += box.nowSelf;
        }
        assert.deepEqual(self, functionTotals(recording, weights).self, fragment);
    }
});

test("reversed, a state comes first and then the function that was in it", async () => {
    const { rows } = layOut(await load("shop.html"), "reverse=yes&zoom=[sleeping]");
    assert.deepEqual(spell(rows[2]), ["nanosleep 0+100", "read 100+300"]);
    assert.deepEqual(spell(rows[3]), ["flush 0+100", "io 100+300"]);
});

test("a zoom goes as far as its names are found", async () => {
    assert.deepEqual(pathOf(layOut(await load("shop.html"), "zoom=main&zoom=serve&zoom=gone&zoom=parse").zoom), [
        "main",
        "serve",
    ]);
});

test("a search counts frames that are too narrow to draw, and a caller of the zoomed one", async () => {
    const recording = await load("shop.html");
    const { zoom, rows } = layOut(recording, "zoom=io", 0.2);
    const matched = (search) => weighMatches(recording, zoom, matchNames(recording, search).matches).now;
    assert.ok(!rows.flat().some((box) => box.text === "flush"));
    assert.deepEqual(["flush", "^io$", "parse"].map(matched), [100, 1000, 0]);
});

test("a diff is as wide as the greater side of each path", async () => {
    const { rows } = layOut(await load("diff.html"), "");
    assert.deepEqual(spell(rows[2]), ["load 0+10", "serve 10+200"]);
    assert.deepEqual(
        rows[2].map(({ old, now }) => [old, now]),
        [
            [10, 0],
            [150, 200],
        ],
    );
});
