// The colours of a flamegraph's frames, and their legend. All are light, for dark text, as in the SVG.
import type { Recording } from "../../data/recording";
import { NO_NAME, type Box, type Flame } from "../../logic/flame";
import { element } from "../dom";

const PLAIN = 0xd4d8de;
const LESS = 0x4a9be0;
const MORE = 0xff8a14;

/** As in diff_flamegraph.c: so that noise stays pale, the strongest colour takes this share of the whole, and of itself. */
const MIN_FULL_HEAT_SHARE = 0.02;
const FULL_HEAT_GROWTH = 0.15;

const cssColour = (colour: number): string => `#${colour.toString(16).padStart(6, "0")}`;

function heatColour(heat: number): string {
    const channels = [16, 8, 0].map((shift) => {
        const [from, to] = [PLAIN, heat < 0 ? LESS : MORE].map((colour) => (colour >> shift) & 0xff);
        return Math.round(from + (to - from) * Math.abs(heat));
    });
    return `rgb(${channels.join(" ")})`;
}

function changeOf(box: Box, reverse: boolean): number {
    const [old, now] = reverse ? [box.old, box.now] : [box.oldSelf, box.nowSelf];
    if (old === now || box.name === NO_NAME) return 0;
    return (now - old) * Math.min(1, Math.abs(now - old) / Math.max(old, now) / FULL_HEAT_GROWTH);
}

export interface Colours {
    of: (box: Box) => string;
    legend: HTMLElement[];
}

function legendEntry(colour: string, text: string): HTMLElement {
    const swatch = element("span", { class: "swatch" });
    swatch.style.background = colour;
    return element("span", {}, swatch, text);
}

export function chooseColours({ names, texts, facts }: Recording, flame: Flame, reverse: boolean): Colours {
    const boxes = flame.rows.flat();
    if (facts.diff) {
        const full = boxes.reduce(
            (most, box) => Math.max(most, Math.abs(changeOf(box, reverse))),
            MIN_FULL_HEAT_SHARE * flame.root.width,
        );
        const kind = reverse ? "total" : "self";
        return {
            of: (box) => heatColour(changeOf(box, reverse) / full),
            legend: [
                legendEntry(heatColour(-1), `${kind}: less`),
                legendEntry(heatColour(1), `${kind}: more`),
                element("span", {}, "widths are the greater of old and new"),
            ],
        };
    }
    const of = (box: Box): string => cssColour(box.name === NO_NAME ? PLAIN : names.colour[box.name]);
    const styles = new Map(
        boxes.filter((box) => box.name !== NO_NAME).map((box) => [texts[names.style[box.name]], of(box)]),
    );
    styles.delete("imported"); // Its colours tell only names apart.
    return { of, legend: [...styles].map(([style, colour]) => legendEntry(colour, style)) };
}
