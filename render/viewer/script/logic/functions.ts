// Adds weights up by function, by call and by line, as profile/analysis/stats.c and hot_lines.c do.
// A sample counts once towards a total, however often recursion puts the same thing on its stack.
import { nameText, Role, Side, type Recording } from "../data/recording";
import { compileSearch } from "./search";
import { onlyRows, sumBy, type Weights } from "./weigh";

export interface Totals {
    /** These two are by name. */
    self: Float64Array;
    total: Float64Array;
    /** By call, with its callees. */
    ofCalls: Float64Array;
}

export interface HotLine {
    /** A frame that has the file, the line and its text. */
    frame: number;
    self: number;
    total: number;
}

function addToParents(amounts: Float64Array, parent: Uint32Array): Float64Array {
    for (let node = amounts.length - 1; node > 0; node--) amounts[parent[node]] += amounts[node];
    return amounts;
}

export function functionTotals({ rows, calls, names }: Recording, weights: Weights): Totals {
    const own = sumBy(weights, rows.call, calls.count);
    const ofCalls = addToParents(own.slice(), calls.parent);
    const self = new Float64Array(names.count);
    const total = new Float64Array(names.count);
    for (let call = 1; call < calls.count; call++) {
        if (!ofCalls[call]) continue;
        const name = calls.name[call];
        const role = names.role[name];
        self[role === Role.state ? calls.name[calls.parent[call]] : name] += own[call];
        if (role === Role.function && calls.isOutermost[call]) total[name] += ofCalls[call];
    }
    return { self, total, ofCalls };
}

/** The totals of a diff's two sides. */
export function sideTotals(recording: Recording, weights: Weights): { old: Totals; now: Totals } {
    const of = (side: number): Totals =>
        functionTotals(
            recording,
            onlyRows(weights, (row) => recording.rows.thread[row] === side),
        );
    return { old: of(Side.old), now: of(Side.new) };
}

/** By name: the weight of the stacks in which it calls the subject, or in which the subject calls it. */
export function neighbours(
    { calls, names }: Recording,
    { ofCalls }: Totals,
    subject: number,
    kind: "callers" | "callees",
): Float64Array {
    const totals = new Float64Array(names.count);
    const openUntil = new Uint32Array(names.count);
    for (let call = 1; call < calls.count; call++) {
        if (!calls.parent[call]) continue;
        const [callee, caller] = [calls.name[call], calls.name[calls.parent[call]]];
        const other = kind === "callers" ? caller : callee;
        if ((kind === "callers" ? callee : caller) !== subject) continue;
        if (names.role[other] !== Role.function || call < openUntil[other]) continue;
        openUntil[other] = calls.end[call];
        totals[other] += ofCalls[call];
    }
    return totals;
}

/** By file and line. Empty if none of the function's frames has a line. */
export function hotLines({ rows, stacks, frames }: Recording, weights: Weights, subject: number): HotLine[] {
    const own = sumBy(weights, rows.stack, stacks.count);
    const totals = addToParents(own.slice(), stacks.parent);
    const lines = new Map<string, HotLine>();
    // By stack: the subject's lines that are on it, as a list that its callees share.
    type Path = { line: HotLine; rest: Path } | undefined;
    const paths = new Array<Path>(stacks.count);
    for (let stack = 1; stack < stacks.count; stack++) {
        const frame = stacks.frame[stack];
        let path = (paths[stack] = paths[stacks.parent[stack]]);
        if (frames.name[frame] !== subject || !totals[stack]) continue;
        const key = `${frames.file[frame]}:${frames.line[frame]}`;
        const line = lines.get(key) ?? { frame, self: 0, total: 0 };
        lines.set(key, line);
        line.self += own[stack];
        while (path && path.line !== line) path = path.rest;
        if (path) continue;
        line.total += totals[stack];
        paths[stack] = { line, rest: paths[stack] };
    }
    const found = [...lines.values()];
    if (!found.some(({ frame }) => frames.line[frame])) return [];
    return found.sort(
        (a, b) => frames.file[a.frame] - frames.file[b.frame] || frames.line[a.frame] - frames.line[b.frame],
    );
}

/** 1 for each name that the search matches. */
export function matchNames(recording: Recording, text: string): { matches: Uint8Array; isValid: boolean } {
    const { names, texts } = recording;
    const all = Array.from(names.text, (_, name) => nameText(recording, name));
    const { test, isValid, namesAPath } = compileSearch(text, all);
    const columns = namesAPath ? [names.text, names.oldText, names.file, names.module] : [names.text, names.oldText];
    const isMatch = (name: number): boolean => columns.some((column) => column[name] > 0 && test(texts[column[name]]));
    return { matches: Uint8Array.from(all, (_, name) => (isMatch(name) ? 1 : 0)), isValid };
}
