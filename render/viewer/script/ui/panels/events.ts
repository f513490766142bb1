// The tables of holds and of spans.
import {
    keepHolds,
    percentile,
    pickHold,
    pickSpan,
    rangeOf,
    spanTotals,
    waitedFor,
    type SpanTotal,
} from "../../logic/events";
import { showPick } from "../../logic/picks";
import { momentText, numberText, timeText } from "../../logic/words";
import { code, note, section, type Child } from "../dom";
import { link, type Scene } from "../scene";
import { callersNote } from "../stack";
import { figure, heading, table, words, type Cell } from "../table";

function timeCell(ns: number): Cell {
    const cell = figure(timeText(ns));
    cell.dataset.ns = String(ns);
    return cell;
}

function lengthCell(anchor: HTMLElement): Cell {
    const cell = figure("");
    cell.append(anchor);
    return cell;
}

export function lengthText(ns: number, isCut: number): string {
    return `${isCut ? "≥ " : ""}${timeText(ns)}`;
}

export function holdTable(scene: Scene, listed: number[]): HTMLElement {
    const { recording } = scene;
    const { holds, texts, threadLabels } = recording;
    const figures = ["Held for", "At", "Waiters", "Their waiting"].map((text) => heading(text, true));
    return table([...figures, heading("Lock"), heading("Holder"), heading("In")], listed, (hold) => [
        lengthCell(
            link(
                scene,
                showPick(recording, pickHold(recording, hold), rangeOf(holds, hold)),
                lengthText(holds.duration[hold], holds.isCut[hold]),
            ),
        ),
        figure(momentText(holds.start[hold])),
        figure(numberText(holds.waiterCount[hold])),
        figure(timeText(waitedFor(recording, hold))),
        words(code(texts[holds.lock[hold]])),
        words(holds.hasHolder[hold] ? threadLabels[holds.thread[hold]] : "not known"),
        words(code(texts[holds.place[hold]]), " ", callersNote(texts[holds.callers[hold]])),
    ]);
}

export function holdsPanel(scene: Scene): Child[] {
    const listed = keepHolds(scene.recording, scene.view);
    if (!listed.length) return [note("No long hold is listed here.")];
    const hasHarmless = listed.some((hold) => !scene.recording.holds.isContended[hold]);
    return [
        hasHarmless && note("Holds that kept nobody waiting come last, and are grey in the timeline."),
        holdTable(scene, listed),
    ];
}

function spanTable(scene: Scene, listed: number[]): HTMLElement {
    const { recording } = scene;
    const { spans, texts, threadLabels } = recording;
    return table(
        [heading("Took", true), heading("At", true), heading("Thread"), heading("Arguments")],
        listed,
        (span) => [
            lengthCell(
                link(
                    scene,
                    showPick(recording, pickSpan(recording, span), rangeOf(spans, span)),
                    lengthText(spans.duration[span], spans.isCut[span]),
                ),
            ),
            figure(momentText(spans.start[span])),
            words(threadLabels[spans.thread[span]]),
            words(code(texts[spans.arguments[span]])),
        ],
    );
}

export function spansPanel(scene: Scene): Child[] {
    const { recording, view } = scene;
    const { texts } = recording;
    const totals = spanTotals(recording, view);
    if (!totals.length) return [note("There are no spans here.")];
    const cells = (total: SpanTotal): Cell[] => [
        timeCell(total.total),
        figure(numberText(total.spans.length)),
        ...[50, 99, 100].map((percent) => timeCell(percentile(recording, total, percent))),
        words(link(scene, { spans: texts[total.name] }, code(texts[total.name]))),
    ];
    const headings = ["Total", "Count", "Median", "99th percentile", "Slowest"].map((text) => heading(text, true));
    const chosen = totals.find((total) => texts[total.name] === view.spans) ?? totals[0];
    return [
        section("By name", table([...headings, heading("Span")], totals, cells, 12)),
        section(`The slowest of ${texts[chosen.name]}`, spanTable(scene, chosen.spans)),
    ];
}
