// Finds what the URL picks on the timeline.
import type { Recording } from "../data/recording";
import { findEvent, rangeOf } from "./events";
import { stretchAt, type Stretch } from "./stretches";
import { resizeRange, type Pick, type Range, type View } from "./view";
import { keepThreads, threadKeys } from "./weigh";

/** How many times its own length the timeline shows around something that a link leads to. */
const CONTEXT = 8;

export type Picked = Range & { thread: number } & (
        { kind: "hold" | "span"; event: number } | { kind: "stretch"; stretch: Stretch }
    );

export function pickStretch(recording: Recording, stretch: Stretch): Pick {
    return { kind: "stretch", name: threadKeys(recording)[stretch.track.thread], at: stretch.to };
}

export function findPicked(recording: Recording, pick: Pick | null): Picked | null {
    if (!pick) return null;
    if (pick.kind !== "stretch") {
        const events = pick.kind === "hold" ? recording.holds : recording.spans;
        const event = findEvent(recording, pick);
        return event < 0 ? null : { kind: pick.kind, event, thread: events.thread[event], ...rangeOf(events, event) };
    }
    const isChosen = keepThreads(recording, [pick.name]);
    for (const track of recording.tracks) {
        const stretch = isChosen[track.thread] && !track.isSuspended && stretchAt(recording, track, pick.at, 0);
        if (stretch) return { kind: "stretch", stretch, thread: track.thread, from: stretch.from, to: stretch.to };
    }
    return null;
}

/** The view of its details, with the timeline zoomed to the time around it. */
export function showPick(recording: Recording, pick: Pick, range: Range): Partial<View> {
    const length = CONTEXT * Math.max(range.to - range.from, recording.facts.tickNs);
    return { tab: "details", pick, window: resizeRange(range, length, recording.end) };
}
