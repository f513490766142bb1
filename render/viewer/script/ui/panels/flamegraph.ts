// The flamegraph, with its controls.
import { Role } from "../../data/recording";
import { weighMatches, type Box } from "../../logic/flame";
import { matchNames } from "../../logic/functions";
import { GROUPS } from "../../logic/view";
import { amountText, changeText, percentText } from "../../logic/words";
import { button, element, note, type Child } from "../dom";
import { link, type Scene } from "../scene";
import { FlameCanvas } from "./flame_canvas";

function groupChooser({ view, go }: Scene): HTMLElement {
    const options = GROUPS.map((group) =>
        element("option", { value: group, selected: group === view.group && "" }, group === "none" ? "nothing" : group),
    );
    const select = element("select", { id: "group", "data-key": "group" }, ...options);
    select.addEventListener("change", () => go({ group: GROUPS[select.selectedIndex], zoom: [] }));
    return element("label", {}, "Group by ", select);
}

function zoomActions(scene: Scene, zoom: Box): Child[] {
    const isFunction = scene.recording.names.role[zoom.name] === Role.function;
    return [
        link(scene, { zoom: [] }, "Reset zoom"),
        isFunction && link(scene, { tab: "functions", function: zoom.text }, "Its lines and callers"),
        isFunction && link(scene, { focus: [zoom.text], zoom: [] }, "Only stacks with it"),
    ];
}

function matchStatus(
    { recording }: Scene,
    zoom: Box,
    { matches, isValid }: ReturnType<typeof matchNames>,
): HTMLElement {
    const { facts } = recording;
    const { now, old } = weighMatches(recording, zoom, matches);
    const found = facts.diff
        ? `${amountText(facts, old)} → ${amountText(facts, now)}, ${changeText(facts, old, now)}`
        : `${percentText(now, zoom.now)} of this view (${amountText(facts, now)})`;
    return element(
        "strong",
        { id: "matched", "data-weight": String(now) },
        `${isValid ? "Matched" : "Invalid regex; as text, matched"} ${found}`,
    );
}

export function flamegraphPanel(scene: Scene, width: number): Child[] {
    const { recording, view, go } = scene;
    if (!scene.total) return [note("There are no samples here.")];
    const search = view.search ? matchNames(recording, view.search) : null;
    const { flame, colours, element: picture } = new FlameCanvas(scene, width, search?.matches ?? null);
    const controls = [
        !recording.facts.diff && groupChooser(scene),
        button("Reversed", () => go({ reverse: !view.reverse, zoom: [] }), { "aria-pressed": String(view.reverse) }),
        ...(flame.zoom === flame.root ? [] : zoomActions(scene, flame.zoom)),
        search && matchStatus(scene, flame.zoom, search),
    ];
    return [
        element("div", { class: "controls" }, ...controls, element("span", { class: "legend" }, ...colours.legend)),
        picture,
        flame.isCut && note("The stacks go deeper than this. Zoom to one of the last frames to go on."),
    ];
}
