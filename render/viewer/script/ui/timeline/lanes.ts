// Chooses a recording's lanes, and their order.
import type { Recording } from "../../data/recording";
import { LOOKS } from "../../logic/stretches";
import { NO_FILTER } from "../../logic/view";
import { onlyRows, sumBy, weigh } from "../../logic/weigh";
import { counterLanes } from "./counter_lanes";
import { holdLanes, spanLanes } from "./event_lanes";
import type { Lane } from "./lane";
import { threadLane } from "./thread_lanes";

/** Holds, then each thread with its spans, then counters, which for a heap come first. Threads that slept least come first, by process. */
export function listLanes(recording: Recording, looks: Uint8Array): Lane[] {
    const { rows, threads, tracks, facts } = recording;
    const active = onlyRows(
        weigh(recording, NO_FILTER),
        (row) => LOOKS[looks[row]] !== "sleeping" && !rows.isSuspended[row],
    );
    const ofThreads = sumBy(active, rows.thread, threads.count);
    const ofProcesses = new Map<number, number>();
    threads.pid.forEach((pid, thread) => ofProcesses.set(pid, (ofProcesses.get(pid) ?? 0) + ofThreads[thread]));
    const ofProcess = (thread: number): number => ofProcesses.get(threads.pid[thread]) ?? 0;
    const compare = (a: number, b: number): number =>
        ofProcess(b) - ofProcess(a) || threads.pid[a] - threads.pid[b] || ofThreads[b] - ofThreads[a] || a - b;
    const sampled = tracks.filter((track) => facts.hasTimeline && !track.isSuspended);
    const lanes = [...sampled.map((track) => threadLane(recording, track, looks)), ...spanLanes(recording)];
    const ofWork = [...holdLanes(recording), ...lanes.sort((a, b) => compare(a.thread ?? 0, b.thread ?? 0))];
    return facts.isOfHeap ? [...counterLanes(recording), ...ofWork] : [...ofWork, ...counterLanes(recording)];
}
