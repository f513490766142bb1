// What the timeline asks of each kind of lane.
import type { Pick, Range } from "../../logic/view";
import type { Child } from "../dom";

/** The part of the recording that is drawn, and how wide that is in CSS pixels. */
export interface Frame extends Range {
    width: number;
}

export interface Item extends Range {
    /** Null for what has no details. */
    pick: (() => Pick) | null;
    words: Child[];
}

export interface Lane {
    label: string;
    /** The thread that it is of; or null. */
    thread: number | null;
    kind: "holds" | "thread" | "spans" | "counter";
    height: number;
    /** `kept` has the rows that pass the filters. */
    paint: (context: CanvasRenderingContext2D, frame: Frame, kept: Uint8Array) => void;
    /** What is at that time and height, or within `reach` of that time. */
    itemAt: (time: number, y: number, reach: number) => Item | null;
    /** For the keys: what comes after the item, or with -1 before it. */
    step: (from: Range, direction: 1 | -1) => Item | null;
}

export function xOf(frame: Frame, time: number): number {
    return ((time - frame.from) * frame.width) / (frame.to - frame.from);
}
