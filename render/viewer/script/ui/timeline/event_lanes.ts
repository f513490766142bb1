// A lane for each lock's long holds, and for each thread's spans.
import type { Recording } from "../../data/recording";
import { pickHold, pickSpan, rangeOf, type Events } from "../../logic/events";
import { countText, momentText, shorten, timeText } from "../../logic/words";
import { code, styleValue } from "../dom";
import { xOf, type Item, type Lane } from "./lane";

const ROW_HEIGHT = 16;
const LEAST_WIDTH = 2;
const MAX_SPAN_ROWS = 6; // Deeper spans share the last.

interface Bars {
    events: Events;
    listed: number[];
    colourOf: (event: number) => "hold" | "harmless" | "span";
    rowOf: (event: number) => number;
    textOf: (event: number) => string;
    itemOf: (event: number) => Item;
}

export function groupIndices<Key>(count: number, keyOf: (index: number) => Key): Map<Key, number[]> {
    const groups = new Map<Key, number[]>();
    for (let index = 0; index < count; index++) {
        const key = keyOf(index);
        const group = groups.get(key) ?? [];
        groups.set(key, group);
        group.push(index);
    }
    return groups;
}

function barLane({ events, listed, colourOf, rowOf, textOf, itemOf }: Bars): Omit<Lane, "label" | "thread" | "kind"> {
    const { start, duration } = events;
    const compare = (event: number, from: number, length: number): number =>
        start[event] - from || length - duration[event];
    listed.sort((a, b) => compare(a, start[b], duration[b]));
    const rowCount = listed.reduce((most, event) => Math.max(most, rowOf(event) + 1), 1);
    return {
        height: rowCount * ROW_HEIGHT,
        paint(context, frame): void {
            const fills = { hold: styleValue("hold"), harmless: styleValue("harmless"), span: styleValue("span") };
            const ink = styleValue("bar-ink");
            const characterWidth = context.measureText("m").width;
            const drawnUntil = new Float64Array(rowCount).fill(-Infinity);
            for (const event of listed) {
                const left = Math.max(0, xOf(frame, start[event]));
                const right = Math.min(frame.width, xOf(frame, start[event] + duration[event]));
                const row = rowOf(event);
                if (right < left || (right - left < 1 && right < drawnUntil[row])) continue;
                const width = Math.max(LEAST_WIDTH, right - left - 1);
                drawnUntil[row] = left + width;
                context.fillStyle = fills[colourOf(event)];
                context.fillRect(left, row * ROW_HEIGHT, width, ROW_HEIGHT - 1);
                const room = Math.floor((width - 6) / characterWidth);
                if (room < 3) continue;
                context.fillStyle = ink;
                context.fillText(shorten(textOf(event), room), left + 3, (row + 0.5) * ROW_HEIGHT);
            }
        },
        itemAt(time, y, reach): Item | null {
            const row = Math.floor(y / ROW_HEIGHT);
            let [found, nearest] = [-1, reach];
            for (const event of listed) {
                const distance = Math.max(0, start[event] - time, time - start[event] - duration[event]);
                if (distance <= nearest && rowOf(event) === row) [found, nearest] = [event, distance];
            }
            return found < 0 ? null : itemOf(found);
        },
        step({ from, to }, direction): Item | null {
            const isBeyond = (event: number): boolean => direction * compare(event, from, to - from) > 0;
            const event = direction > 0 ? listed.find(isBeyond) : listed.findLast(isBeyond);
            return event === undefined ? null : itemOf(event);
        },
    };
}

export function holdLanes(recording: Recording): Lane[] {
    const { holds, texts, threads, threadLabels } = recording;
    const textOf = (hold: number): string =>
        [holds.place, holds.callers]
            .map((column) => texts[column[hold]])
            .filter(Boolean)
            .join(" < ");
    const itemOf = (hold: number): Item => ({
        ...rangeOf(holds, hold),
        pick: () => pickHold(recording, hold),
        words: [
            `Held by ${holds.hasHolder[hold] ? threadLabels[holds.thread[hold]] : "an unknown thread"} in `,
            code(textOf(hold)),
            `: ${timeText(holds.duration[hold])}, at ${momentText(holds.start[hold])}; ${countText(holds.waiterCount[hold], "waiter")}`,
        ],
    });
    const hasSeveralProcesses = holds.thread.some((thread) => threads.pid[thread] !== threads.pid[holds.thread[0]]);
    const labelOf = (hold: number): string =>
        `holds of ${texts[holds.lock[hold]]}${hasSeveralProcesses ? ` (${threads.pid[holds.thread[hold]]})` : ""}`;
    return [...groupIndices(holds.count, labelOf)].map(([label, listed]) => ({
        label,
        thread: null,
        kind: "holds",
        ...barLane({
            events: holds,
            listed,
            colourOf: (hold) => (holds.isContended[hold] ? "hold" : "harmless"),
            rowOf: () => 0,
            textOf,
            itemOf,
        }),
    }));
}

export function spanLanes(recording: Recording): Lane[] {
    const { spans, texts, threadLabels } = recording;
    const textOf = (span: number): string => texts[spans.name[span]];
    const rowOf = (span: number): number => Math.min(spans.depth[span], MAX_SPAN_ROWS - 1);
    const itemOf = (span: number): Item => ({
        ...rangeOf(spans, span),
        pick: () => pickSpan(recording, span),
        words: [code(textOf(span)), `: ${timeText(spans.duration[span])}, at ${momentText(spans.start[span])}`],
    });
    return [...groupIndices(spans.count, (span) => spans.thread[span])].map(([thread, listed]) => ({
        label: `spans of ${threadLabels[thread]}`,
        thread,
        kind: "spans",
        ...barLane({ events: spans, listed, colourOf: () => "span", rowOf, textOf, itemOf }),
    }));
}
