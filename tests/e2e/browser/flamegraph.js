// Uses the flamegraphs of tests/unit/render/flamegraph_test.c as a person would.
import assert from "node:assert/strict";
import { eventually, runChecks, urlOf } from "./harness.js";

const FULL_WIDTH = 1200 * 0.98;
const LONG_NAME = "a_function_whose_name_is_too_long_for_a_small_window";

const frame = (page, name) => page.locator(`[data-name="${name}"]`);
const boxOf = (page, name) => frame(page, name).locator("rect").boundingBox();
const matched = (page) => page.locator("#matched").textContent();

async function assertWidth(page, name, expected) {
    await eventually(async () => {
        const { width } = await boxOf(page, name);
        assert.ok(Math.abs(width - expected) <= 2, `${name} is ${width} wide, not ${expected}`);
    });
}

async function search(page, text) {
    await page.locator("#search").blur();
    await page.keyboard.press("/");
    await page.keyboard.type(text);
}

const WITHOUT_SCRIPTS = "without scripts it is labelled and fits the window";

await runChecks(
    {
        async "a click zooms, and the URL and the back button keep the view"(page) {
            await page.goto(urlOf("shop.svg"));
            await assertWidth(page, "serve", FULL_WIDTH * 0.5);
            await frame(page, "serve").click();
            await assertWidth(page, "serve", FULL_WIDTH);
            await assertWidth(page, "reply", FULL_WIDTH * 0.4);
            assert.equal(await frame(page, "load").isVisible(), false);

            await search(page, "reply");
            await page.reload();
            await assertWidth(page, "serve", FULL_WIDTH);
            assert.match(await matched(page), /^Matched 40\.00%/);

            await page.goBack();
            await eventually(async () => assert.equal(await matched(page), ""));
            await page.goBack();
            await assertWidth(page, "serve", FULL_WIDTH * 0.5);
            await page.goForward();
            await page.locator("#reset").click();
            await assertWidth(page, "serve", FULL_WIDTH * 0.5);
        },

        async "a search counts nested matches once, as a share of the current view"(page) {
            await page.goto(`${urlOf("shop.svg")}#zoom=nonsense`);
            await search(page, "^pars");
            assert.equal(await matched(page), "Matched 40.00% of this view (4.00 s)");
            assert.equal(await page.locator(".match").count(), 4);
            await frame(page, "serve").click();
            assert.equal(await matched(page), "Matched 60.00% of this view (3.00 s)");
            await search(page, "^main$");
            assert.equal(await matched(page), "Matched 100.00% of this view (5.00 s)");
            await search(page, "src/shop");
            assert.match(await matched(page), /^Matched 100\.00%/);
            await search(page, "src");
            assert.match(await matched(page), /^Matched 0\.00%/);
            await search(page, "write_[");
            assert.match(await matched(page), /^Matched 10\.00%/);
            await search(page, "read_[");
            assert.match(await matched(page), /^Invalid regex; as text, matched 0\.00%/);
            await page.keyboard.press("Escape");
            assert.equal(await page.locator(".match").count(), 0);

            await page.goto(`${urlOf("pruned.svg")}#search=parse`);
            assert.match(await matched(page), /^Matched at least 40\.00%/);
        },

        async "a tooltip has self and total time and the source location, and names stay text"(page) {
            await page.goto(urlOf("shop.svg"));
            await frame(page, "main").hover();
            const text = await page.locator("#tooltip").innerText();
            assert.match(text, /\/src\/shop\.c:10/);
            assert.match(text, /Total\s+10\.00 s\s+1,000 samples\s+100\.00%\s+Self\s+500 ms\s+50 samples\s+5\.00%/);

            await page.goto(urlOf("imported.svg"));
            await frame(page, "main").hover();
            assert.match(await page.locator("#tooltip").innerText(), /Total\s+1,234\.5 cycles\s+100\.00%/);

            await page.goto(urlOf("hostile.svg"));
            await page.locator('[data-depth="1"]').hover();
            const name = String.raw`</text><script>alert(1)</script>]]>&amp;"'\\x0a\x01\xff;x`;
            assert.equal(await page.locator("#tooltip .name").textContent(), name);
            assert.equal(await page.locator("script").count(), 1);
        },

        async "a flamechart zooms every thread to one stretch of time, and a search leaves idle time out"(page) {
            await page.goto(`${urlOf("chart.svg")}#search=parse`);
            assert.equal(await matched(page), "Matched 37.50% of this view (3.00 s)");
            await frame(page, "draw").click();
            await assertWidth(page, "draw", FULL_WIDTH);
            await assertWidth(page, "poll", FULL_WIDTH / 2);
            assert.equal(await frame(page, "parse").isVisible(), false);
            const times = await page.locator("#axis text").allTextContents();
            assert.deepEqual(times, ["2.00 s", "2.50 s", "3.00 s", "3.50 s", "4.00 s"]);
        },

        async "a diff zooms to what is gone, gives old and new, and finds a function by its old name"(page) {
            await page.goto(`${urlOf("diff.svg")}#search=reply`);
            assert.equal(await matched(page), "Matched 2.00 s → 3.00 s +50.00%");
            await frame(page, "answer").hover();
            const text = await page.locator("#tooltip").innerText();
            assert.match(text, /renamed from reply[^]*Total\s+2\.00 s\s+3\.00 s\s+\+1\.00 s\s+\+50\.00%/);
            await frame(page, "load").click();
            await assertWidth(page, "load", FULL_WIDTH);
            assert.equal(await frame(page, "load").locator("text").textContent(), "[gone] load");
            assert.equal(await page.locator("#zoomed").textContent(), "Zoomed to 4.49 s → 0 ms −100.00%");
        },

        async "a pasted name matches itself, and a state's time is its function's own"(page) {
            await page.goto(urlOf("states.svg"));
            for (const [name, share] of [
                ["[runnable]", 30],
                ["parse (shop.c:12)", 80],
                ["[disk]", 0],
            ]) {
                await search(page, name);
                assert.match(await matched(page), new RegExp(`^Matched ${share}\\.00%`));
            }
            await frame(page, "parse (shop.c:12)").hover();
            const text = await page.locator("#tooltip").innerText();
            assert.match(text, /Self\s+200 ms[^]*Self, in all its frames\s+800 ms\s+80 samples\s+80\.00%/);
            await frame(page, "[runnable]").hover();
            assert.match(await page.locator("#tooltip").innerText(), /Self\s+0 ms/);
        },

        async "the keys reach every frame, and the URL names the zoomed one"(page) {
            await page.goto(urlOf("shop.svg"));
            for (const key of ["Tab", "ArrowUp", "ArrowUp", "ArrowRight", "ArrowRight", "ArrowUp"])
                await page.keyboard.press(key);
            assert.equal(await page.locator("#tooltip .name").textContent(), "parse");
            for (const key of ["ArrowDown", "Enter"]) await page.keyboard.press(key);
            const { hash } = new URL(page.url());
            assert.equal(hash, "#zoom=main&zoom=serve");
            await page.goto(urlOf("pruned.svg") + hash);
            await assertWidth(page, "serve", FULL_WIDTH);
        },

        async "in a narrow window the status is clear of the legend, which says what a reversed diff's colours mean"(
            page,
        ) {
            await page.setViewportSize({ width: 640, height: 700 });
            await page.goto(`${urlOf("shop.svg")}#zoom=main&zoom=serve&search=parse`);
            const [legend, status] = await Promise.all(
                ["#legend", ".status"].map((each) => page.locator(each).boundingBox()),
            );
            assert.ok(legend.y + legend.height <= status.y && status.x >= 0);
            await page.goto(urlOf("reversed.svg"));
            assert.match(await page.locator("#legend").textContent(), /total: less/);
        },

        async "labels are refitted when the window is resized"(page) {
            await page.goto(urlOf("shop.svg"));
            const label = frame(page, LONG_NAME).locator("text");
            assert.equal(await label.textContent(), LONG_NAME);
            await page.setViewportSize({ width: 600, height: 700 });
            await assertWidth(page, "all", FULL_WIDTH / 2);
            assert.match(await label.textContent(), /^a_function.*…$/);
            assert.ok((await label.boundingBox()).width < (await boxOf(page, LONG_NAME)).width);
        },

        async "a very deep graph opens with its root and its header in sight"(page) {
            await page.goto(urlOf("deep.svg"));
            for (const box of [await boxOf(page, "all"), await page.locator("#search").boundingBox()])
                assert.ok(box.y >= 0 && box.y + box.height <= 700, `at ${box.y}`);
        },

        async [WITHOUT_SCRIPTS](page) {
            await page.goto(urlOf("shop.svg"));
            assert.equal(await page.locator("#search").count(), 0);
            await assertWidth(page, "serve", 800 * 0.98 * 0.5);
            assert.equal(await frame(page, "serve").locator("text").textContent(), "serve");
            assert.ok(await frame(page, "serve").locator("text").isVisible());
        },
    },
    { [WITHOUT_SCRIPTS]: { javaScriptEnabled: false, viewport: { width: 800, height: 700 } } },
);
