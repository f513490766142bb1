import assert from "node:assert/strict";
import test from "node:test";
import { readView, resizeRange, writeView } from "../../../../render/viewer/script/logic/view";

const facts = { hasTimeline: true, tickNs: 1000, group: "process", reverse: true };

test("a view comes back from its URL, whatever is in its names", () => {
    const name = "a&b=c #d%;+ (é.py)";
    const view = {
        tab: "details",
        range: { from: 1234567000, to: Infinity },
        window: { from: 0, to: 5e9 },
        threads: [name, "io"],
        focus: [name],
        ignore: ["[sleeping]"],
        reason: "a CPU",
        group: "none",
        reverse: false,
        zoom: ["main", "main", name],
        search: name,
        function: name,
        sort: "total",
        spans: name,
        pick: { kind: "hold", name, at: -1000000001 },
    };
    assert.deepEqual(readView(writeView(view, facts), facts), view);
});

test("nonsense in the URL gives the opening view, which has an empty one", () => {
    assert.equal(writeView(readView("#view=x&from=5&to=2&left=soon&group=7&sort=", facts), facts), "#");
});

test("a range grows to whole ticks, and needs a timeline", () => {
    assert.deepEqual(readView("from=0.0000015&to=0.0000025", facts).range, { from: 1000, to: 3000 });
    assert.equal(readView("from=1", { ...facts, hasTimeline: false }).range, null);
});

test("a resized range stays within the recording", () => {
    assert.deepEqual(resizeRange({ from: 40, to: 60 }, 40, 100), { from: 30, to: 70 });
    assert.deepEqual(resizeRange({ from: 90, to: 100 }, 40, 100), { from: 60, to: 100 });
    assert.equal(resizeRange({ from: 0, to: 10 }, 100, 100), null);
});
