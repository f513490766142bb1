// A thread's samples along time. As in the other timelines, a sample stands for the time that led up to it.
import { State, type Recording, type Track } from "../data/recording";
import type { Range } from "./view";
import { firstFrom } from "./weigh";

/** How a lane colours time, from its foot up. */
export const LOOKS = ["running", "runnable", "lock", "disk", "stopped", "sleeping"] as const;
export type Look = (typeof LOOKS)[number];

/** Neighbouring samples of one thread that were running, or that waited for the same thing in the same code. */
export interface Stretch extends Range {
    track: Track;
    first: number;
    last: number;
    reason: number;
}

export function lookOf({ reasons }: Recording, reason: number): Look {
    if (reasons.isLockLike[reason]) return "lock";
    return LOOKS.find((look) => look !== "lock" && State[look] === reasons.state[reason]) ?? "sleeping";
}

/** For each row, its place in LOOKS. */
export function looksOfRows(recording: Recording): Uint8Array {
    const looks = Array.from(recording.reasons.state, (_, reason) => LOOKS.indexOf(lookOf(recording, reason)));
    return Uint8Array.from(recording.rows.reason, (reason) => looks[reason]);
}

function startOf({ samples, facts }: Recording, sample: number): number {
    return samples.time[sample] - samples.weight[sample] * facts.nsPerWeight;
}

/** Whether the sample goes on from the one before it. Sampling times are jittered, so a small gap is none. */
function continues(recording: Recording, sample: number): boolean {
    const { samples, rows, facts } = recording;
    const before = samples.row[sample - 1];
    const row = samples.row[sample];
    return (
        rows.reason[before] === rows.reason[row] &&
        rows.place[before] === rows.place[row] &&
        startOf(recording, sample) - samples.time[sample - 1] <=
            Math.min(samples.weight[sample - 1], samples.weight[sample]) * facts.nsPerWeight
    );
}

export function stretchAround(recording: Recording, track: Track, sample: number): Stretch {
    let [first, last] = [sample, sample];
    while (first > track.first && continues(recording, first)) first--;
    while (last + 1 < track.end && continues(recording, last + 1)) last++;
    const { samples, rows } = recording;
    const from = Math.max(startOf(recording, first), first > track.first ? samples.time[first - 1] : 0);
    return { track, first, last, reason: rows.reason[samples.row[first]], from, to: samples.time[last] };
}

/** The stretch at that time, or one within `reach` of it. */
export function stretchAt(recording: Recording, track: Track, time: number, reach: number): Stretch | null {
    const sample = firstFrom(recording, track, time);
    const next = sample < track.end ? stretchAround(recording, track, sample) : null;
    if (next && next.from - time <= reach) return next;
    const isNear = sample > track.first && time - recording.samples.time[sample - 1] <= reach;
    return isNear ? stretchAround(recording, track, sample - 1) : null;
}

/** The range that has its samples, and no other of its thread. */
export function samplesRange({ samples, facts }: Recording, { first, last }: Stretch): Range {
    return { from: samples.time[first], to: samples.time[last] + facts.tickNs };
}

/** The longest wait for a lock or the like. Other waits may be those of a thread with nothing to do. */
export function longestWait(recording: Recording): Stretch | null {
    const { samples, rows, reasons } = recording;
    if (!reasons.isLockLike.includes(1)) return null;
    let longest: Stretch | null = null;
    for (const track of recording.tracks.filter((each) => !each.isSuspended))
        for (let sample = track.first; sample < track.end; sample++) {
            if (!reasons.isLockLike[rows.reason[samples.row[sample]]]) continue;
            const stretch = stretchAround(recording, track, sample);
            if (!longest || stretch.to - stretch.from > longest.to - longest.from) longest = stretch;
            sample = stretch.last;
        }
    return longest;
}

/** Weights, for each look in each of some equal parts of a window. */
export class Bins {
    readonly weights: Float64Array;

    constructor(
        readonly window: Range,
        readonly count: number,
    ) {
        this.weights = new Float64Array(count * LOOKS.length);
    }

    add(recording: Recording, track: Track, looks: Uint8Array, kept: Uint8Array): void {
        const { time, row, weight } = recording.samples;
        const { window, count, weights } = this;
        const scale = count / (window.to - window.from);
        const binsPerWeight = recording.facts.nsPerWeight * scale;
        const fillsTime = recording.facts.samplesAllTime && binsPerWeight > 0;
        const end = Math.min(track.end, firstFrom(recording, track, window.to) + 1);
        const first = firstFrom(recording, track, window.from);
        let before = first > track.first ? (time[first - 1] - window.from) * scale : -Infinity;
        for (let i = first; i < end; i++) {
            const right = (time[i] - window.from) * scale;
            const length = weight[i] * binsPerWeight;
            // One that nearly meets the sample before it is drawn from there, or jitter would leave stripes.
            const left = Math.abs(right - length - before) < length ? before : right - length;
            before = right;
            if (!kept[row[i]]) continue;
            const look = looks[row[i]];
            const amount = fillsTime ? (right - left) / binsPerWeight : weight[i];
            const last = Math.floor(right);
            if (left >= last) {
                if (last < count) weights[last * LOOKS.length + look] += amount;
                continue;
            }
            const density = amount / (right - left);
            for (let bin = Math.max(0, Math.floor(left)); bin <= last && bin < count; bin++)
                weights[bin * LOOKS.length + look] += density * (Math.min(right, bin + 1) - Math.max(left, bin));
        }
    }

    weightAt(bin: number, look: Look): number {
        return this.weights[bin * LOOKS.length + LOOKS.indexOf(look)];
    }

    totalAt(bin: number): number {
        return this.weights.subarray(bin * LOOKS.length, (bin + 1) * LOOKS.length).reduce((a, b) => a + b, 0);
    }
}
