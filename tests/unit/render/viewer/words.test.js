import assert from "node:assert/strict";
import test from "node:test";
import { compileSearch } from "../../../../render/viewer/script/logic/search";
import {
    bytesText,
    changeText,
    roundStep,
    secondsText,
    shorten,
    timeText,
} from "../../../../render/viewer/script/logic/words";

test("times and sizes have three digits, and never read 1000", () => {
    const times = [0, 999, 999.6, 1234e3, 999.7e6, 61.26e9, 3600e9].map(timeText);
    assert.deepEqual(times, ["0 ms", "999 ns", "1 µs", "1.23 ms", "1 s", "61.3 s", "3,600 s"]);
    assert.deepEqual([512, 999.9e3, -2500].map(bytesText), ["512 B", "1 MB", "-2.5 kB"]);
});

test("seconds are exact, with no exponent", () => {
    assert.deepEqual([0, 1, 10e9, 1234567891].map(secondsText), ["0", "0.000000001", "10", "1.234567891"]);
});

test("a change says what is new or gone, and hides an error of rounding", () => {
    const changes = [
        [0, 2],
        [2, 0],
        [4, 5],
        [0.1 + 0.2, 0.3],
    ].map((sides) => changeText({ unit: "cycles" }, ...sides));
    assert.deepEqual(changes, ["+2 cycles (new)", "−2 cycles (gone)", "+1 cycles (+25.0%)", "none"]);
});

test("steps are round, and a name is not cut within a character", () => {
    assert.deepEqual([1, 1.1, 30, 700].map(roundStep), [1, 2, 50, 1000]);
    assert.equal(shorten("ab😀cd", 4), "ab…");
});

test("a pasted name stands for itself, and anything else is a pattern", () => {
    const names = ["parse_json (app.py)", "[runnable]", "operator[]", "run_[k]", "main"];
    const found = (search) => names.filter(compileSearch(search, names).test);
    for (const name of names) assert.deepEqual(found(name), [name]);
    assert.deepEqual(found("parse_json (app.py:39)"), [names[0]]);
    assert.deepEqual(found("[sleeping]"), []);
    assert.deepEqual(found("^(main|run)"), ["run_[k]", "main"]);
    assert.deepEqual(found("^[m-o]"), ["operator[]", "main"]);
    assert.equal(compileSearch("(", ["a"]).isValid, false);
});
