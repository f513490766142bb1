// Runs checks in one browser, on the files in the folder that the command line names.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { join } from "node:path";
import { pathToFileURL } from "node:url";
import { chromium, firefox } from "playwright-core";

const PATIENCE_MS = 30_000;
const FLAGS = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
];

// Firefox cannot yet be told a page's colour scheme, so its checks all run in the dark.
const ALWAYS_DARK = { "layout.css.prefers-color-scheme.content-override": 0 };

const program = process.env.PERFSPY_BROWSER ?? "chromium";
const isFirefox = program !== "chromium";

// Debian's Firefox is driven by WebDriver BiDi. From 1.65, Playwright sends a command that Firefox 153 lacks.
export function launch() {
    const executablePath = execFileSync("sh", ["-c", 'command -v "$0"', program], { encoding: "utf8" }).trim();
    return isFirefox
        ? firefox.launch({ executablePath, channel: "moz-firefox", firefoxUserPrefs: ALWAYS_DARK })
        : chromium.launch({ executablePath, args: FLAGS });
}

export const pathOf = (name) => join(process.argv[2], name);
export const urlOf = (name) => pathToFileURL(pathOf(name)).href;

// Repeats assertions until they hold, for effects that follow an action by a frame or two.
export async function eventually(assertions) {
    const deadline = Date.now() + PATIENCE_MS;
    for (;;) {
        try {
            return await assertions();
        } catch (error) {
            if (Date.now() > deadline) throw error;
            await new Promise((resolve) => setTimeout(resolve, 20));
        }
    }
}

// Besides its own assertions, a check fails on an exception, a dialog, a warning or a request for the network.
async function watchedPage(browser, options, problems) {
    const page = await browser.newPage({ viewport: { width: 1200, height: 700 }, offline: true, ...options });
    page.setDefaultTimeout(PATIENCE_MS);
    page.on("pageerror", (error) => problems.push(error.message));
    page.on("console", (message) => {
        const isAboutGraphics = /WebGL|GPU|GL Driver|Canvas2D/.test(message.text());
        if (["warning", "error"].includes(message.type()) && !isAboutGraphics) problems.push(message.text());
    });
    page.on("request", (request) => /^http/.test(request.url()) && problems.push(`requested ${request.url()}`));
    page.on("dialog", (dialog) => {
        problems.push(`showed "${dialog.message()}"`);
        return dialog.dismiss();
    });
    return page;
}

// `checks` maps each claim to a function of a page. `options` maps a claim to the settings of its page.
export async function runChecks(checks, options = {}) {
    const browser = await launch();
    for (const [claim, check] of Object.entries(checks)) {
        const problems = [];
        const page = await watchedPage(browser, options[claim], problems);
        try {
            await check(page);
            assert.deepEqual(problems, []);
            console.log(`ok: ${claim}`);
        } catch (error) {
            console.log(`FAILED: ${claim}\n${error.stack}\n${problems.join("\n")}`);
            process.exitCode = 1;
        }
        await page.close();
    }
    await browser.close();
}
