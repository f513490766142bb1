// Draws a flamegraph with its root at the top, and follows the pointer and the keys on it.
import { layOutFlame, NO_NAME, pathOf, type Box, type Flame } from "../../logic/flame";
import { functionTotals, sideTotals, type Totals } from "../../logic/functions";
import { amountText, changeText, percentText, shorten } from "../../logic/words";
import { element, prepareCanvas, type Child } from "../dom";
import type { Scene } from "../scene";
import { hideTooltip, showTooltip } from "../tooltip";
import { chooseColours, type Colours } from "./flame_colours";

const ROW_HEIGHT = 19;
const PADDING = 4;
const LEAST_WIDTH = 0.5;
const INK = "#1c2128";
const MATCH = "#c08cf5";
const VEIL = "#ffffff99";
const MAX_TOOLTIP_CHARACTERS = 1000;

export class FlameCanvas {
    readonly flame: Flame;
    readonly colours: Colours;
    readonly element: HTMLElement;
    private readonly canvas = element("canvas", {
        id: "flame",
        tabindex: "0",
        role: "application",
        "data-key": "flame",
        "aria-label": "Flamegraph. The arrow keys move, Enter zooms, and T shows the function in the table.",
    });
    private readonly outline = element("div", { class: "outline", hidden: "" });
    private readonly rowOf = new Map<Box, number>();
    private cursor: Box;
    private totals?: { now: Totals; old?: Totals };

    constructor(
        private readonly scene: Scene,
        private readonly width: number,
        private readonly matches: Uint8Array | null,
    ) {
        this.flame = layOutFlame(scene.recording, scene.weights, scene.view, LEAST_WIDTH / width);
        this.colours = chooseColours(scene.recording, this.flame, scene.view.reverse);
        this.cursor = this.flame.zoom;
        this.element = element("div", { class: "flame" }, this.canvas, this.outline);
        this.draw();
        this.listen();
    }

    /** The zoomed frame and its callers fill the width. */
    private place(box: Box): { x: number; width: number } {
        const { zoom } = this.flame;
        const scale = this.width / zoom.width;
        return box.depth <= zoom.depth
            ? { x: 0, width: this.width }
            : { x: (box.start - zoom.start) * scale, width: box.width * scale };
    }

    private draw(): void {
        const { rows, zoom } = this.flame;
        const context = prepareCanvas(this.canvas, this.width, rows.length * ROW_HEIGHT);
        const characterWidth = context.measureText("m").width;
        rows.forEach((row, index) => {
            for (const box of row) {
                this.rowOf.set(box, index);
                const { x, width } = this.place(box);
                const isMatch = this.matches?.[box.name];
                const isFaint = !isMatch && (!!this.matches || box.depth < zoom.depth);
                for (const colour of [isMatch ? MATCH : this.colours.of(box), ...(isFaint ? [VEIL] : [])]) {
                    context.fillStyle = colour;
                    context.fillRect(x, index * ROW_HEIGHT, width - Math.min(1, width / 4), ROW_HEIGHT - 1);
                }
                const room = Math.floor((width - 2 * PADDING) / characterWidth);
                if (room < Math.min(3, box.text.length)) continue;
                context.fillStyle = INK;
                context.fillText(shorten(box.text, room), x + PADDING, (index + 0.5) * ROW_HEIGHT);
            }
        });
    }

    private describe(box: Box): Child[] {
        const { recording, weights } = this.scene;
        const { facts, names, texts } = recording;
        const { now, old } = (this.totals ??= facts.diff
            ? sideTotals(recording, weights)
            : { now: functionTotals(recording, weights) });
        const row = (title: string, weight: number, oldWeight = 0): HTMLElement => {
            const cells = facts.diff
                ? [
                      `${amountText(facts, oldWeight)} → ${amountText(facts, weight)}`,
                      changeText(facts, oldWeight, weight),
                  ]
                : [amountText(facts, weight), percentText(weight, this.flame.root.now)];
            return element("tr", {}, element("th", {}, title), ...cells.map((cell) => element("td", {}, cell)));
        };
        const isFunction = !!(now.total[box.name] || old?.total[box.name]);
        const origin = box.name === NO_NAME ? [] : [names.file, names.module].map((column) => texts[column[box.name]]);
        return [
            element("div", { class: "name" }, shorten(box.text, MAX_TOOLTIP_CHARACTERS)),
            element("div", { class: "faint" }, origin.filter(Boolean).join(" · ")),
            element(
                "table",
                {},
                row("Total", box.now, box.old),
                isFunction && row("Self", box.nowSelf, box.oldSelf),
                isFunction && row("Self, in all its frames", now.self[box.name], old?.self[box.name]),
            ),
        ];
    }

    private mark(box: Box | undefined): void {
        this.outline.hidden = !box;
        if (!box) return hideTooltip();
        const { x, width } = this.place(box);
        const top = (this.rowOf.get(box) ?? 0) * ROW_HEIGHT;
        Object.assign(this.outline.style, {
            left: `${x}px`,
            top: `${top}px`,
            width: `${width}px`,
            height: `${ROW_HEIGHT - 1}px`,
        });
    }

    private moveCursor(box: Box): void {
        this.mark((this.cursor = box));
        this.outline.scrollIntoView({ block: "nearest" });
        const { left, bottom } = this.outline.getBoundingClientRect();
        showTooltip(left, bottom, this.describe(box));
    }

    private boxAt({ offsetX, offsetY }: MouseEvent): Box | undefined {
        return this.flame.rows.at(Math.max(0, Math.floor(offsetY / ROW_HEIGHT)))?.find((box) => {
            const { x, width } = this.place(box);
            return x <= offsetX && offsetX < x + width;
        });
    }

    private neighbour(key: string): Box | null | undefined {
        const { cursor } = this;
        if (key === "ArrowUp") return cursor.parent;
        const children = cursor.children.filter((child) => this.rowOf.has(child));
        if (key === "ArrowDown") return children.sort((a, b) => b.width - a.width).at(0);
        const row = this.flame.rows[this.rowOf.get(cursor) ?? 0];
        return row[row.indexOf(cursor) + (key === "ArrowLeft" ? -1 : 1)];
    }

    private handleKey(event: KeyboardEvent): void {
        if (event.altKey || event.ctrlKey || event.metaKey) return;
        const next = event.key.startsWith("Arrow") ? this.neighbour(event.key) : null;
        if (event.key === "Enter") this.scene.go({ zoom: pathOf(this.cursor) });
        else if (event.key === "t" && this.cursor.name !== NO_NAME)
            this.scene.go({ tab: "functions", function: this.cursor.text });
        else if (event.key.startsWith("Arrow")) this.moveCursor(next && this.rowOf.has(next) ? next : this.cursor);
        else return;
        event.preventDefault();
    }

    private listen(): void {
        const { canvas } = this;
        canvas.addEventListener("mousemove", (event) => {
            const box = this.boxAt(event);
            this.mark(box);
            if (box) showTooltip(event.clientX, event.clientY, this.describe(box));
        });
        canvas.addEventListener("click", (event) => {
            const box = this.boxAt(event);
            if (box) this.scene.go({ zoom: pathOf(box) });
        });
        canvas.addEventListener("keydown", (event) => this.handleKey(event));
        for (const type of ["mouseleave", "blur"]) canvas.addEventListener(type, () => this.mark(undefined));
    }
}
