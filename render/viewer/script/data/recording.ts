// A profile as the viewer has it. Times are nanoseconds from its start. Every text is untrusted, and printable.
import { readPack, type Column, type Table } from "./pack";

export const Role = { function: 0, lock: 1, state: 2 } as const;

/** As enum thread_state. */
export const State = { running: 0, runnable: 1, sleeping: 2, disk: 3, stopped: 4 } as const;

/** In a diff, a row's thread is its side. */
export const Side = { old: 0, new: 1 } as const;

export type Group = "none" | "thread" | "process" | "program";

export interface Facts {
    title: string;
    command: string;
    host: string;
    backend: string;
    /** Such as "CPU time". */
    quantity: string | null;
    rateHz: number;
    unit: string;
    /** 0 if weights are not time. */
    nsPerWeight: number;
    durationNs: number;
    /** On the calendar, or 0. */
    startMs: number;
    /** Samples' times are rounded down to this. */
    tickNs: number;
    hasTimeline: boolean;
    hasWaiting: boolean;
    /** Each thread is sampled whatever it does, so its samples add up to the time that passed. */
    samplesAllTime: boolean;
    /** A sample is a block, at the time of its allocation. */
    isOfHeap: boolean;
    hasWakes: boolean;
    watchesLocks: boolean;
    /** Why waits have no chains. */
    causesLack: string | null;
    tallies: { unit: string } & Record<"lost" | "truncated" | "guessed" | "unnamed" | "lostEvents", number>;
    notes: string[];
    /** How many files --source found. */
    sourceFiles: number | null;
    group: Group;
    reverse: boolean;
    diff: { oldScale: number } | null;
}

interface Tables {
    /** Functions, and the frames that views add. */
    names: Table<"text" | "role" | "style" | "colour" | "file" | "module" | "oldText">;
    /** A line of a function. */
    frames: Table<"name" | "file" | "line" | "source">;
    /** A tree of frames, callers first. Row 0 is the empty stack. */
    stacks: Table<"up" | "frame">;
    /** A tree of names, depth first. Row 0 is the root, and has no name. */
    calls: Table<"up" | "name">;
    reasons: Table<"text" | "state" | "isLockLike">;
    /** The steps of chains. Row 0 ends one. `thread` is plus one, and 0 where a chain ends in no sampled thread. */
    links: Table<"next" | "object" | "thread" | "stack" | "activity" | "evidence" | "callers">;
    /** What samples have in common, in the order of their calls. */
    rows: Table<"call" | "thread" | "stack" | "reason" | "place" | "link" | "isSuspended">;
    tracks: Table<"thread" | "isSuspended" | "length">;
    samples: Table<"step" | "row" | "weight">;
    threads: Table<"pid" | "tid" | "name" | "program">;
    holds: Table<
        | "start"
        | "duration"
        | "error"
        | "isCut"
        | "lock"
        | "thread"
        | "hasHolder"
        | "stack"
        | "place"
        | "callers"
        | "isContended"
        | "remarks"
        | "firstWaiter"
        | "waiterCount"
    >;
    waiters: Table<"thread" | "waited">;
    /** By thread, task and start. */
    spans: Table<"start" | "duration" | "isCut" | "isInstant" | "name" | "thread" | "task" | "depth" | "arguments">;
    counters: Table<"time" | "value" | "name" | "pid" | "isBytes">;
}

/** The samples from `first` up to `end`, in time order: those of one thread, or of its suspended tasks. */
export interface Track {
    thread: number;
    isSuspended: boolean;
    first: number;
    end: number;
}

export interface Recording extends Omit<Tables, "stacks" | "calls" | "tracks" | "samples"> {
    facts: Facts;
    texts: string[];
    stacks: { count: number; parent: Uint32Array; frame: Column };
    /** `end` follows a call's last descendant. A call is outermost if none of its callers has its name. */
    calls: { count: number; parent: Uint32Array; name: Column; end: Uint32Array; isOutermost: Uint8Array };
    tracks: Track[];
    samples: { time: Float64Array; row: Column; weight: Column };
    /** Such as "worker (4127)". */
    threadLabels: string[];
    /** When the last of anything ends. */
    end: number;
}

function parentsOf(up: Column): Uint32Array {
    const parent = new Uint32Array(up.length);
    for (let i = 0; i < up.length; i++) parent[i] = i - up[i];
    return parent;
}

function linkCalls({ count, up, name }: Tables["calls"], nameCount: number): Recording["calls"] {
    const parent = parentsOf(up);
    const end = new Uint32Array(count);
    for (let call = count - 1; call >= 0; call--) {
        end[call] ||= call + 1;
        end[parent[call]] ||= end[call];
    }
    const isOutermost = new Uint8Array(count);
    const openUntil = new Uint32Array(nameCount);
    for (let call = 1; call < count; call++) {
        if (call < openUntil[name[call]]) continue;
        isOutermost[call] = 1;
        openUntil[name[call]] = end[call];
    }
    return { count, parent, name, end, isOutermost };
}

function listTracks({ thread, isSuspended, length }: Tables["tracks"]): Track[] {
    let end = 0;
    return Array.from(length, (count, i) => {
        end += count;
        return { thread: thread[i], isSuspended: isSuspended[i] > 0, first: end - count, end };
    });
}

function addUpTimes(tracks: Track[], steps: Column, tickNs: number): Float64Array {
    const times = new Float64Array(steps.length);
    for (const { first, end } of tracks)
        for (let i = first, ticks = 0; i < end; i++) {
            ticks += steps[i];
            times[i] = ticks * tickNs;
        }
    return times;
}

function labelThreads({ tid, name }: Tables["threads"], texts: string[]): string[] {
    return Array.from(tid, (id, i) => (id ? `${texts[name[i]] || "thread"} (${id})` : texts[name[i]] || "all threads"));
}

export async function readRecording(base64: string): Promise<Recording> {
    const { facts, texts, tables } = await readPack<Facts, Tables>(base64);
    const tracks = listTracks(tables.tracks);
    const time = addUpTimes(tracks, tables.samples.step, facts.tickNs);
    let end = Math.max(facts.durationNs, facts.tickNs);
    for (const track of tracks) end = Math.max(end, time[track.end - 1] + facts.tickNs);
    for (const { count, start, duration } of [tables.holds, tables.spans])
        for (let i = 0; i < count; i++) end = Math.max(end, start[i] + duration[i]);
    return {
        ...tables,
        facts,
        texts,
        stacks: { count: tables.stacks.count, parent: parentsOf(tables.stacks.up), frame: tables.stacks.frame },
        calls: linkCalls(tables.calls, tables.names.count),
        tracks,
        samples: { time, row: tables.samples.row, weight: tables.samples.weight },
        threadLabels: labelThreads(tables.threads, texts),
        end,
    };
}

export function nameText({ names, texts }: Recording, name: number): string {
    return texts[names.text[name]];
}

/** The name with that text, or -1. */
export function findName({ names, texts }: Recording, text: string): number {
    return names.text.findIndex((id) => texts[id] === text);
}
