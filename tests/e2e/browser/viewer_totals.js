// Compares the viewer of random.perfspy with `report`, for seeded random ranges and filters. The argument is perfspy.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { basename } from "node:path";
import { pathOf, runChecks } from "./harness.js";
import { drag, fieldsOf, open, readTables, sectionOf, totalOf } from "./viewer_page.js";

const CASES = 20;

let seed = 1;
const random = (count) => (seed = (seed * 48271) % 2147483647) % count;
const some = (items, most) => [...new Set(Array.from({ length: random(most + 1) }, () => items[random(items.length)]))];
const sorted = (rows) => rows.map((row) => JSON.stringify(row)).sort();

// As it is in `report`, or with the line that --focus sees in a Python frame.
const patternOf = (name) => `^${name.replace(/[[\]().]/g, "\\$&").replace(/\\\)$/, "(:[0-9]+)?\\)")}$`;

function report(fields, ...more) {
    const options = [...fields].flatMap(([key, value]) => {
        if (key === "focus" || key === "ignore") return [`--${key}`, patternOf(value)];
        if (key === "thread") return ["--thread", value.replace(/.* \((\d+)\)$/, "$1")];
        return key === "from" || key === "to" ? [`--${key}`, `${value}s`] : [];
    });
    const command = ["report", pathOf("random.perfspy"), "--json", ...options, ...more];
    return JSON.parse(execFileSync(process.argv[3], command, { encoding: "utf8", stdio: ["ignore", "pipe", "pipe"] }));
}

function randomFilter(all) {
    const fields = new URLSearchParams();
    const from = random(80_000);
    if (random(4)) fields.set("from", from / 1000);
    if (random(4)) fields.set("to", (from + 500 + random(30_000)) / 1000);
    const names = [...all.functions.map(({ name }) => name), "[sleeping]", "[waiting for cache]"];
    const threads = all.threads.map(({ name, tid }) => `${name} (${tid})`);
    for (const thread of some(threads, 2)) fields.append("thread", thread);
    for (const name of some(names, 2)) fields.append("focus", name);
    for (const name of some(names, 1)) fields.append("ignore", name);
    return fields;
}

async function compareSubject(page, fields, name) {
    const subject = report(fields, "--function", name).function;
    const selectors = { callers: sectionOf("Callers"), callees: sectionOf("Callees"), lines: sectionOf("Hot lines") };
    const shown = await readTables(page, [
        [`${fields}&view=functions&function=${encodeURIComponent(name)}`, selectors],
    ]);
    for (const kind of ["callers", "callees"])
        assert.deepEqual(sorted(shown[kind]), sorted(subject[kind].map((other) => [other.total, other.name])), kind);
    const lines = subject.lines.map(({ self, total, file, line }) => [self, total, `${basename(file)}:${line}`, ""]);
    assert.deepEqual(sorted(shown.lines), sorted(lines));
}

// Returns whether there were any samples to compare.
async function compare(page, fields) {
    const expected = report(fields);
    const shown = await readTables(page, [
        [`${fields}&view=functions`, { functions: "#functions" }],
        [`${fields}&view=threads`, { threads: "main" }],
        [`${fields}&view=waits`, { waiting: sectionOf("By reason") }],
        [`${fields}&view=spans`, { spans: sectionOf("By name") }],
        [`${fields}&view=holds`, { holds: "main" }],
    ]);
    const assertRows = (name, cellsOf, rows) =>
        assert.deepEqual(sorted(shown[name].map(cellsOf)), sorted(rows), `${name} of ${fields}`);
    const ns = (ms) => Math.round(ms * 1e6);
    assert.equal(await totalOf(page), expected.total, `${fields}`);
    assertRows(
        "functions",
        (row) => row,
        expected.functions.map(({ self, total, name }) => [self, total, name]),
    );
    assertRows(
        "threads",
        (row) => row.slice(0, 3),
        expected.threads.map(({ total, running, name, tid }) => [total, running, `${name} (${tid})`]),
    );
    assertRows(
        "waiting",
        (row) => row.slice(0, 2),
        expected.waiting.map(({ total, reason }) => [total, reason]),
    );
    assertRows(
        "spans",
        (row) => row,
        expected.spans.map((span) => [
            ns(span.total_ms),
            String(span.count),
            ...[span.median_ms, span.p99_ms, span.max_ms].map(ns),
            span.name,
        ]),
    );
    assert.equal(
        shown.holds.length,
        expected.culprits.reduce((count, culprit) => count + culprit.count, 0),
        `holds of ${fields}`,
    );
    if (expected.total) await compareSubject(page, fields, expected.functions[random(expected.functions.length)].name);
    return expected.total > 0;
}

await runChecks({
    async "its totals are those of report, whatever the filters"(page) {
        await open(page, "random.html");
        const all = report([]);
        let compared = 0;
        for (let i = 0; i < CASES; i++) compared += await compare(page, i ? randomFilter(all) : new URLSearchParams());
        assert.ok(compared > CASES / 2, `only ${compared} filters left any samples`);
    },

    async "a dragged range has the samples that report has for the times in the URL"(page) {
        await open(page, "random.html");
        for (const selector of ["#axis", "#heatmap"]) {
            const from = (5 + random(40)) / 100;
            await drag(page, selector, from + 0.3, from);
            const fields = await fieldsOf(page);
            assert.ok(
                Math.abs(fields.get("from") - 90 * from) < 1 && Math.abs(fields.get("to") - 90 * (from + 0.3)) < 1,
                `${fields}`,
            );
            assert.equal(await totalOf(page), report(fields).total);
        }
    },
});
