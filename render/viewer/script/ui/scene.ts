// All that a part of the page is drawn from.
import { nameText, type Recording } from "../data/recording";
import { writeView, type View } from "../logic/view";
import type { Weights } from "../logic/weigh";
import { element, type Child } from "./dom";

export interface Scene {
    recording: Recording;
    view: View;
    /** What passes the view's filters, and its sum. */
    weights: Weights;
    total: number;
    /** The rows that pass, whatever their time and thread. It stays the same object until they change. */
    kept: Uint8Array;
    /** A step such as a keystroke `replaces` the last in the browser's history. */
    go: (change: Partial<View>, replaces?: boolean) => void;
}

export function link({ view, recording }: Scene, change: Partial<View>, ...children: Child[]): HTMLAnchorElement {
    const made = element("a", { href: writeView({ ...view, ...change }, recording.facts) }, ...children);
    made.dataset.key = JSON.stringify(change);
    return made;
}

export function functionLink(scene: Scene, name: number): HTMLAnchorElement {
    const text = nameText(scene.recording, name);
    const made = link(scene, { tab: "functions", function: text }, text);
    made.className = "name";
    return made;
}
