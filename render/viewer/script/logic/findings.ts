// The sentences that the page opens on. They are about the whole recording, whatever the filters.
import { nameText, State, type Facts, type Recording } from "../data/recording";
import { findCauses, linksOf, shareOut } from "./causes";
import { keepHolds, percentile, pickHold, pickSpan, rangeOf, spanTotals, waitedFor } from "./events";
import { functionTotals, sideTotals } from "./functions";
import { pickStretch, showPick } from "./picks";
import { longestWait, samplesRange } from "./stretches";
import { NO_FILTER, snapRange, type View } from "./view";
import { isRunning, onlyRows, rank, sum, waitingTotals, weigh, weighTracks, type Weights } from "./weigh";
import { amountText, changeText, countText, momentText, numberText, percentText, timeText } from "./words";

/** Our own words, and names from the profile. */
export type Sentence = (string | { name: string })[];

export interface Finding {
    topic: string;
    sentence: Sentence;
    /** The view that shows it. There is none for what was not found, or not recorded. */
    view?: Partial<View>;
}

/** From this share on, a cause stands for all that its thread did. */
const MOST = 0.75;

const named = (name: string): Sentence[number] => ({ name });

function hottestFunction(recording: Recording, all: Weights): Finding {
    const { facts, reasons, texts } = recording;
    const running = onlyRows(all, (row) => isRunning(recording, row));
    const isPart = sum(running) > 0 && sum(running) < sum(all);
    const weights = isPart ? running : all;
    const { self } = functionTotals(recording, weights);
    const hottest = rank(self).at(0);
    const topic = facts.unit === "bytes" ? "Most memory" : "Hottest function";
    if (hottest === undefined) return { topic, sentence: ["There are no samples."] };
    const name = nameText(recording, hottest);
    const whole = isPart ? "the time on a CPU" : facts.isOfHeap ? `the ${facts.quantity}` : "the whole profile";
    const reason = isPart ? texts[reasons.text[reasons.state.indexOf(State.running)]] : "";
    const share = `${percentText(self[hottest], sum(weights))} of ${whole}`;
    return {
        topic,
        sentence: [named(name), ` itself has ${share} (${amountText(facts, self[hottest])}).`],
        view: { tab: "functions", function: name, reason },
    };
}

const calledFrom = (callers: string): Sentence => (callers ? [", called from ", named(callers)] : []);

/** Names the thread behind most of some waiting, and what it did most. */
function blame(recording: Recording, weights: Weights): Sentence {
    const { rows, links, texts, threadLabels } = recording;
    const rootOf = (row: number): number => linksOf(recording, rows.link[row]).at(-1) ?? 0;
    const culpritOf = (row: number): number => links.thread[rootOf(row)] || -links.activity[rootOf(row)];
    const chief = shareOut(recording, weights, culpritOf).at(0);
    if (!chief || !rootOf(chief.row)) return [" The recording does not say who kept it waiting."];
    const causes = findCauses(
        recording,
        onlyRows(weights, (row) => culpritOf(row) === culpritOf(chief.row)),
    );
    const root = rootOf(causes[0].row);
    const [share, activity] = [percentText(chief.weight, sum(weights)), texts[links.activity[root]]];
    if (!links.thread[root]) return [` For ${share} of that: ${activity}.`];
    const often = causes[0].weight < MOST * chief.weight ? "most often " : "";
    const culprit = named(threadLabels[links.thread[root] - 1]);
    return [
        ` The cause of ${share} of that was `,
        culprit,
        `, ${often}${activity}`,
        ...calledFrom(texts[links.callers[root]]),
        ".",
    ];
}

function worstWait(recording: Recording): Finding[] {
    const { rows, samples, reasons, texts, threadLabels, facts } = recording;
    const wait = facts.hasTimeline && facts.nsPerWeight ? longestWait(recording) : null;
    if (!wait) return [];
    const place = texts[rows.place[samples.row[wait.first]]];
    const sentence = [
        named(threadLabels[wait.track.thread]),
        ` waited ${timeText(wait.to - wait.from)} for `,
        named(texts[reasons.text[wait.reason]]),
        ...(place ? [" in ", named(place)] : []),
        `, at ${momentText(wait.from)}.`,
        ...blame(recording, weighTracks(recording, [wait.track], samplesRange(recording, wait))),
    ];
    return [{ topic: "Worst wait", sentence, view: showPick(recording, pickStretch(recording, wait), wait) }];
}

