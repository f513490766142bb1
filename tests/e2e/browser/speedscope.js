// Loads the files of tests/unit/render/speedscope_test.c into the real speedscope.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import Ajv from "ajv";
import { eventually, pathOf, runChecks } from "./harness.js";

const RELEASE = new URL("../../../node_modules/speedscope/dist/release/", import.meta.url);
const ajv = new Ajv();
const fitsSchema = ajv.compile(JSON.parse(readFileSync(new URL("file-format-schema.json", RELEASE))));

async function load(page, name, title) {
    if (!name.endsWith(".trace.json"))
        assert.ok(fitsSchema(JSON.parse(readFileSync(pathOf(name)))), ajv.errorsText(fitsSchema.errors));
    await page.goto(new URL("index.html", RELEASE).href);
    await page.locator("input[type=file]").setInputFiles(pathOf(name));
    await page.getByText(title).first().waitFor();
}

// The rows of the table of totals, as "TOTAL SELF NAME".
async function assertTotals(page, expected) {
    await eventually(async () => {
        await page.keyboard.press("3");
        const rows = await page.locator("tr", { hasText: "%)" }).allInnerTexts();
        const tidy = (row) => row.replace(/\([<>\d.]+%\)/g, "").replace(/\s+/g, " ");
        assert.deepEqual(rows.map((row) => tidy(row).trim()).sort(), expected);
    });
}

await runChecks({
    async "each thread's totals are its samples' time, with nothing added by gaps"(page) {
        await load(page, "shop.json", "main (7)");
        await assertTotals(page, ["1.00s 1.00s draw", "2.00s 2.00s parse", "3.00s 0.00ns main"]);
        await page.keyboard.press("n");
        await assertTotals(page, ["500.00ms 0.00ns serve", "500.00ms 500.00ms poll"]);

        await load(page, "imported.json", "all threads");
        await assertTotals(page, ["2.00 KB 2.00 KB grow", "3.00 KB 1.00 KB main"]);
    },

    async "Chrome traces have the same totals, and balance"(page) {
        await load(page, "shop.trace.json", "main (tid 7)");
        await assertTotals(page, ["1.00s 1.00s draw", "2.00s 2.00s parse", "3.00s 0.00ns main"]);
        await load(page, "spans.trace.json", "main (tid 7)");
        await assertTotals(page, ["16.00ms 12.00ms shop --serve", "4.00ms 4.00ms samples"]);
        await load(page, "moved.trace.json", "main (tid 7)");
        await assertTotals(page, ["2.00s 0.00ns load", "5.00s 1.00ns main", "5.00s 5.00s parse"]);
        await load(page, "hostile.trace.json", "alert(1)");
    },

    async "hostile names and an empty profile load"(page) {
        await load(page, "hostile.json", "alert(1)");
        const name = String.raw`</text><script>alert(1)</script>]]>&amp;"'\\x0a\x01\xff;x`;
        await assertTotals(page, [`10.00ms 10.00ms ${name}`]);
        await load(page, "empty.json", "no samples");
    },
});
