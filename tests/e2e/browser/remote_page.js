// The page of `perfspy watch --listen`, on the workload marked_up. Arguments: a folder, the URL and the token.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { eventually, pathOf, runChecks } from "./harness.js";
import { textOf, totalOf } from "./viewer_page.js";

const [url, token] = process.argv.slice(3);
const CLAIM = "is the viewer, which follows the run, switches sampling and says when the run has ended";

async function check(page) {
    const requests = [];
    page.removeAllListeners("request");
    page.on("request", (request) => requests.push(request.url()));
    await page.goto(`${url.replace("//", `//:${encodeURIComponent(token)}@`)}/#view=holds`);
    await eventually(async () =>
        assert.match(await textOf(page, "main"), /ms .*g_cache <b>\{\{spans\}\} \(\d+\) .*burn/),
    );
    const total = await totalOf(page);
    await page.click("nav >> text=Spans");
    await eventually(async () => assert.match(await textOf(page, "main"), /<img src=x onerror=alert\(1\)>/));
    assert.equal(await page.locator("b, img").count(), 0);
    await page.click("#refresh");
    await eventually(async () => assert.notEqual(await totalOf(page), total));

    const [download] = await Promise.all([page.waitForEvent("download"), page.click("text=folded")]);
    assert.match(readFileSync(await download.path(), "utf8"), /main;flush;burn/);

    await page.click("#stop");
    await page.waitForSelector("#state:text-is('stopped')");
    await page.click("#start");
    await page.waitForSelector("#state:text-is('sampling')");
    assert.deepEqual(
        requests.filter((request) => new URL(request).origin !== url),
        [],
    );

    page.removeAllListeners("console"); // The browser logs each refused connection.
    process.kill(Number(readFileSync(pathOf("perfspy.pid"), "utf8")), "SIGINT");
    await page.waitForSelector("#state:has-text('The run has ended')");
    assert.ok((await totalOf(page)) > 0);
}

await runChecks({ [CLAIM]: check }, { [CLAIM]: { offline: false } });
