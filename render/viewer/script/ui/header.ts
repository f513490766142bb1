// The top of the page: what was recorded, and what went wrong.
import type { Facts } from "../data/recording";
import { doubtsOf } from "../logic/findings";
import { timeText } from "../logic/words";
import { element, type Child } from "./dom";

export function header(facts: Facts): Child[] {
    const parts = [
        facts.command !== facts.title && facts.command,
        facts.quantity,
        facts.durationNs > 0 && timeText(facts.durationNs),
        facts.rateHz > 0 && facts.nsPerWeight > 0 && `${facts.rateHz} Hz`,
        facts.backend,
        facts.startMs > 0 && new Date(facts.startMs).toLocaleString("sv"),
    ];
    const doubts = doubtsOf(facts).join(" · ");
    return [
        element("h1", { title: facts.title }, facts.title),
        element("span", { class: "faint", title: facts.host }, parts.filter(Boolean).join(" · ")),
        doubts && element("strong", { class: "warning" }, doubts),
    ];
}
