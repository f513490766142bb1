// The whole of a long recording. Time runs down each column and then on to the next, so a cell is far briefer than a
// pixel of a lane, and what recurs makes a pattern.
import type { Recording } from "../../data/recording";
import { Bins } from "../../logic/stretches";
import { resizeRange, type Range } from "../../logic/view";
import { amountText, momentText, roundStep, timeText } from "../../logic/words";
import { element, prepareCanvas, styleValue } from "../dom";
import type { Scene } from "../scene";
import { hideTooltip, showTooltip } from "../tooltip";
import { followDrags, type Point } from "./drag";

export const LEAST_MAPPED_NS = 60e9;

const ROWS = 20;
const CELL_HEIGHT = 3;
const LEAST_CELL_WIDTH = 3;

export class Heatmap {
    readonly canvas = element("canvas", { id: "heatmap", role: "img", "aria-label": "Heatmap of the whole recording" });
    readonly caption = element("span", { class: "label" });
    private scene?: Scene;
    private cellNs = 1;
    private cellWidth = 1;
    private width = 0;
    private busy: number[] = [];
    private locked: number[] = [];

    constructor(
        private readonly recording: Recording,
        private readonly looks: Uint8Array,
    ) {
        followDrags(this.canvas, {
            hover: (point, event) => this.describe(this.cellAt(point), event),
            click: (point) => this.choose(this.rangeOf(point, point)),
            drag: (from, to) => this.draw(this.rangeOf(from, to)),
            drop: (from, to) => this.choose(this.rangeOf(from, to)),
            leave: hideTooltip,
        });
    }

    private cellAt({ x, y }: Point): number {
        return Math.min(this.busy.length - 1, Math.floor(x / this.cellWidth) * ROWS + Math.floor(y / CELL_HEIGHT));
    }

    private rangeOf(from: Point, to: Point): Range {
        const cells = [this.cellAt(from), this.cellAt(to)];
        return { from: Math.min(...cells) * this.cellNs, to: (Math.max(...cells) + 1) * this.cellNs };
    }

    private choose(range: Range): void {
        const tab = this.scene?.view.tab ?? "findings";
        const window = resizeRange(range, 3 * (range.to - range.from), this.recording.end);
        this.scene?.go({ range, window, tab: tab === "findings" ? "flamegraph" : tab });
    }

    private describe(cell: number, { clientX, clientY }: PointerEvent): void {
        const { facts } = this.recording;
        const locked = this.locked[cell] > 0 && `; ${amountText(facts, this.locked[cell])} waiting for locks`;
        showTooltip(clientX, clientY, [
            `At ${momentText(cell * this.cellNs)}: ${amountText(facts, this.busy[cell])} awake`,
            locked,
        ]);
    }

    private measure(kept: Uint8Array): void {
        const { recording } = this;
        this.cellNs = roundStep(recording.end / ROWS / Math.floor(this.width / LEAST_CELL_WIDTH));
        const count = Math.ceil(recording.end / this.cellNs);
        this.cellWidth = this.width / Math.ceil(count / ROWS);
        const bins = new Bins({ from: 0, to: count * this.cellNs }, count);
        for (const track of recording.tracks) if (!track.isSuspended) bins.add(recording, track, this.looks, kept);
        this.locked = Array.from({ length: count }, (_, cell) => bins.weightAt(cell, "lock"));
        this.busy = this.locked.map((_, cell) => bins.weightAt(cell, "running") + bins.weightAt(cell, "runnable"));
        this.caption.textContent = `all ${timeText(recording.end)}, in columns of ${timeText(ROWS * this.cellNs)}`;
    }

    private draw(range: Range | null): void {
        const context = prepareCanvas(this.canvas, this.width, ROWS * CELL_HEIGHT);
        for (const [look, amounts] of [
            ["running", this.busy],
            ["lock", this.locked],
        ] as const) {
            const most = amounts.reduce((a, b) => Math.max(a, b), 0);
            context.fillStyle = styleValue(look);
            amounts.forEach((amount, cell) => {
                if (amount <= 0) return;
                const isChosen = !range || (range.from < (cell + 1) * this.cellNs && cell * this.cellNs < range.to);
                context.globalAlpha = (amount / most) * (isChosen ? 1 : 0.3);
                const [left, right] = [0, 1].map((side) =>
                    Math.round((Math.floor(cell / ROWS) + side) * this.cellWidth),
                );
                context.fillRect(left, (cell % ROWS) * CELL_HEIGHT, right - left, CELL_HEIGHT);
            });
        }
    }

    update(scene: Scene, width: number): void {
        const isStale = scene.kept !== this.scene?.kept || width !== this.width;
        [this.scene, this.width] = [scene, width];
        if (isStale) this.measure(scene.kept);
        this.draw(scene.view.range);
    }
}
