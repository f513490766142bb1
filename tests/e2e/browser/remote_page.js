// The page of `perfspy watch --listen`, on the workload marked_up. Arguments: a folder, the URL and the token.
import assert from "node:assert/strict";
import { readFileSync } from "node:fs";
import { eventually, runChecks } from "./harness.js";

const [url, token] = process.argv.slice(3);
const CLAIM = "shows the flamegraph, holds and spans as text, and switches sampling";

async function check(page) {
    const requests = [];
    page.removeAllListeners("request");
    page.on("request", (request) => requests.push(request.url()));
    await eventually(async () => {
        await page.goto(url);
        assert.match(await page.innerText("#holds"), /ms\s.*g_cache\s+<b>\{\{spans\}\} \d+\s+0\s+burn/);
        assert.match(await page.innerText("#spans"), /<img src=x onerror=alert\(1\)>/);
    });
    assert.equal(await page.innerText("h1"), "<b>{{spans}}");
    assert.equal(await page.locator("b, img").count(), 0);

    const graph = page.frames()[1];
    await graph.locator("#frames g[data-name=flush] rect").first().click();
    await eventually(() => assert.match(graph.url(), /#zoom=/));

    const [download] = await Promise.all([page.waitForEvent("download"), page.click("text=folded")]);
    assert.match(readFileSync(await download.path(), "utf8"), /main;flush;burn/);

    await page.click("#stop");
    await page.waitForSelector("#state:text-is('stopped')");
    await page.waitForLoadState();
    const [response] = await Promise.all([page.waitForResponse(`${url}/start`), page.click("#start")]);
    assert.ok(response.ok());
    assert.deepEqual(requests.filter((request) => !request.startsWith(url)), []);
}

await runChecks({ [CLAIM]: check }, { [CLAIM]: { offline: false, httpCredentials: { username: "", password: token } } });
