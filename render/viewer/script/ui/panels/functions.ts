// The table of functions, and one function's lines, callers and callees.
import { findName, nameText, type Recording } from "../../data/recording";
import {
    functionTotals,
    hotLines,
    matchNames,
    neighbours,
    sideTotals,
    type HotLine,
    type Totals,
} from "../../logic/functions";
import type { View } from "../../logic/view";
import { rank } from "../../logic/weigh";
import { amountText, changeText } from "../../logic/words";
import { code, element, note, section, type Child } from "../dom";
import { functionLink, link, type Scene } from "../scene";
import { baseName } from "../stack";
import { figure, heading, table, weightCell, words, type Cell } from "../table";

const USUAL_NEIGHBOURS = 8;
const USUAL_LINES = 20;

/** Only a diff has an old side. */
interface Sides<Value> {
    now: Value;
    old?: Value;
}

function mapSides<From, To>({ now, old }: Sides<From>, change: (side: From) => To): Sides<To> {
    return { now: change(now), old: old && change(old) };
}

function amountCell(scene: Scene, { now, old }: Sides<Float64Array>, name: number): Cell {
    if (!old) return weightCell(scene, now[name]);
    const { facts } = scene.recording;
    const cell = figure(`${amountText(facts, old[name])} → ${amountText(facts, now[name])} `);
    const change = changeText(facts, old[name], now[name]);
    cell.append(
        element(
            "span",
            { class: change === "none" ? "change faint" : now[name] > old[name] ? "change more" : "change less" },
            change,
        ),
    );
    Object.assign(cell.dataset, { weight: now[name], oldWeight: old[name] });
    return cell;
}

/** The names that either side has. */
function present({ now, old }: Sides<Float64Array>): number[] {
    return rank(old ? now.map((amount, name) => Math.max(amount, old[name])) : now);
}

function sortNames(recording: Recording, names: number[], totals: Sides<Totals>, sort: View["sort"]): number[] {
    if (sort === "name") return names.sort((a, b) => (nameText(recording, a) < nameText(recording, b) ? -1 : 1));
    const size = (name: number): number => Math.abs(totals.now[sort][name] - (totals.old?.[sort][name] ?? 0));
    return names.sort((a, b) => size(b) - size(a));
}

function nameCell(scene: Scene, name: number): Cell {
    const { names, texts } = scene.recording;
    const anchor = functionLink(scene, name);
    if (anchor.textContent === scene.view.function) anchor.setAttribute("aria-current", "true");
    return words(
        anchor,
        names.oldText[name] > 0 && element("span", { class: "faint" }, ` renamed from ${texts[names.oldText[name]]}`),
    );
}

function functionTable(scene: Scene, totals: Sides<Totals>): HTMLElement {
    const { recording, view } = scene;
    const [self, total] = [mapSides(totals, (side) => side.self), mapSides(totals, (side) => side.total)];
    const matches = view.search ? matchNames(recording, view.search).matches : null;
    const names = sortNames(
        recording,
        present(total).filter((name) => !matches || matches[name]),
        totals,
        view.sort,
    );
    if (!names.length) return note(matches ? "No function matches the search." : "There are no samples here.");
    const sorter = (text: string, sort: View["sort"]): Cell => {
        const cell = heading(link(scene, { sort }, text), sort !== "name");
        if (sort === view.sort) cell.setAttribute("aria-sort", sort === "name" ? "ascending" : "descending");
        return cell;
    };
    const headings = [sorter("Self", "self"), sorter("Total", "total"), sorter("Function", "name")];
    const made = table(headings, names, (name) => [
        amountCell(scene, self, name),
        amountCell(scene, total, name),
        nameCell(scene, name),
    ]);
    made.id = "functions";
    return made;
}

