// Says what the views below it are of, and takes filters away.
import { NO_FILTER, type View } from "../logic/view";
import { amountText, secondsText } from "../logic/words";
import { code, element, type Child } from "./dom";
import { link, type Scene } from "./scene";

export function filterBar(scene: Scene): Child[] {
    const { view, recording, total } = scene;
    const chips: HTMLElement[] = [];
    const addChip = (change: Partial<View>, ...children: Child[]): void => {
        const chip = link(scene, change, ...children, " ×");
        chip.className = "chip";
        chip.title = "Remove this filter";
        chips.push(chip);
    };
    if (view.range) {
        const { from, to } = view.range;
        addChip({ range: null }, `${secondsText(from)} to ${secondsText(Math.min(to, recording.end))} s`);
    }
    const words = { threads: "thread ", focus: "with ", ignore: "without " };
    for (const key of ["threads", "focus", "ignore"] as const)
        for (const name of view[key])
            addChip({ [key]: view[key].filter((other) => other !== name) }, words[key], code(name));
    if (view.reason) addChip({ reason: "" }, view.reason.startsWith("[") ? "only " : "waiting for ", code(view.reason));
    const amount = element("strong", { id: "total", "data-weight": String(total) }, amountText(recording.facts, total));
    const hasAmount = !recording.facts.diff && recording.rows.count > 0;
    return [
        hasAmount && amount,
        hasAmount && !chips.length && "in all",
        ...chips,
        chips.length > 1 && link(scene, NO_FILTER, "Clear"),
    ];
}
