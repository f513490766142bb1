// Above the lanes: the range as figures, the zoom, the legend and the axis.
import { lookOf, type Look } from "../../logic/stretches";
import { resizeRange, type Range } from "../../logic/view";
import { roundStep, secondsText } from "../../logic/words";
import { button, element, type Child } from "../dom";
import type { Scene } from "../scene";
import { xOf, type Frame } from "./lane";

const ZOOM_FACTOR = 3;
const LEAST_WINDOW_TICKS = 10;
const TICK_SPACING = 90;

const LOOK_WORDS: Record<Look, string> = {
    running: "running",
    runnable: "waiting for a CPU",
    lock: "waiting for a lock",
    disk: "disk",
    stopped: "stopped",
    sleeping: "sleeping",
};

function clipped(range: Range | null, end: number): Range {
    return range && range.from < end ? { from: range.from, to: Math.min(range.to, end) } : { from: 0, to: end };
}

export function windowOf({ view, recording }: Scene): Range {
    return clipped(view.window, recording.end);
}

export function zoom(scene: Scene, direction: 1 | -1, around = windowOf(scene)): void {
    const { from, to } = windowOf(scene);
    const { end, facts } = scene.recording;
    const length = Math.max((to - from) / ZOOM_FACTOR ** direction, LEAST_WINDOW_TICKS * facts.tickNs);
    scene.go({ window: resizeRange(around, length, end) });
}

function pan(scene: Scene, direction: 1 | -1): void {
    const { from, to } = windowOf(scene);
    const shift = (direction * (to - from)) / 2;
    scene.go({ window: resizeRange({ from: from + shift, to: to + shift }, to - from, scene.recording.end) });
}

function rangeInput(scene: Scene, side: keyof Range): HTMLElement {
    const { range } = scene.view;
    const input = element("input", {
        id: side,
        "data-key": side,
        inputmode: "decimal",
        placeholder: side === "from" ? "start" : "end",
        "aria-label": `Range ${side}, in seconds`,
        value: range && range[side] < Infinity ? secondsText(range[side]) : "",
    });
    input.addEventListener("change", () => {
        const whole = { from: 0, to: Infinity };
        const next = {
            ...(range ?? whole),
            [side]: input.value.trim() ? Math.round(Number(input.value) * 1e9) : whole[side],
        };
        input.setCustomValidity(
            next.from < next.to ? "" : "Give seconds, such as 1.25, with the start before the end.",
        );
        // The toolbar is drawn anew, which must wait until Tab has moved the focus.
        if (input.reportValidity())
            setTimeout(() => scene.go({ range: next.from || next.to < Infinity ? next : null }));
    });
    return input;
}

export function toolbar(scene: Scene): Child[] {
    const { view, recording } = scene;
    const looks = new Set(Array.from(recording.reasons.state, (_, reason) => lookOf(recording, reason)));
    const legend = Object.entries(LOOK_WORDS)
        .filter(([look]) => looks.has(look as Look))
        .map(([look, words]) =>
            element(
                "span",
                {},
                element("span", { class: `swatch ${look}` }),
                recording.facts.isOfHeap ? "allocated here" : words,
            ),
        );
    const ifZoomed = { disabled: !view.window && "" };
    return [
        element("span", {}, "Drag, or type: ", rangeInput(scene, "from"), " to ", rangeInput(scene, "to"), " s"),
        element(
            "span",
            { class: "buttons" },
            button("Zoom to range", () => scene.go({ window: clipped(view.range, recording.end) }), {
                disabled: !view.range && "",
            }),
            button("+", () => zoom(scene, 1), { "aria-label": "Zoom in" }),
            button("−", () => zoom(scene, -1), { "aria-label": "Zoom out", ...ifZoomed }),
            button("←", () => pan(scene, -1), { "aria-label": "Earlier", ...ifZoomed }),
            button("→", () => pan(scene, 1), { "aria-label": "Later", ...ifZoomed }),
            button("All", () => scene.go({ window: null }), ifZoomed),
        ),
        element("span", { class: "legend" }, ...legend),
    ];
}

export function axisMarks(frame: Frame): HTMLElement[] {
    const step = Math.max(1, roundStep(((frame.to - frame.from) * TICK_SPACING) / frame.width));
    const marks = [];
    for (let count = Math.ceil(frame.from / step); xOf(frame, count * step) < frame.width - TICK_SPACING / 2; count++) {
        const mark = element("span", {}, `${secondsText(count * step)} s`);
        mark.style.left = `${xOf(frame, count * step)}px`;
        marks.push(mark);
    }
    return marks;
}
