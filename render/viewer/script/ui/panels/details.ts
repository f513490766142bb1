// One hold, span or wait: who held the lock, what that thread was doing, and who suffered.
import { findCauses, isHeldUpBy, shareOut, type Share } from "../../logic/causes";
import { keepHolds, waitersOf } from "../../logic/events";
import { findPicked, type Picked } from "../../logic/picks";
import { samplesRange, type Stretch } from "../../logic/stretches";
import { NO_FILTER, type Range } from "../../logic/view";
import { isRunning, onlyRows, sum, threadKeys, weighTracks, type Weights } from "../../logic/weigh";
import { amountText, momentText, timeText } from "../../logic/words";
import { code, element, note, section, type Child } from "../dom";
import { link, type Scene } from "../scene";
import { chainList, folded, stackList } from "../stack";
import { figure, heading, table, weightCell, words, type Cell } from "../table";
import { holdTable, lengthText } from "./events";
import { explainLack, swatch } from "./waits";

const USUAL_ROWS = 8;

/** The samples of all threads in the picked time, and those of its own thread. The view's filters do not apply. */
interface Moment {
    all: Weights;
    own: Weights;
}

const rangeOfSamples = (scene: Scene, picked: Picked): Range =>
    picked.kind === "stretch" ? samplesRange(scene.recording, picked.stretch) : picked;

function weighMoment(scene: Scene, picked: Picked): Moment {
    const { recording } = scene;
    const tracks = recording.facts.hasTimeline ? recording.tracks.filter((track) => !track.isSuspended) : [];
    const all = weighTracks(recording, tracks, rangeOfSamples(scene, picked));
    return { all, own: onlyRows(all, (row) => recording.rows.thread[row] === picked.thread) };
}

function commonestStack({ recording }: Scene, weights: Weights): number {
    const commonest = shareOut(recording, weights, (row) => recording.rows.stack[row]).at(0);
    return commonest ? recording.rows.stack[commonest.row] : 0;
}

function stateWords(scene: Scene, row: number): Child[] {
    const { rows, reasons, texts } = scene.recording;
    const reason = rows.reason[row];
    return [
        swatch(scene, reason),
        isRunning(scene.recording, row) ? "running" : `waiting for ${texts[reasons.text[reason]]}`,
    ];
}

/** What a thread did, and for each wait its chain. */
function activityTable(scene: Scene, weights: Weights): Child[] {
    const { rows, texts } = scene.recording;
    const whole = sum(weights);
    if (!whole) return [note("The profile has no sample of this thread from that time.")];
    const shares = findCauses(scene.recording, weights);
    const cells = (share: Share): Cell[] => {
        const { row } = share;
        const place = rows.place[row] > 0 && element("span", {}, " in ", code(texts[rows.place[row]]));
        return [
            weightCell(scene, share.weight, whole),
            words(...stateWords(scene, row), place, chainList(scene, rows.link[row], share === shares[0])),
        ];
    };
    const hasWaits = shares.some(({ row }) => !isRunning(scene.recording, row));
    return [
        table([heading("Time", true), heading("State, and its chain")], shares, cells, USUAL_ROWS),
        hasWaits && explainLack(scene),
    ];
}

function victimCells(scene: Scene, thread: number, waited: string, stack: number): Cell[] {
    const { recording } = scene;
    const name = code(recording.threadLabels[thread]);
    return [figure(waited), words(stack ? folded(name, () => stackList(scene, stack)) : name)];
}

const victimHeadings = (): Cell[] => [heading("Waited", true), heading("Thread")];

/** The other threads whose chains pass through this one. */
function heldUpTable(scene: Scene, thread: number, { all }: Moment): Child {
    const { recording } = scene;
    const { rows, facts } = recording;
    const victims = shareOut(
        recording,
        onlyRows(all, (row) => isHeldUpBy(recording, row, thread)),
        (row) => rows.thread[row],
    );
    const cells = ({ row, weight }: Share): Cell[] =>
        victimCells(scene, rows.thread[row], amountText(facts, weight), rows.stack[row]);
    return (
        victims.length > 0 &&
        section("Threads that it kept waiting", table(victimHeadings(), victims, cells, USUAL_ROWS))
    );
}

function waiterTable(scene: Scene, hold: number, { all }: Moment): HTMLElement {
    const { recording } = scene;
    const { rows, reasons, waiters } = recording;
    const listed = waitersOf(recording, hold);
    if (!listed.length) return note("No thread was seen waiting for it.");
    const cells = (waiter: number): Cell[] => {
        const thread = waiters.thread[waiter];
        const waits = onlyRows(all, (row) => rows.thread[row] === thread && reasons.isLockLike[rows.reason[row]] > 0);
        return victimCells(scene, thread, timeText(waiters.waited[waiter]), commonestStack(scene, waits));
    };
    return table(victimHeadings(), listed, cells, USUAL_ROWS);
}

function holdsDuring(scene: Scene, picked: Picked, isRelevant: (hold: number) => boolean): Child {
    const listed = keepHolds(scene.recording, { ...NO_FILTER, range: picked }).filter(isRelevant);
    return listed.length > 0 && section("Long holds at that time", holdTable(scene, listed));
}

