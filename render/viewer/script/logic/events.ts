// Chooses holds and spans as profile/edit/filter.c does, and adds spans up as profile/analysis/event_stats.c does.
import type { Table } from "../data/pack";
import type { Recording } from "../data/recording";
import type { Filter, Pick, Range } from "./view";
import { keepThreads, stackSieve } from "./weigh";

export type Events = Table<"start" | "duration" | "thread">;

export interface SpanTotal {
    name: number;
    /** From the slowest. */
    spans: number[];
    /** Time that two of them share on one thread and task, as in recursion, counts once. */
    total: number;
}

export function rangeOf({ start, duration }: Events, event: number): Range {
    return { from: start[event], to: start[event] + duration[event] };
}

/** One that overlaps the range is kept whole. */
function keepEvents(recording: Recording, events: Events, { range, threads }: Filter): number[] {
    const isChosen = keepThreads(recording, threads);
    const kept = [];
    for (let i = 0; i < events.count; i++) {
        const start = events.start[i];
        const overlaps = !range || ((!range.from || start + events.duration[i] >= range.from) && start < range.to);
        if (overlaps && isChosen[events.thread[i]]) kept.push(i);
    }
    return kept;
}

/** The longest first, of those that kept others waiting and then of the rest. */
export function keepHolds(recording: Recording, filter: Filter): number[] {
    const { holds } = recording;
    const keepsStack = stackSieve(recording, filter);
    return keepEvents(recording, holds, filter)
        .filter((hold) => keepsStack(holds.stack[hold]))
        .sort((a, b) => holds.isContended[b] - holds.isContended[a] || holds.duration[b] - holds.duration[a]);
}

/** The greatest total first. */
export function spanTotals(recording: Recording, filter: Filter): SpanTotal[] {
    const { spans } = recording;
    const totals = new Map<number, SpanTotal & { timedUntil: number }>();
    for (const span of keepEvents(recording, spans, filter)) {
        if (spans.isInstant[span]) continue;
        const name = spans.name[span];
        const sum = totals.get(name) ?? { name, spans: [], total: 0, timedUntil: -Infinity };
        totals.set(name, sum);
        const before = sum.spans.at(-1) ?? span;
        if (spans.thread[before] !== spans.thread[span] || spans.task[before] !== spans.task[span])
            sum.timedUntil = -Infinity;
        const { from, to } = rangeOf(spans, span);
        sum.total += Math.max(0, to - Math.max(from, sum.timedUntil));
        sum.timedUntil = Math.max(sum.timedUntil, to);
        sum.spans.push(span);
    }
    for (const sum of totals.values()) sum.spans.sort((a, b) => spans.duration[b] - spans.duration[a]);
    return [...totals.values()].sort((a, b) => b.total - a.total);
}

/** By nearest rank, so it is the time of a real span. */
export function percentile({ spans }: Recording, total: SpanTotal, percent: number): number {
    const count = total.spans.length;
    return spans.duration[total.spans[count - Math.ceil((count * percent) / 100)]];
}

/** The waiters of a hold, the longest wait first. */
export function waitersOf({ holds }: Recording, hold: number): number[] {
    return Array.from({ length: holds.waiterCount[hold] }, (_, i) => holds.firstWaiter[hold] + i);
}

export function waitedFor(recording: Recording, hold: number): number {
    return waitersOf(recording, hold).reduce((total, waiter) => total + recording.waiters.waited[waiter], 0);
}

export function pickHold({ holds, texts }: Recording, hold: number): Pick {
    return { kind: "hold", name: texts[holds.lock[hold]], at: holds.start[hold] };
}

export function pickSpan({ spans, texts }: Recording, span: number): Pick {
    return { kind: "span", name: texts[spans.name[span]], at: spans.start[span] };
}

/** The longest hold or span with that name and start; or -1. */
export function findEvent({ holds, spans, texts }: Recording, { kind, name, at }: Pick): number {
    const [events, names] = kind === "hold" ? [holds, holds.lock] : [spans, spans.name];
    let found = -1;
    for (let i = 0; i < events.count; i++)
        if (
            events.start[i] === at &&
            texts[names[i]] === name &&
            (found < 0 || events.duration[i] > events.duration[found])
        )
            found = i;
    return found;
}
