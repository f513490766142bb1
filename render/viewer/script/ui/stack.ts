// Stacks, and the chains of waits that are made of them.
import { nameText } from "../data/recording";
import { linksOf } from "../logic/causes";
import { countText } from "../logic/words";
import { code, element, note, type Child } from "./dom";
import { functionLink, type Scene } from "./scene";

const USUAL_FRAMES = 12;

export const baseName = (path: string): string => path.slice(path.lastIndexOf("/") + 1);

/** Its contents are made when it is first opened. */
export function folded(summary: Child, contents: () => Node): HTMLElement {
    const details = element("details", {}, element("summary", {}, summary));
    details.addEventListener("toggle", () => details.append(contents()), { once: true });
    return details;
}

export function callersNote(callers: string): HTMLElement {
    return element("span", { class: "callers" }, callers && `called from ${callers}`);
}

function frameItem(scene: Scene, frame: number): HTMLElement {
    const { recording } = scene;
    const { frames, texts } = recording;
    const path = texts[frames.file[frame]];
    const file = baseName(path);
    const line = frames.line[frame];
    const place = nameText(recording, frames.name[frame]).includes(file) ? `line ${line}` : `${file}:${line}`;
    const source = texts[frames.source[frame]].trim();
    return element(
        "li",
        {},
        functionLink(scene, frames.name[frame]),
        line > 0 && element("span", { class: "faint", title: path }, ` ${place} `),
        source && element("code", { class: "source" }, source),
    );
}

/** From the innermost call. */
export function stackList(scene: Scene, leaf: number): HTMLElement {
    const { parent, frame } = scene.recording.stacks;
    const frames: number[] = [];
    for (let stack = leaf; stack; stack = parent[stack]) frames.push(frame[stack]);
    if (!frames.length) return note("The stack is not known.");
    const list = (some: number[]): HTMLElement => {
        const made = element("ol", { class: "stack" });
        for (const each of some) made.append(frameItem(scene, each));
        return made;
    };
    const rest = frames.splice(frames.length > USUAL_FRAMES + 2 ? USUAL_FRAMES : frames.length);
    return element(
        "div",
        {},
        list(frames),
        rest.length > 0 && folded(countText(rest.length, "more caller"), () => list(rest)),
    );
}

/** A line for each link, as `why` prints them, which opens to that thread's stack. With `opensRoot`, the last is open. */
export function chainList(scene: Scene, first: number, opensRoot = false): HTMLElement {
    const { recording } = scene;
    const { links, texts, threadLabels } = recording;
    const items = linksOf(recording, first).map((link) => {
        const [object, activity] = [texts[links.object[link]], texts[links.activity[link]]];
        if (!links.thread[link]) return element("li", {}, object + activity);
        const evidence = element("span", { class: "faint" }, texts[links.evidence[link]]);
        const line = element(
            "span",
            {},
            `${object}for `,
            code(threadLabels[links.thread[link] - 1]),
            `, ${activity} `,
            evidence,
        );
        line.append(callersNote(texts[links.callers[link]]));
        const stack = (): Node => stackList(scene, links.stack[link]);
        const isOpen = opensRoot && !links.next[link];
        return element(
            "li",
            {},
            isOpen ? element("details", { open: "" }, element("summary", {}, line), stack()) : folded(line, stack),
        );
    });
    return element("ol", { class: "chain" }, ...items);
}
