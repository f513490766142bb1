// Uses the viewers of tests/e2e/viewer/pages_test.c as a person would.
import assert from "node:assert/strict";
import { eventually, runChecks } from "./harness.js";
import { drag, fieldsOf, laneOf, open, pointOn, readTables, sectionOf, textOf, totalOf } from "./viewer_page.js";

const TABS = ["findings", "flamegraph", "functions", "threads", "waits", "holds", "spans", "details"];
const HOLD = "hold=cache&at=2";
const SMALL_AND_DARK = "every view fits 640 pixels, in the dark";

const expectText = (page, selector, pattern) =>
    eventually(async () => assert.match(await textOf(page, selector), pattern));

async function press(page, ...keys) {
    for (const key of keys) await page.keyboard.press(key);
}

// The colour of the canvas at that share of its width, near its foot.
function colourAt(page, selector, across) {
    return page.locator(selector).evaluate((canvas, share) => {
        const [r, g, b] = canvas.getContext("2d").getImageData(share * canvas.width, canvas.height - 3, 1, 1).data;
        return `#${((r << 16) | (g << 8) | b).toString(16).padStart(6, "0")}`;
    }, across);
}

const styleValue = (page, name) =>
    page.evaluate(
        (variable) => getComputedStyle(document.documentElement).getPropertyValue(variable).trim(),
        `--${name}`,
    );

