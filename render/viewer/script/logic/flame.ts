// Lays out a flamegraph. It splits the weights from the root down, and only as far as frames are wide enough to see.
import { nameText, Role, Side, type Group, type Recording } from "../data/recording";
import { markPaths, type Weights } from "./weigh";
import type { View } from "./view";

/** A canvas has a greatest height, and a file may have stacks of any depth. Zooming in goes on from there. */
const MAX_ROWS = 500;
const MAX_STEPS = 20_000_000;

export const NO_NAME = -1;

/** The weight of one path. Outside a diff, `old` is 0. */
interface Entry {
    call: number;
    /** The call up to which it has been laid out, or 0. */
    reached: number;
    now: number;
    old: number;
}

export interface Box {
    text: string;
    name: number;
    parent: Box | null;
    children: Box[];
    depth: number;
    /** In a diff, a width has the greater of each path's two weights, so that nothing is out of sight. */
    start: number;
    width: number;
    now: number;
    old: number;
    nowSelf: number;
    oldSelf: number;
    entries: Entry[];
}

export interface Flame {
    root: Box;
    zoom: Box;
    /** By depth, from left to right. */
    rows: Box[][];
    /** Frames that are wide enough go deeper than the rows. */
    isCut: boolean;
}

function newBox(text: string, name: number, parent: Box | null): Box {
    const depth = parent ? parent.depth + 1 : 0;
    return {
        text,
        name,
        parent,
        children: [],
        depth,
        start: 0,
        width: 0,
        now: 0,
        old: 0,
        nowSelf: 0,
        oldSelf: 0,
        entries: [],
    };
}

function addEntry(box: Box, entry: Entry): void {
    box.entries.push(entry);
    box.now += entry.now;
    box.old += entry.old;
    box.width += Math.max(entry.now, entry.old);
}

function groupText({ threads, texts, threadLabels }: Recording, group: Group, thread: number): string {
    const program = texts[threads.program[thread]] || "unknown";
    if (group === "thread") return `[thread ${threadLabels[thread]}]`;
    if (group === "process") return `[process ${program} (${threads.pid[thread]})]`;
    return group === "program" ? `[program ${program}]` : "";
}

/** The entries of each group, in the order of their calls. */
function listEntries(recording: Recording, weights: Weights, group: Group): Map<string, Entry[]> {
    const { rows, facts } = recording;
    const groups = new Map<string, Entry[]>();
    const ofThreads = recording.threadLabels.map((_, thread) => {
        const text = groupText(recording, group, thread);
        const entries = groups.get(text) ?? [];
        groups.set(text, entries);
        return entries;
    });
    for (let row = 0; row < rows.count; row++) {
        if (!weights[row]) continue;
        const entries = ofThreads[rows.thread[row]];
        const call = rows.call[row];
        if (!entries.length || entries[entries.length - 1].call !== call)
            entries.push({ call, reached: 0, now: 0, old: 0 });
        const entry = entries[entries.length - 1];
        if (facts.diff && rows.thread[row] === Side.old) entry.old += weights[row];
        else entry.now += weights[row];
    }
    return groups;
}

function makeRoot(recording: Recording, weights: Weights, group: Group): Box {
    const root = newBox("all", NO_NAME, null);
    for (const [text, entries] of listEntries(recording, weights, group)) {
        const box = text && entries.length ? newBox(text, NO_NAME, root) : null;
        if (box) root.children.push(box);
        for (const entry of entries) {
            addEntry(root, entry);
            if (box) addEntry(box, entry);
        }
    }
    root.children.sort((a, b) => a.text.localeCompare(b.text, "en", { numeric: true }));
    return root;
}

/** The call that follows the one reached, on a path from the leaf; or 0. A lock's frame stays first. */
function nextFromLeaf({ calls, names }: Recording, { call, reached }: Entry): number {
    const isLock = (node: number): boolean => node > 0 && names.role[calls.name[node]] === Role.lock;
    if (!reached && isLock(1)) {
        let lock = 1;
        while (calls.end[lock] <= call) lock = calls.end[lock];
        return lock;
    }
    if (!reached || isLock(reached)) return call;
    return isLock(calls.parent[reached]) ? 0 : calls.parent[reached];
}

function split(recording: Recording, box: Box, reverse: boolean): void {
    const { calls } = recording;
    const children = new Map<number, Box>();
    let child = 0;
    let last: Box | undefined;
    for (const entry of box.entries) {
        if (reverse) child = nextFromLeaf(recording, entry);
        else if (entry.call !== entry.reached) {
            child ||= entry.reached + 1;
            while (calls.end[child] <= entry.call) child = calls.end[child];
        }
        if (!child || (!reverse && entry.call === entry.reached)) continue;
        entry.reached = child;
        const name = calls.name[child];
        if (last?.name !== name) last = children.get(name);
        if (!last) children.set(name, (last = newBox(nameText(recording, name), name, box)));
        addEntry(last, entry);
    }
    box.children = [...children.values()].sort((a, b) => a.name - b.name);
}

/** As in `report`, the time in a state is the own time of the function that was in it. */
function findSelf({ names }: Recording, box: Box, reverse: boolean): void {
    const isFunction = (other: Box | null): boolean => !!other && names.role[other.name] === Role.function;
    if (!isFunction(box) || (reverse && isFunction(box.parent))) return;
    const callees = reverse ? [] : box.children.filter(isFunction);
    box.nowSelf = Math.max(
        0,
        callees.reduce((rest, callee) => rest - callee.now, box.now),
    );
    box.oldSelf = Math.max(
        0,
        callees.reduce((rest, callee) => rest - callee.old, box.old),
    );
}

function expand(recording: Recording, box: Box, reverse: boolean): void {
    if (!box.children.length) split(recording, box, reverse);
    findSelf(recording, box, reverse);
    let start = box.start;
    for (const child of box.children) {
        child.start = start;
        start += child.width;
    }
}

/** Frames narrower than `leastShare` of the zoomed one are left out. A zoom goes as far as its names are found. */
export function layOutFlame(recording: Recording, weights: Weights, view: View, leastShare: number): Flame {
    const root = makeRoot(recording, weights, view.group);
    const rows = [[root]];
    let zoom = root;
    expand(recording, root, view.reverse);
    for (const text of view.zoom) {
        const child = zoom.children.find((each) => each.text === text);
        if (!child) break;
        rows.push([(zoom = child)]);
        expand(recording, zoom, view.reverse);
    }
    rows.splice(0, rows.length - MAX_ROWS / 2);
    for (let steps = 0; ;) {
        const row = rows[rows.length - 1].flatMap((box) =>
            box.children.filter((child) => child.width >= leastShare * zoom.width),
        );
        if (!row.length || rows.length >= MAX_ROWS || steps > MAX_STEPS)
            return { root, zoom, rows, isCut: row.length > 0 };
        for (const box of row) {
            expand(recording, box, view.reverse);
            steps += box.entries.length;
        }
        rows.push(row);
    }
}

export function pathOf(box: Box): string[] {
    const path = [];
    for (let each = box; each.parent; each = each.parent) path.push(each.text);
    return path.reverse();
}

/** The part of the box that has a matching name anywhere on its stack, drawn or not. */
export function weighMatches({ calls }: Recording, box: Box, matches: Uint8Array): { now: number; old: number } {
    const marks = markPaths(calls.parent, (call) => matches[calls.name[call]]);
    const found = { now: 0, old: 0 };
    for (const entry of box.entries) {
        found.now += marks[entry.call] * entry.now;
        found.old += marks[entry.call] * entry.old;
    }
    return found;
}
