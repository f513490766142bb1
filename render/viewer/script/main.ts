// The viewer's start. data/ reads the profile, logic/ adds it up without touching the page, and ui/ draws.
import { readRecording } from "./data/recording";
import { element } from "./ui/dom";
import { Live } from "./ui/live";
import { Page } from "./ui/page";

async function start(): Promise<void> {
    const page = new Page(await readRecording(document.getElementById("data")?.textContent ?? ""));
    if (document.body.hasAttribute("data-live")) new Live(page);
}

start().catch((error: unknown) => {
    const advice = "If the file was cut short or changed, write it again. It needs a browser from 2023 or later.";
    document.body.append(
        element("p", { class: "warning", role: "alert" }, `Cannot show this profile (${String(error)}). ${advice}`),
    );
});