await runChecks(
    {
        async "it opens on the findings, and each leads to its view"(page) {
            await open(page, "shop.html");
            const findings = await textOf(page, "#findings");
            assert.match(findings, /parse itself has 60\.0% of the time on a CPU \(9 s\)/);
            assert.match(
                findings,
                /main \(7\) waited 1 s for cache in lookup, at 2\.000 s.*100\.0% of that was io \(8\), asleep on a timer in flush, called from io/,
            );
            assert.match(
                findings,
                /io \(8\) held cache for 1 s in flush, called from io, at 2\.000 s, and kept 1 thread waiting for 1 s/,
            );
            assert.match(findings, /request took 1\.5 s, at 1\.800 s/);
            assert.match(findings, /12 samples lost, 3 samples guessed\. Shares are of what was not lost/);
            const views = {
                "Hottest function": ["#function", /^parse .*Hot lines.*shop\.c:12 parse\(text\); Callers.*serve/],
                "Worst wait": [
                    "main",
                    /main \(7\) spent 1 s waiting for cache.*for io \(8\), asleep on a timer in flush \[owner\] called from io nanosleep flush/,
                ],
                "Longest hold": ["main", /The holder's stack nanosleep flush.*Victims Waited Thread 1 s main \(7\)/],
                Waiting: [
                    "main",
                    /15\.0% 3 s a pipe.*5\.0% 1 s (cache|a timer).*main \(7\) in lookup on a lock \(cache\), for io/,
                ],
                "Slowest span": [
                    "main",
                    /request took 1\.5 s on main.*user = 42.*66\.7% 1 s waiting for cache.*Long holds/,
                ],
            };
            for (const [topic, [selector, pattern]] of Object.entries(views)) {
                await page.locator("#findings a", { has: page.getByText(topic, { exact: true }) }).click();
                await expectText(page, selector, pattern);
                await page.evaluate(() => history.back());
                await page.waitForSelector("#findings");
            }
        },

        async "lanes are coloured by state, and a click on a wait, a hold or a span gives its details"(page) {
            await open(page, "shop.html");
            for (const [label, across, look] of [
                ["main (7)", 0.1, "running"],
                ["main (7)", 0.25, "lock"],
                ["io (8)", 0.8, "sleeping"],
                ["holds of cache", 0.298, "hold"],
            ])
                assert.equal(await colourAt(page, laneOf(label), across), await styleValue(page, look), label);
            await page.mouse.move(...(await pointOn(page, laneOf("queue"), 0.7)));
            await expectText(page, "#tooltip", /queue: 9, at 6\.000 s/);
            const clicks = {
                "main (7)": /^main \(7\) spent 1 s waiting/,
                "holds of cache": /^io \(8\) held cache/,
                "spans of main (7)": /^request took/,
                "io (8)": /^io \(8\) spent 1 s waiting for a timer/,
            };
            for (const [label, pattern] of Object.entries(clicks)) {
                await page.mouse.click(...(await pointOn(page, laneOf(label), 0.25)));
                await expectText(page, "#picked", pattern);
            }
            await expectText(page, sectionOf("Threads that it kept waiting"), /1 s main \(7\)/);
        },

        async "a range, a thread and a function filter the other views, and the URL keeps them by name"(page) {
            await open(page, "shop.html");
            await drag(page, laneOf("main (7)"), 0.1, 0.4);
            assert.ok(Math.abs((await totalOf(page)) - 600) <= 4);
            await page.click('button[title="io (8)"]');
            await page.click("nav >> text=Functions");
            await page.click("#functions >> text=flush");
            await page.click("text=Only stacks with it");
            await eventually(async () => assert.equal(await totalOf(page), 100));
            const fields = await fieldsOf(page);
            assert.deepEqual(
                ["thread", "focus", "function"].map((key) => fields.get(key)),
                ["io", "flush", "flush"],
            );
            await open(page, "again.html", fields);
            assert.equal(await totalOf(page), 100);
            await page.click("#filters >> text=Clear");
            await eventually(async () => assert.equal(await totalOf(page), 2000));
        },

        async "the flamegraph zooms, groups, reverses and searches"(page) {
            await open(page, "shop.html", "view=flamegraph");
            await page.selectOption("#group", "thread");
            const { x, y, width } = await page.locator("#flame").boundingBox();
            await page.mouse.click(x + 0.8 * width, y + 28);
            assert.deepEqual((await fieldsOf(page)).getAll("zoom"), ["[thread main (7)]"]);
            await page.fill("#search", "[waiting for cache]");
            await expectText(page, "#matched", /^Matched 10\.0% of this view \(1 s\)$/);
            await page.selectOption("#group", "program");
            await page.click("text=Reversed");
            await page.focus("#flame");
            await press(page, "ArrowDown");
            await expectText(page, "#tooltip", /^\[program shop\]/);
            await press(page, "ArrowDown");
            await expectText(page, "#tooltip", /^parse .*Total 9 s 45\.0% Self 9 s/);
        },

        async "it works by keys alone"(page) {
            await open(page, "shop.html");
            const tabTo = async (selector) => {
                for (
                    let i = 0;
                    !(await page.evaluate((wanted) => document.activeElement.matches(wanted), selector));
                    i++
                ) {
                    assert.ok(i < 60, `Tab does not reach ${selector}`);
                    await press(page, "Tab");
                }
            };
            await tabTo("#from");
            await page.keyboard.type("5");
            await press(page, "Enter");
            await eventually(async () => assert.equal(await totalOf(page), 1002));
            await press(page, "Escape");
            await tabTo(".lane.holds canvas");
            await press(page, "ArrowRight");
            await expectText(page, "#picked", /held cache/);
            await press(page, "ArrowDown", "ArrowRight", "ArrowRight");
            await expectText(page, "#picked", /^main \(7\) spent 1 s waiting for cache/);
            await press(page, "ArrowLeft");
            await expectText(page, "#picked", /^main \(7\) spent 2 s running/);
            await press(page, "/");
            await tabTo("#flame");
            await press(page, "ArrowDown", "ArrowRight", "ArrowLeft", "Enter", "ArrowDown", "t");
            await expectText(page, "#function h2", /^(serve|compress)$/);
        },

        async [SMALL_AND_DARK](page) {
            await open(page, "shop.html");
            assert.equal(await styleValue(page, "paper"), "#14181d");
            for (const tab of TABS) {
                await readTables(page, [[`view=${tab}&function=parse&${HOLD}`, {}]]);
                const overflows = await page.evaluate(
                    () =>
                        [...document.querySelectorAll("html, main, .table")].filter(
                            (each) => each.scrollWidth > each.clientWidth,
                        ).length,
                );
                assert.equal(overflows, 0, tab);
            }
        },

        async "names stay text"(page) {
            await open(page, "hostile.html");
            const name = String.raw`</script><img src=x onerror=alert(1)><!--&amp;"'\x0a\xff`;
            assert.equal(await page.textContent("h1"), name);
            const fields = new URLSearchParams({ function: name, hold: name, at: 2 });
            for (const tab of TABS) {
                await readTables(page, [[`view=${tab}&${fields}`, {}]]);
                assert.ok(tab === "flamegraph" || (await page.textContent("main")).includes(name), tab);
                assert.equal(await page.locator("img").count(), 0);
            }
        },

        async "what was not recorded is not said to be absent"(page) {
            await open(page, "old.html");
            assert.match(await textOf(page, "#findings"), /Waiting It was not recorded/);
            assert.equal(await page.isVisible("#timeline"), false);
            await open(page, "empty.html", "view=flamegraph&from=x&zoom=y&group=z");
            assert.match(await textOf(page, "main"), /no samples/);
        },

        async "a diff has both sides, and follows a rename"(page) {
            await open(page, "diff.html");
            assert.match(
                await textOf(page, "#findings"),
                /from 160 samples to 200 samples.*Greatest rise parse itself went from 100 samples to 150 samples.*Greatest fall load/,
            );
            await page.click("nav >> text=Functions");
            await expectText(
                page,
                "#functions",
                /Function 100 samples → 150 samples \+50 samples \(\+50\.0%\).*answer renamed from reply/,
            );
            await open(page, "diff.html", "view=flamegraph&search=reply&reverse=yes");
            assert.match(await textOf(page, "main"), /Matched 50 samples → 50 samples.*total: more/);
        },

        async "a very deep stack is drawn in parts, and a damaged file says so"(page) {
            await open(page, "deep.html", "view=flamegraph&reverse=yes");
            assert.match(await textOf(page, "main"), /go deeper/);
            page.removeAllListeners("pageerror"); // Firefox reports the failure to inflate, although the page catches it.
            await page.goto(page.url().replace("deep.html", "damaged.html"));
            await expectText(page, "[role=alert]", /Cannot show this profile/);
        },
    },
    { [SMALL_AND_DARK]: { colorScheme: "dark", viewport: { width: 640, height: 800 } } },
);
