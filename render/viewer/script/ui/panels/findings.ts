// The opening view.
import type { Recording } from "../../data/recording";
import { findFindings, type Finding } from "../../logic/findings";
import { NO_FILTER } from "../../logic/view";
import { code, element, note, section, type Child } from "../dom";
import { link, type Scene } from "../scene";

const found = new WeakMap<Recording, Finding[]>();

/** Commands are between backquotes. */
function prose(text: string): Child[] {
    return text.split("`").map((part, i) => (i % 2 ? code(part) : part));
}

function findingItem(scene: Scene, { topic, sentence, view }: Finding): HTMLElement {
    const words = sentence.flatMap((part) => (typeof part === "string" ? prose(part) : code(part.name)));
    const parts = [element("strong", {}, topic), element("span", {}, ...words)];
    return element(
        "li",
        {},
        view ? link(scene, { ...NO_FILTER, zoom: [], search: "", ...view }, ...parts) : element("div", {}, ...parts),
    );
}

export function findingsPanel(scene: Scene): Child[] {
    const { recording, view } = scene;
    const findings = found.get(recording) ?? findFindings(recording);
    found.set(recording, findings);
    const isFiltered =
        view.range ?? (view.reason || [view.threads, view.focus, view.ignore].some((list) => list.length));
    const notes = recording.facts.notes.map((text) => note(...prose(text)));
    return [
        !!isFiltered && note("These are about the whole recording. The other views follow the filters."),
        element("ul", { id: "findings" }, ...findings.map((finding) => findingItem(scene, finding))),
        notes.length > 0 && section("Notes", ...notes),
    ];
}