function neighbourTable(
    scene: Scene,
    totals: Sides<Totals>,
    subject: number,
    kind: "callers" | "callees",
): HTMLElement {
    const amounts = mapSides(totals, (side) => neighbours(scene.recording, side, subject, kind));
    const names = present(amounts);
    const cells = (name: number): Cell[] => [amountCell(scene, amounts, name), nameCell(scene, name)];
    return section(
        kind === "callers" ? "Callers" : "Callees",
        names.length
            ? table([heading("Total", true), heading("Function")], names, cells, USUAL_NEIGHBOURS)
            : note("None."),
    );
}

function adviseOnSource({ facts }: Recording): HTMLElement {
    if (facts.sourceFiles === null) return note("To see their text, write this file with ", code("--source DIR"), ".");
    return note("Their file was not found under the folder of ", code("--source"), ", or could not be read.");
}

function lineTable(scene: Scene, subject: number): HTMLElement {
    const { recording } = scene;
    const { frames, texts } = recording;
    const lines = hotLines(recording, scene.weights, subject);
    if (!lines.length)
        return section("Hot lines", note("They are not known: the profile has no lines for this function."));
    if (lines.length > USUAL_LINES) lines.sort((a, b) => b.total - a.total);
    const sources = lines.map(({ frame }) => texts[frames.source[frame]]).filter((text) => text.trim());
    const indent = sources.reduce((least, text) => Math.min(least, text.search(/\S/)), Infinity);
    const cells = ({ frame, self, total }: HotLine): Cell[] => {
        const path = texts[frames.file[frame]];
        const place = frames.line[frame] ? `${baseName(path)}:${frames.line[frame]}` : "[unknown]";
        const source = element("code", { class: "source" }, texts[frames.source[frame]].slice(indent));
        return [
            weightCell(scene, self),
            weightCell(scene, total),
            element("td", { class: "line", title: path }, place),
            words(source),
        ];
    };
    const headings = [
        heading("Self", true),
        heading("Total", true),
        heading("Line"),
        heading(sources.length > 0 && "Source"),
    ];
    return section(
        "Hot lines",
        table(headings, lines, cells, USUAL_LINES),
        !sources.length && adviseOnSource(recording),
    );
}

function subjectPane(scene: Scene, totals: Sides<Totals>): HTMLElement {
    const { recording, view } = scene;
    const subject = findName(recording, view.function);
    const title = element("h2", { class: "name" }, view.function);
    if (!totals.now.total[subject] && !totals.old?.total[subject])
        return element(
            "div",
            { id: "function" },
            title,
            note("No sample here has this function."),
            link(scene, { function: "" }, "Close"),
        );
    const { names, texts } = recording;
    const adding = (list: string[]): string[] => [...new Set([...list, view.function])];
    const actions = [
        link(scene, { tab: "flamegraph", search: view.function, zoom: [] }, "Find in the flamegraph"),
        link(scene, { focus: adding(view.focus) }, "Only stacks with it"),
        link(scene, { ignore: adding(view.ignore), function: "" }, "No stacks with it"),
        link(scene, { function: "" }, "Close"),
    ];
    const amounts = (["self", "total"] as const).map((kind) =>
        amountCell(
            scene,
            mapSides(totals, (side) => side[kind]),
            subject,
        ),
    );
    return element(
        "div",
        { id: "function" },
        title,
        note([texts[names.file[subject]], texts[names.module[subject]]].filter(Boolean).join(" · ")),
        element("p", { class: "actions" }, ...actions),
        table([heading("Self", true), heading("Total", true), heading("")], [amounts], (cells) => [...cells, words()]),
        !totals.old && lineTable(scene, subject),
        neighbourTable(scene, totals, subject, "callers"),
        neighbourTable(scene, totals, subject, "callees"),
    );
}

export function functionsPanel(scene: Scene): Child[] {
    const { recording, weights, view } = scene;
    const totals = recording.facts.diff ? sideTotals(recording, weights) : { now: functionTotals(recording, weights) };
    return [
        element("div", { class: "panes" }, view.function && subjectPane(scene, totals), functionTable(scene, totals)),
    ];
}