interface Details {
    title: Child[];
    remark: string;
    panes: [Child[], Child[]];
    foot?: Child;
}

function describeHold(scene: Scene, hold: number, moment: Moment): Details {
    const { holds, texts, threadLabels } = scene.recording;
    const error = holds.error[hold] ? `The length is right to within ${timeText(holds.error[hold])}. ` : "";
    const holder = holds.hasHolder[hold] ? code(threadLabels[holds.thread[hold]]) : "An unknown thread";
    return {
        title: [
            holder,
            " held ",
            code(texts[holds.lock[hold]]),
            ` for ${lengthText(holds.duration[hold], holds.isCut[hold])}`,
        ],
        remark: error + texts[holds.remarks[hold]],
        panes: [
            [section("The holder's stack", stackList(scene, holds.stack[hold]))],
            [
                section("Victims", waiterTable(scene, hold, moment)),
                section("What the holder was doing", ...activityTable(scene, moment.own)),
            ],
        ],
    };
}

function describeSpan(scene: Scene, picked: Picked, span: number, moment: Moment): Details {
    const { spans, holds, threads, texts, threadLabels } = scene.recording;
    const length = spans.isInstant[span] ? " happened" : ` took ${lengthText(spans.duration[span], spans.isCut[span])}`;
    const stack = commonestStack(scene, moment.own);
    return {
        title: [code(texts[spans.name[span]]), `${length} on `, code(threadLabels[picked.thread])],
        remark: texts[spans.arguments[span]],
        panes: [
            [
                section("What its thread was doing", ...activityTable(scene, moment.own)),
                heldUpTable(scene, picked.thread, moment),
            ],
            [stack > 0 && section("Its commonest stack", stackList(scene, stack))],
        ],
        foot: holdsDuring(scene, picked, (hold) => threads.pid[holds.thread[hold]] === threads.pid[picked.thread]),
    };
}

function describeStretch(scene: Scene, picked: Picked, stretch: Stretch, moment: Moment): Details {
    const { recording } = scene;
    const { samples, rows, holds, waiters, threadLabels } = recording;
    const row = samples.row[stretch.first];
    const others = onlyRows(
        moment.all,
        (other) => rows.reason[other] === stretch.reason && rows.thread[other] !== picked.thread,
    );
    const fellows = recording.reasons.isLockLike[stretch.reason]
        ? shareOut(recording, others, (other) => rows.thread[other])
        : [];
    const cells = (share: Share): Cell[] =>
        victimCells(scene, rows.thread[share.row], amountText(recording.facts, share.weight), rows.stack[share.row]);
    const involves = (hold: number): boolean =>
        holds.thread[hold] === picked.thread ||
        waitersOf(recording, hold).some((waiter) => waiters.thread[waiter] === picked.thread);
    return {
        title: [
            code(threadLabels[picked.thread]),
            ` spent ${timeText(picked.to - picked.from)} `,
            stateWords(scene, row)[1],
        ],
        remark: "It may have had breaks too brief for a sample.",
        panes: [
            [
                !isRunning(recording, row) && section("Why", ...activityTable(scene, moment.own)),
                fellows.length > 0 && section("Other victims", table(victimHeadings(), fellows, cells, USUAL_ROWS)),
                heldUpTable(scene, picked.thread, moment),
            ],
            [section("Its commonest stack", stackList(scene, commonestStack(scene, moment.own)))],
        ],
        foot: holdsDuring(scene, picked, involves),
    };
}

export function detailsPanel(scene: Scene): Child[] {
    const { recording, view } = scene;
    const picked = findPicked(recording, view.pick);
    if (!picked)
        return [
            note(
                view.pick
                    ? "This recording has no such thing at that time."
                    : "Click a hold, a span or a thread's lane in the timeline.",
            ),
        ];
    const moment = weighMoment(scene, picked);
    const { title, remark, panes, foot } =
        picked.kind === "stretch"
            ? describeStretch(scene, picked, picked.stretch, moment)
            : picked.kind === "hold"
              ? describeHold(scene, picked.event, moment)
              : describeSpan(scene, picked, picked.event, moment);
    const { from, to } = rangeOfSamples(scene, picked);
    const during = { ...NO_FILTER, tab: "flamegraph" as const, range: { from, to }, zoom: [] };
    const actions = [
        link(scene, { ...during, threads: [threadKeys(recording)[picked.thread]] }, "Flamegraph of this thread, then"),
        link(scene, { ...during, group: "thread" }, "Of all threads"),
    ];
    return [
        element("h2", { id: "picked" }, ...title, `, at ${momentText(picked.from)}`),
        remark && note(remark),
        sum(moment.all) > 0 && element("p", { class: "actions" }, ...actions),
        element(
            "div",
            { class: "panes" },
            ...panes.filter((pane) => pane.some(Boolean)).map((pane) => element("div", {}, ...pane)),
        ),
        foot,
    ];
}
