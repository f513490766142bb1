// A lane for each counter, scaled from its least value to its greatest.
import type { Recording } from "../../data/recording";
import { bytesText, momentText, numberText } from "../../logic/words";
import { code, styleValue } from "../dom";
import { groupIndices } from "./event_lanes";
import { xOf, type Item, type Lane } from "./lane";

const HEIGHT = 32;
const MARGIN = 2;

function counterLane({ counters, texts }: Recording, label: string, listed: number[]): Lane {
    const { time, value } = counters;
    listed.sort((a, b) => time[a] - time[b]);
    const least = listed.reduce((found, point) => Math.min(found, value[point]), Infinity);
    const most = listed.reduce((found, point) => Math.max(found, value[point]), -Infinity);
    const spell = counters.isBytes[listed[0]] ? bytesText : numberText;
    const itemOf = (point: number | undefined): Item | null =>
        point === undefined
            ? null
            : {
                  from: time[point],
                  to: time[point],
                  pick: null,
                  words: [code(texts[counters.name[point]]), `: ${spell(value[point])}, at ${momentText(time[point])}`],
              };
    return {
        label,
        thread: null,
        kind: "counter",
        height: HEIGHT,
        paint(context, frame): void {
            context.fillStyle = styleValue("counter");
            const yOf = (point: number): number =>
                HEIGHT - MARGIN - ((HEIGHT - 2 * MARGIN) * (value[point] - least)) / (most - least || 1);
            const tops = new Float64Array(Math.ceil(frame.width)).fill(HEIGHT);
            listed.forEach((point, i) => {
                const left = Math.floor(xOf(frame, time[point]));
                const right = i + 1 < listed.length ? Math.floor(xOf(frame, time[listed[i + 1]])) : tops.length;
                for (let x = Math.max(0, left); x < Math.min(tops.length, Math.max(right, left + 1)); x++)
                    tops[x] = Math.min(tops[x], yOf(point));
            });
            tops.forEach((top, x) => context.fillRect(x, top, 1, HEIGHT - top));
            context.fillStyle = styleValue("ink");
            context.fillText([...new Set([spell(least), spell(most)])].join(" to "), 4, 9);
        },
        itemAt: (at) => itemOf(listed.findLast((point) => time[point] <= at)),
        step: ({ from }, direction) =>
            itemOf(
                direction > 0
                    ? listed.find((point) => time[point] > from)
                    : listed.findLast((point) => time[point] < from),
            ),
    };
}

export function counterLanes(recording: Recording): Lane[] {
    const { counters, texts } = recording;
    const hasSeveralProcesses = counters.pid.some((pid) => pid !== counters.pid[0]);
    const labelOf = (point: number): string =>
        texts[counters.name[point]] + (hasSeveralProcesses ? ` (${counters.pid[point]})` : "");
    return [...groupIndices(counters.count, labelOf)].map(([label, listed]) => counterLane(recording, label, listed));
}
