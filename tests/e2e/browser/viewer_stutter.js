// The viewer of a recording of gil_stutter.py. Arguments: the longest hold's function, milliseconds and waiters.
import assert from "node:assert/strict";
import { runChecks } from "./harness.js";
import { open, sectionOf, textOf } from "./viewer_page.js";

const [culprit, ms, waiters] = process.argv.slice(3);

await runChecks({
    async "one click leads to the stack of the longest hold and to its victims"(page) {
        await open(page, "stutter.html");
        await page.click("#findings >> text=Longest hold");
        assert.match(
            await textOf(page, "#picked"),
            new RegExp(`^worker \\(\\d+\\) held gil for (≥ )?${Number(Number(ms).toPrecision(3))} ms`),
        );
        assert.match(
            await textOf(page, sectionOf("The holder's stack")),
            new RegExp(`${culprit} \\(gil_stutter.py\\) line \\d+ .*worker`),
        );
        assert.equal(await page.locator(`${sectionOf("Victims")} tbody tr`).count(), Number(waiters));
        assert.match(await textOf(page, sectionOf("Victims")), /ms MainThread/);
    },
});
