// The table of threads.
import { rank, threadKeys, threadTotals } from "../../logic/weigh";
import { note, type Child } from "../dom";
import { link, type Scene } from "../scene";
import { heading, table, weightCell, words } from "../table";

export function threadsPanel(scene: Scene): Child[] {
    const { recording } = scene;
    const { threads, texts, threadLabels, facts } = recording;
    const { total, running } = threadTotals(recording, scene.weights);
    const ranked = rank(total).sort((a, b) => running[b] - running[a]);
    if (!ranked.length) return [note("There are no samples here.")];
    const keys = threadKeys(recording);
    const headings = [
        heading("Total", true),
        ...(facts.hasWaiting ? [heading("Running, of that", true)] : []),
        heading("Thread"),
        heading("Process"),
    ];
    return [
        table(headings, ranked, (thread) => [
            weightCell(scene, total[thread]),
            ...(facts.hasWaiting ? [weightCell(scene, running[thread], total[thread])] : []),
            words(link(scene, { tab: "flamegraph", threads: [keys[thread]] }, threadLabels[thread])),
            words(threads.pid[thread] > 0 && `${texts[threads.program[thread]]} (${threads.pid[thread]})`),
        ]),
    ];
}
