// Applies the filters, as profile/edit/filter.c does, and gives each row the weight of its samples that pass.
import { nameText, State, type Recording, type Track } from "../data/recording";
import type { Column } from "../data/pack";
import type { Filter, Range } from "./view";

/** By row. */
export type Weights = Float64Array;

/** What an empty stack is called. */
const UNKNOWN = "[unknown]";

const FOCUSED = 1;
const IGNORED = 2;

/** The first of the track's samples from that time on, or its end. */
export function firstFrom({ samples }: Recording, track: Track, time: number): number {
    let low = track.first;
    for (let high = track.end; low < high;) {
        const middle = (low + high) >>> 1;
        if (samples.time[middle] < time) low = middle + 1;
        else high = middle;
    }
    return low;
}

/** What the URL calls each thread: its name, with its id only if another has that name. */
export function threadKeys({ threads, texts, threadLabels }: Recording): string[] {
    const labels = new Map<number, string | null>();
    threadLabels.forEach((label, thread) => {
        const name = threads.name[thread];
        labels.set(name, labels.has(name) && labels.get(name) !== label ? null : label);
    });
    return threadLabels.map((label, i) => (labels.get(threads.name[i]) && texts[threads.name[i]]) || label);
}

export function keepThreads({ threads, texts, threadLabels }: Recording, chosen: string[]): boolean[] {
    const keys = new Set(chosen);
    return threadLabels.map((label, i) => !keys.size || keys.has(label) || keys.has(texts[threads.name[i]]));
}

/** For each node of a tree whose parents come first: the marks of all the names on its path. */
export function markPaths(parent: Uint32Array, markOf: (node: number) => number): Uint8Array {
    const marks = new Uint8Array(parent.length);
    for (let node = 1; node < marks.length; node++) marks[node] = marks[parent[node]] | markOf(node);
    return marks;
}

function sieveOf(
    recording: Recording,
    { focus, ignore }: Filter,
    parent: Uint32Array,
    nameOf: (node: number) => number,
): (node: number) => boolean {
    if (!focus.length && !ignore.length) return () => true;
    const names = Uint8Array.from(recording.names.text, (_, name) => {
        const text = nameText(recording, name);
        return (focus.includes(text) ? FOCUSED : 0) | (ignore.includes(text) ? IGNORED : 0);
    });
    const marks = markPaths(parent, (node) => names[nameOf(node)]);
    const wanted = focus.length ? FOCUSED : 0;
    return (node) => marks[node] === wanted;
}

/** Whether a stack passes `focus` and `ignore`. */
export function stackSieve(recording: Recording, filter: Filter): (stack: number) => boolean {
    const { stacks, frames } = recording;
    const keeps = sieveOf(recording, filter, stacks.parent, (stack) => frames.name[stacks.frame[stack]]);
    const keepsEmpty = !filter.ignore.includes(UNKNOWN) && (!filter.focus.length || filter.focus.includes(UNKNOWN));
    return (stack) => (stack ? keeps(stack) : keepsEmpty);
}

/** 1 for each row that passes all of the filter but its time and threads. */
export function keepRows(recording: Recording, filter: Filter): Uint8Array {
    const { rows, calls, reasons, texts } = recording;
    const keepsCall = sieveOf(recording, filter, calls.parent, (call) => calls.name[call]);
    const keepsReason = Array.from(reasons.text, (text) => !filter.reason || texts[text] === filter.reason);
    const kept = new Uint8Array(rows.count);
    for (let row = 0; row < rows.count; row++)
        kept[row] = keepsReason[rows.reason[row]] && keepsCall(rows.call[row]) ? 1 : 0;
    return kept;
}

function addSamples(weights: Weights, row: Column, weight: Column, first: number, end: number): void {
    for (let i = first; i < end; i++) weights[row[i]] += weight[i];
}

export function weighTracks(recording: Recording, tracks: Track[], range: Range | null): Weights {
    const weights = new Float64Array(recording.rows.count);
    for (const track of tracks) {
        const first = range ? firstFrom(recording, track, range.from) : track.first;
        const end = range ? firstFrom(recording, track, range.to) : track.end;
        addSamples(weights, recording.samples.row, recording.samples.weight, first, end);
    }
    return weights;
}

export function weigh(recording: Recording, filter: Filter, kept = keepRows(recording, filter)): Weights {
    const isChosen = keepThreads(recording, filter.threads);
    const tracks = recording.tracks.filter((track) => isChosen[track.thread]);
    const weights = weighTracks(recording, tracks, filter.range);
    for (let row = 0; row < weights.length; row++) weights[row] *= kept[row];
    return weights;
}

export function onlyRows(weights: Weights, isKept: (row: number) => boolean): Weights {
    return weights.map((weight, row) => (weight > 0 && isKept(row) ? weight : 0));
}

export function sum(weights: Weights): number {
    let total = 0;
    for (const weight of weights) total += weight;
    return total;
}

export function sumBy(weights: Weights, keys: Column, count: number): Float64Array {
    const sums = new Float64Array(count);
    for (let row = 0; row < weights.length; row++) sums[keys[row]] += weights[row];
    return sums;
}

/** The indices of the amounts above 0, from the greatest. */
export function rank(amounts: Float64Array): number[] {
    const indices: number[] = [];
    for (let i = 0; i < amounts.length; i++) if (amounts[i] > 0) indices.push(i);
    return indices.sort((a, b) => amounts[b] - amounts[a]);
}

export function isRunning({ rows, reasons }: Recording, row: number): boolean {
    return reasons.state[rows.reason[row]] === State.running;
}

export function threadTotals(recording: Recording, weights: Weights): { total: Float64Array; running: Float64Array } {
    const { rows, threads } = recording;
    const sumIf = (isKept: (row: number) => boolean): Float64Array =>
        sumBy(onlyRows(weights, isKept), rows.thread, threads.count);
    return { total: sumIf((row) => !rows.isSuspended[row]), running: sumIf((row) => isRunning(recording, row)) };
}

/** By reason. Running has none of it. */
export function waitingTotals(recording: Recording, weights: Weights): Float64Array {
    const { rows, reasons } = recording;
    return sumBy(weights, rows.reason, reasons.count).map((total, i) =>
        reasons.state[i] === State.running ? 0 : total,
    );
}
