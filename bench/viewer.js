// Times the viewer and speedscope in Chromium. Arguments: a folder with hour.html and hour.json, and how many rounds.
// Prints JSON, in milliseconds.
import { launch, pathOf, urlOf } from "../tests/e2e/browser/harness.js";
import { pointOn } from "../tests/e2e/browser/viewer_page.js";

const SPEEDSCOPE = new URL("../node_modules/speedscope/dist/release/index.html", import.meta.url);
const PATIENCE_MS = 150_000;
const DRAGS = [
    [0.1, 0.9],
    [0.02, 0.98],
    [0.3, 0.35],
    [0.5, 0.7],
    [0.2, 0.6],
];

const painted = (page) => page.evaluate(() => new Promise((done) => requestAnimationFrame(() => setTimeout(done))));

async function timed(page, work) {
    const start = performance.now();
    await work();
    await painted(page);
    return performance.now() - start;
}

async function timeViewer(page, times) {
    const open = async () => {
        await page.goto(`${urlOf("hour.html")}#view=flamegraph`);
        await page.waitForSelector("#flame");
    };
    times.viewer.push(await timed(page, open));
    for (const [from, to] of DRAGS) {
        await page.mouse.move(...(await pointOn(page, "#axis", from)));
        await page.mouse.down();
        await page.mouse.move(...(await pointOn(page, "#axis", to)));
        await painted(page);
        times.range.push(await timed(page, () => page.mouse.up()));
    }
}

// Its own page is loaded before the clock starts.
async function timeSpeedscope(page, times) {
    await page.goto(SPEEDSCOPE.href);
    const open = async () => {
        await page.locator("input[type=file]").setInputFiles(pathOf("hour.json"));
        await page.getByText("(1/8)").first().waitFor();
    };
    try {
        times.speedscope.push(await timed(page, open));
    } catch (error) {
        if (!/Timeout|crash/i.test(error.message)) throw error;
        times.failure = /crash/i.test(error.message) ? "its page crashed" : `not within ${PATIENCE_MS / 1000} s`;
    }
}

const times = { viewer: [], range: [], speedscope: [] };
for (let round = 0; round < Number(process.argv[3]); round++)
    for (const time of times.failure ? [timeViewer] : [timeViewer, timeSpeedscope]) {
        const browser = await launch();
        const page = await browser.newPage({ viewport: { width: 1400, height: 900 } });
        page.setDefaultTimeout(PATIENCE_MS);
        await time(page, times);
        await browser.close();
    }
console.log(JSON.stringify(times));
