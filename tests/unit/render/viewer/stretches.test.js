import assert from "node:assert/strict";
import test from "node:test";
import { findCauses, isHeldUpBy } from "../../../../render/viewer/script/logic/causes";
import { findPicked, pickStretch } from "../../../../render/viewer/script/logic/picks";
import {
    Bins,
    longestWait,
    looksOfRows,
    samplesRange,
    stretchAt,
} from "../../../../render/viewer/script/logic/stretches";
import { NO_FILTER } from "../../../../render/viewer/script/logic/view";
import { keepRows, sum, weighTracks } from "../../../../render/viewer/script/logic/weigh";
import { load } from "./pages.js";

test("the longest wait is found whole, by its pick too, with its cause", async () => {
    const recording = await load("shop.html");
    const wait = longestWait(recording);
    assert.deepEqual([wait.from, wait.to], [2e9, 3e9]);
    assert.deepEqual(findPicked(recording, pickStretch(recording, wait)).stretch, wait);
    const weights = weighTracks(recording, [wait.track], samplesRange(recording, wait));
    const [cause, ...others] = findCauses(recording, weights);
    assert.deepEqual([sum(weights), cause.weight, others], [100, 100, []]);
    assert.deepEqual(
        [0, 1].map((thread) => isHeldUpBy(recording, cause.row, thread)),
        [false, true],
    );
});

test("there is no stretch beyond the reach of a sample", async () => {
    const recording = await load("shop.html");
    assert.equal(stretchAt(recording, recording.tracks[0], 11e9, 0.5e9), null);
    assert.equal(stretchAt(recording, recording.tracks[0], 11e9, 1e9).from, 3e9);
});

test("bins have the same time whether they are longer or shorter than a sample", async () => {
    const recording = await load("shop.html");
    for (const count of [4, 7, 3000]) {
        const bins = new Bins({ from: 1.5e9, to: 3.5e9 }, count);
        bins.add(recording, recording.tracks[0], looksOfRows(recording), keepRows(recording, NO_FILTER));
        const total = (look) => Math.round(sum(Array.from({ length: count }, (_, bin) => bins.weightAt(bin, look))));
        assert.deepEqual([total("lock"), total("running")], [100, 100], `${count} bins`);
    }
});