function mostWaiting(recording: Recording, all: Weights): Finding {
    const { facts, reasons, texts } = recording;
    const topic = "Waiting";
    if (!facts.hasWaiting)
        return {
            topic,
            sentence: [
                "It was not recorded. `perfspy why` records it with its causes, and --track-lock with long holds.",
            ],
        };
    const totals = waitingTotals(recording, all);
    const ranked = rank(totals);
    const reason = ranked.find((each) => reasons.isLockLike[each]) ?? ranked.at(0);
    if (reason === undefined) return { topic, sentence: ["No sample found a thread waiting."] };
    const isLock = reasons.isLockLike[reason] > 0;
    const name = texts[reasons.text[reason]];
    const share = `${amountText(facts, totals[reason])}, ${percentText(totals[reason], sum(all))} of the whole profile.`;
    const sentence = isLock
        ? ["Idle waits aside, threads waited most for ", named(name), `: ${share}`]
        : [`Threads waited most for ${name}: ${share} Idle threads wait too.`];
    return { topic, sentence, view: { tab: "waits", reason: isLock ? "" : name } };
}

function longestHold(recording: Recording): Finding[] {
    const { holds, texts, threadLabels, facts } = recording;
    const topic = "Longest hold";
    const hold = keepHolds(recording, NO_FILTER).at(0);
    const none = "None is listed. Either none was long, or holds were not timed, as they are not by perfspy why.";
    if (hold === undefined) return facts.watchesLocks ? [{ topic, sentence: [none] }] : [];
    const victims = holds.waiterCount[hold];
    const harm = victims
        ? `, and kept ${countText(victims, "thread")} waiting for ${timeText(waitedFor(recording, hold))} in all`
        : "";
    const sentence = [
        holds.hasHolder[hold] ? named(threadLabels[holds.thread[hold]]) : "An unknown thread",
        " held ",
        named(texts[holds.lock[hold]]),
        ` for ${holds.isCut[hold] ? "at least " : ""}${timeText(holds.duration[hold])}`,
        ...(holds.stack[hold]
            ? [" in ", named(texts[holds.place[hold]]), ...calledFrom(texts[holds.callers[hold]])]
            : []),
        `, at ${momentText(holds.start[hold])}${harm}.`,
        holds.duration.some((other) => other > holds.duration[hold]) ? " Longer holds kept nobody waiting." : "",
    ];
    return [{ topic, sentence, view: showPick(recording, pickHold(recording, hold), rangeOf(holds, hold)) }];
}

/** A name that has only one span is mostly the whole run, and so is passed over if another has several. */
function slowestSpan(recording: Recording): Finding[] {
    const { spans, texts } = recording;
    const totals = spanTotals(recording, NO_FILTER).sort(
        (a, b) => spans.duration[b.spans[0]] - spans.duration[a.spans[0]],
    );
    const total =
        totals.find((each) => each.spans.length > 1 || spans.duration[each.spans[0]] < recording.end / 2) ??
        totals.at(0);
    if (!total) return [];
    const [span] = total.spans;
    const others =
        total.spans.length > 1
            ? ` The median of ${numberText(total.spans.length)} is ${timeText(percentile(recording, total, 50))}.`
            : "";
    const sentence = [
        named(texts[total.name]),
        ` took ${spans.isCut[span] ? "at least " : ""}${timeText(spans.duration[span])}, at ${momentText(spans.start[span])}.${others}`,
        ...(total === totals[0] ? [] : [" Spans that last most of the recording are passed over."]),
    ];
    return [
        { topic: "Slowest span", sentence, view: showPick(recording, pickSpan(recording, span), rangeOf(spans, span)) },
    ];
}

