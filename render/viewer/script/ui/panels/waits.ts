// What threads waited for, and who kept them waiting.
import { findCauses, type Share } from "../../logic/causes";
import { lookOf } from "../../logic/stretches";
import { onlyRows, rank, sum, waitingTotals, type Weights } from "../../logic/weigh";
import { countText } from "../../logic/words";
import { code, element, note, section, type Child } from "../dom";
import { link, type Scene } from "../scene";
import { chainList, folded, stackList } from "../stack";
import { heading, table, weightCell, words, type Cell } from "../table";

const USUAL_CAUSES = 12;

export function swatch(scene: Scene, reason: number): HTMLElement {
    return element("span", { class: `swatch ${lookOf(scene.recording, reason)}` });
}

export function nameThreads({ recording }: Scene, { row, threads }: Share): Child[] {
    const others = threads.size > 1 && ` and ${countText(threads.size - 1, "other thread")}`;
    return [code(recording.threadLabels[recording.rows.thread[row]]), others];
}

function reasonTable(scene: Scene): HTMLElement {
    const { reasons, texts } = scene.recording;
    const totals = waitingTotals(scene.recording, scene.weights);
    const cells = (reason: number): Cell[] => {
        const text = texts[reasons.text[reason]];
        return [
            weightCell(scene, totals[reason]),
            words(swatch(scene, reason), link(scene, { reason: text }, text)),
            words(link(scene, { tab: "flamegraph", reason: text, zoom: [] }, "its stacks")),
        ];
    };
    const ranked = rank(totals);
    return ranked.length
        ? table([heading("Total", true), heading("Waiting for"), heading("")], ranked, cells, USUAL_CAUSES)
        : note("No sample here found a thread waiting.");
}

function causeTable(scene: Scene, weights: Weights): HTMLElement {
    const { rows, reasons, texts } = scene.recording;
    const whole = sum(weights);
    const cells = (cause: Share): Cell[] => {
        const { row } = cause;
        const victim = element("span", {}, ...nameThreads(scene, cause), " in ", code(texts[rows.place[row]]));
        const chain = rows.link[row] ? chainList(scene, rows.link[row]) : `on ${texts[reasons.text[rows.reason[row]]]}`;
        return [
            weightCell(scene, cause.weight, whole),
            words(folded(victim, () => stackList(scene, rows.stack[row]))),
            words(chain),
        ];
    };
    return table(
        [heading("Of these waits", true), heading("Who waited"), heading("Why")],
        findCauses(scene.recording, weights),
        cells,
        USUAL_CAUSES,
    );
}

export function explainLack({ recording: { facts } }: Scene): Child {
    if (facts.causesLack)
        return note(
            `This profile cannot say why threads waited: ${facts.causesLack}. Record one that can with `,
            code("perfspy why -o FILE.html"),
            ".",
        );
    return (
        !facts.hasWakes &&
        note(
            "Wakes were not recorded, so only locks that name their owner have a cause. ",
            code("perfspy why"),
            " records them, with eBPF.",
        )
    );
}

/** As in `why`, waits that idle threads make too are explained only once a thread or a reason has been chosen. */
function causes(scene: Scene): Child[] {
    const { recording, view } = scene;
    const { rows, reasons, facts } = recording;
    if (facts.causesLack) return [explainLack(scene)];
    const takesAll = view.threads.length > 0 || view.reason !== "";
    const weights = onlyRows(
        scene.weights,
        (row) => rows.place[row] > 0 && (takesAll || reasons.isLockLike[rows.reason[row]] > 0),
    );
    return [
        !takesAll && note("Of the waits for locks and semaphores. For other waits, choose a reason or a thread."),
        sum(weights) > 0 ? causeTable(scene, weights) : note("No sample here found a thread asleep in such a wait."),
        explainLack(scene),
    ];
}

export function waitsPanel(scene: Scene): Child[] {
    return [section("By reason", reasonTable(scene)), section("By cause", ...causes(scene))];
}
