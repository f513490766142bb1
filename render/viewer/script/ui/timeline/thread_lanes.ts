// A lane for each thread. A column of it is filled by how much of that time the thread spent in each state.
import type { Recording, Track } from "../../data/recording";
import { pickStretch } from "../../logic/picks";
import { Bins, lookOf, LOOKS, stretchAround, stretchAt, type Stretch } from "../../logic/stretches";
import { firstFrom } from "../../logic/weigh";
import { momentText, timeText } from "../../logic/words";
import { code, styleValue } from "../dom";
import type { Frame, Item, Lane } from "./lane";

const HEIGHT = 20;
const LEAST_BAR = 1.5; // So that one sample in a long column still shows.

function itemOf(recording: Recording, stretch: Stretch | null): Item | null {
    if (!stretch) return null;
    const { reasons, rows, samples, texts } = recording;
    const { from, to, reason } = stretch;
    const state = lookOf(recording, reason) === "running" ? "Running" : `Waiting for ${texts[reasons.text[reason]]}`;
    const place = texts[rows.place[samples.row[stretch.first]]];
    const words = [state, place && " in ", place && code(place), `: ${timeText(to - from)}, at ${momentText(from)}`];
    return { from, to, words, pick: () => pickStretch(recording, stretch) };
}

function paint(context: CanvasRenderingContext2D, bins: Bins, frame: Frame, nsPerWeight: number): void {
    const totals = Array.from({ length: bins.count }, (_, bin) => bins.totalAt(bin));
    const full = nsPerWeight ? (frame.to - frame.from) / bins.count / nsPerWeight : Math.max(...totals);
    const tops = new Float64Array(bins.count).fill(HEIGHT);
    const step = frame.width / bins.count;
    for (const look of LOOKS) {
        context.fillStyle = styleValue(look);
        for (let bin = 0; bin < bins.count; bin++) {
            const weight = bins.weightAt(bin, look);
            if (weight <= 0) continue;
            const height = Math.max(LEAST_BAR, (HEIGHT * weight) / Math.max(full, totals[bin]));
            tops[bin] -= height;
            context.fillRect(bin * step, tops[bin], step, height);
        }
    }
}

export function threadLane(recording: Recording, track: Track, looks: Uint8Array): Lane {
    return {
        label: recording.threadLabels[track.thread],
        thread: track.thread,
        kind: "thread",
        height: HEIGHT,
        paint(context, frame, kept): void {
            const bins = new Bins(frame, Math.round(frame.width));
            bins.add(recording, track, looks, kept);
            paint(context, bins, frame, recording.facts.nsPerWeight);
        },
        itemAt: (time, _, reach) => itemOf(recording, stretchAt(recording, track, time, reach)),
        step({ from, to }, direction): Item | null {
            const after = firstFrom(recording, track, (direction > 0 ? to : from) + 1);
            const sample = direction > 0 ? after : Math.min(after, firstFrom(recording, track, to)) - 1;
            return sample >= track.first && sample < track.end
                ? itemOf(recording, stretchAround(recording, track, sample))
                : null;
        },
    };
}