function changes(recording: Recording, all: Weights): Finding[] {
    const { facts } = recording;
    const { old, now } = sideTotals(recording, all);
    const fromTo = (before: number, after: number): string =>
        `from ${amountText(facts, before)} to ${amountText(facts, after)}: ${changeText(facts, before, after)}.`;
    const greatest = (topic: string, sign: number): Finding[] =>
        rank(now.self.map((self, name) => sign * (self - old.self[name])))
            .slice(0, 1)
            .filter((name) => changeText(facts, old.self[name], now.self[name]) !== "none")
            .map((name) => ({
                topic,
                sentence: [named(nameText(recording, name)), ` itself went ${fromTo(old.self[name], now.self[name])}`],
                view: { tab: "functions", function: nameText(recording, name) },
            }));
    const scale = facts.diff?.oldScale ?? 1;
    const scaling = scale === 1 ? "" : ` Everywhere else here, old amounts are multiplied by ${scale.toPrecision(4)}.`;
    return [
        {
            topic: "In all",
            sentence: [`It went ${fromTo(old.ofCalls[0] / scale, now.ofCalls[0])}${scaling}`],
            view: { tab: "flamegraph" },
        },
        ...greatest("Greatest rise", 1),
        ...greatest("Greatest fall", -1),
        { topic: "Noise", sentence: ["A diff cannot tell a change from noise. For a verdict, use `perfspy check`."] },
    ];
}

/** Such as "12 lost", for each thing that went wrong. */
export function doubtsOf({ tallies }: Facts): string[] {
    const doubts = (["lost", "truncated", "guessed"] as const)
        .filter((kind) => tallies[kind])
        .map((kind) => `${numberText(tallies[kind])} ${tallies.unit} ${kind}`);
    return tallies.lostEvents ? [...doubts, `${countText(tallies.lostEvents, "event")} lost`] : doubts;
}

function doubts(facts: Facts): Finding {
    const { lost, unnamed, unit } = facts.tallies;
    const found = doubtsOf(facts);
    const clear = facts.backend
        ? "No sample was lost, truncated or guessed."
        : "The file that this was made from tells of none.";
    const sentence = [
        found.length ? `Of the whole recording: ${found.join(", ")}.` : clear,
        lost ? " Shares are of what was not lost." : "",
        unnamed ? ` ${numberText(unnamed)} ${unit} have a frame with no name.` : "",
    ];
    return { topic: "Lost or guessed", sentence };
}

/** Start-up is over by the second half, so what that leaves live is the likeliest leak. */
function heapGrowth(recording: Recording): Finding[] {
    const { facts } = recording;
    if (!facts.isOfHeap || !facts.hasTimeline) return [];
    const range = snapRange({ from: facts.durationNs / 2, to: facts.durationNs }, facts.tickNs);
    const weights = weigh(recording, { ...NO_FILTER, range });
    const { self } = functionTotals(recording, weights);
    const most = rank(self).at(0);
    const topic = "Second half";
    if (most === undefined) return [{ topic, sentence: ["None of these bytes was allocated in it."] }];
    const sentence = [
        `${amountText(facts, sum(weights))} of these bytes were allocated in it, and `,
        named(nameText(recording, most)),
        ` itself has ${percentText(self[most], sum(weights))} of them. A range chooses blocks by when they were allocated.`,
    ];
    return [{ topic, sentence, view: { tab: "flamegraph", range } }];
}

export function findFindings(recording: Recording): Finding[] {
    const all = weigh(recording, NO_FILTER);
    if (recording.facts.diff) return changes(recording, all);
    const ofSamples = (finding: Finding): Finding[] =>
        recording.rows.count || !recording.facts.watchesLocks ? [finding] : [];
    return [
        ...ofSamples(hottestFunction(recording, all)),
        ...worstWait(recording),
        ...longestHold(recording),
        ...(recording.facts.unit === "bytes" ? [] : ofSamples(mostWaiting(recording, all))),
        ...heapGrowth(recording),
        ...slowestSpan(recording),
        doubts(recording.facts),
    ];
}
