// What the page shows, and its spelling in the URL. It goes by names and seconds, so a link outlasts the file.
import type { Facts, Group } from "../data/recording";
import { secondsText } from "./words";

/** Up to, and not including, `to`. */
export interface Range {
    from: number;
    to: number;
}

export const TABS = ["findings", "flamegraph", "functions", "threads", "waits", "holds", "spans", "details"] as const;
export const GROUPS = ["none", "thread", "process", "program"] as const;
const SORTS = ["self", "total", "name"] as const;
const PICK_KINDS = ["hold", "span", "stretch"] as const;

/** A hold of the lock with that name, a span with that name, or what the thread with that name was doing. */
export interface Pick {
    kind: (typeof PICK_KINDS)[number];
    name: string;
    at: number;
}

export interface Filter {
    range: Range | null;
    threads: string[];
    focus: string[];
    ignore: string[];
    reason: string;
}

export interface View extends Filter {
    tab: (typeof TABS)[number];
    /** The part of the recording that the timeline draws. It filters nothing. */
    window: Range | null;
    group: Group;
    reverse: boolean;
    zoom: string[];
    search: string;
    function: string;
    sort: (typeof SORTS)[number];
    /** The name of the spans that are listed. */
    spans: string;
    pick: Pick | null;
}

export const NO_FILTER: Filter = { range: null, threads: [], focus: [], ignore: [], reason: "" };

function oneOf<Choice>(choices: readonly Choice[], text: string | null, usual: Choice): Choice {
    return choices.find((choice) => choice === text) ?? usual;
}

/** Widens it to whole ticks, within which samples are chosen exactly as by --from and --to. */
export function snapRange({ from, to }: Range, tickNs: number): Range {
    return { from: Math.max(0, Math.floor(from / tickNs) * tickNs), to: Math.ceil(to / tickNs) * tickNs };
}

const nsOf = (seconds: string): number => Math.round(Number(seconds) * 1e9);

function readRange(from: string | null, to: string | null, tickNs: number): Range | null {
    if (!from && !to) return null;
    const range = snapRange({ from: from ? nsOf(from) : 0, to: to ? nsOf(to) : Infinity }, tickNs);
    return range.from < range.to ? range : null;
}

function readPick(fields: URLSearchParams): Pick | null {
    const kind = PICK_KINDS.find((each) => fields.has(each));
    return kind ? { kind, name: fields.get(kind) ?? "", at: nsOf(fields.get("at") ?? "") || 0 } : null;
}

export function readView(fragment: string, facts: Facts): View {
    const fields = new URLSearchParams(fragment.replace(/^#/, ""));
    const range = (from: string, to: string): Range | null =>
        facts.hasTimeline ? readRange(fields.get(from), fields.get(to), facts.tickNs) : null;
    return {
        tab: oneOf(TABS, fields.get("view"), "findings"),
        range: range("from", "to"),
        window: range("left", "right"),
        threads: fields.getAll("thread"),
        focus: fields.getAll("focus"),
        ignore: fields.getAll("ignore"),
        reason: fields.get("reason") ?? "",
        group: oneOf(GROUPS, fields.get("group"), facts.group),
        reverse: fields.has("reverse") ? fields.get("reverse") !== "no" : facts.reverse,
        zoom: fields.getAll("zoom"),
        search: fields.get("search") ?? "",
        function: fields.get("function") ?? "",
        sort: oneOf(SORTS, fields.get("sort"), "self"),
        spans: fields.get("spans") ?? "",
        pick: readPick(fields),
    };
}

export function writeView(view: View, facts: Facts): string {
    const fields = new URLSearchParams();
    const add = (key: string, value: string, usual = ""): void => {
        if (value !== usual) fields.append(key, value);
    };
    const addRange = (from: string, to: string, range: Range | null): void => {
        if (range) add(from, secondsText(range.from));
        if (range && range.to < Infinity) add(to, secondsText(range.to));
    };
    add("view", view.tab, "findings");
    addRange("from", "to", view.range);
    addRange("left", "right", view.window);
    for (const thread of view.threads) add("thread", thread);
    for (const key of ["focus", "ignore", "zoom"] as const) for (const name of view[key]) add(key, name);
    for (const key of ["reason", "search", "function", "spans"] as const) add(key, view[key]);
    add("group", view.group, facts.group);
    if (view.reverse !== facts.reverse) add("reverse", view.reverse ? "yes" : "no");
    add("sort", view.sort, "self");
    if (view.pick) {
        fields.append(view.pick.kind, view.pick.name);
        add("at", secondsText(view.pick.at));
    }
    return `#${fields.toString()}`;
}

/** A range of that length about the same middle, moved to lie within the recording; or null, for all of it. */
export function resizeRange({ from, to }: Range, length: number, end: number): Range | null {
    if (length >= end) return null;
    const start = Math.min(Math.max(0, (from + to - length) / 2), end - length);
    return { from: start, to: start + length };
}
