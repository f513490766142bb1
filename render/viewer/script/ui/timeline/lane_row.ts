// One lane on the page: its label, its canvas, and what the pointer and the keys do there.
import { resizeRange, type Range, type View } from "../../logic/view";
import { momentText, timeText } from "../../logic/words";
import { button, element, prepareCanvas } from "../dom";
import type { Scene } from "../scene";
import { hideTooltip, showTooltip } from "../tooltip";
import { followDrags, type Point } from "./drag";
import { xOf, type Frame, type Item, type Lane } from "./lane";
import { zoom } from "./toolbar";

const REACH = 3;

/** The timeline, as its lanes see it. */
export interface Host {
    scene: Scene;
    frame: Frame;
    /** Changes whenever the lanes must be painted again. */
    version: number;
    threadKeys: string[];
    shade: (range: Range | null) => void;
}

/** Makes a drag on the element choose a range. */
export function dragRanges(
    target: HTMLElement,
    host: Host,
    others: { hover?: (point: Point, event: PointerEvent) => void; click: (point: Point) => void },
): void {
    const rangeOf = (from: Point, to: Point): Range => ({
        from: timeAt(host.frame, Math.min(from.x, to.x)),
        to: timeAt(host.frame, Math.max(from.x, to.x)),
    });
    followDrags(target, {
        hover: others.hover ?? hideTooltip,
        click: others.click,
        drag(from, to, event) {
            const range = rangeOf(from, to);
            host.shade(range);
            showTooltip(event.clientX, event.clientY, [
                `${timeText(range.to - range.from)}, from ${momentText(range.from)}`,
            ]);
        },
        drop(from, to) {
            const { tab } = host.scene.view;
            const hasFlame = host.scene.recording.rows.count > 0;
            const follows: View["tab"] = tab !== "findings" && tab !== "details" ? tab : hasFlame ? "flamegraph" : tab;
            host.scene.go({ range: rangeOf(from, to), tab: follows });
        },
        leave() {
            hideTooltip();
            host.shade(host.scene.view.range);
        },
    });
}

function timeAt(frame: Frame, x: number): number {
    return frame.from + (x * (frame.to - frame.from)) / frame.width;
}

export class LaneRow {
    readonly element: HTMLElement;
    private readonly label: HTMLElement;
    private readonly canvas: HTMLCanvasElement;
    private version = -1;
    private cursor: Range | null = null;

    constructor(
        readonly lane: Lane,
        private readonly host: Host,
    ) {
        const attributes = { class: "label", title: lane.label };
        this.label =
            lane.kind === "thread"
                ? button(lane.label, () => this.toggleThread(), attributes)
                : element("span", attributes, lane.label);
        const help = `${lane.label}. The left and right arrows move, and + and - zoom.`;
        this.canvas = element("canvas", {
            tabindex: "0",
            role: "application",
            "aria-label": help,
            "data-key": `lane ${lane.label}`,
            width: "1",
            height: "1",
        });
        this.canvas.style.height = `${lane.height}px`;
        this.element = element("div", { class: `lane ${lane.kind}` }, this.label, this.canvas);
        dragRanges(this.canvas, host, {
            hover: (point, event) => {
                const item = this.itemAt(point);
                if (item) showTooltip(event.clientX, event.clientY, item.words);
                else hideTooltip();
            },
            click: (point) => this.choose(this.itemAt(point)),
        });
        this.canvas.addEventListener("keydown", (event) => this.handleKey(event));
        this.canvas.addEventListener("blur", hideTooltip);
    }

    private toggleThread(): void {
        const { view, go } = this.host.scene;
        const key = this.host.threadKeys[this.lane.thread ?? 0];
        go({
            threads: view.threads.includes(key)
                ? view.threads.filter((other) => other !== key)
                : [...view.threads, key],
        });
    }

    private itemAt({ x, y }: Point): Item | null {
        const { frame } = this.host;
        return this.lane.itemAt(timeAt(frame, x), y, timeAt(frame, REACH) - frame.from);
    }

    private choose(item: Item | null, change: Partial<View> = {}, replaces = false): void {
        if (!item) return;
        this.cursor = item;
        this.host.scene.go(item.pick ? { ...change, tab: "details", pick: item.pick() } : change, replaces);
    }

    private step(direction: 1 | -1): void {
        const { frame, scene } = this.host;
        const isInSight = (range: Range): boolean => range.to >= frame.from && range.from <= frame.to;
        const edge = direction > 0 ? frame.from || -Infinity : frame.to;
        const cursor = this.cursor && isInSight(this.cursor) ? this.cursor : null;
        const item = this.lane.step(cursor ?? { from: edge, to: edge }, direction);
        if (!item) return;
        const window = isInSight(item)
            ? scene.view.window
            : resizeRange(item, frame.to - frame.from, scene.recording.end);
        this.choose(item, { window }, !!cursor);
        const { left, bottom } = this.canvas.getBoundingClientRect();
        showTooltip(left + Math.max(0, xOf(this.host.frame, item.from)), bottom, item.words);
    }

    private handleKey(event: KeyboardEvent): void {
        if (event.altKey || event.ctrlKey || event.metaKey) return;
        const { key } = event;
        const neighbour = key === "ArrowUp" ? this.element.previousElementSibling : this.element.nextElementSibling;
        if (key === "ArrowLeft" || key === "ArrowRight") this.step(key === "ArrowLeft" ? -1 : 1);
        else if (key === "ArrowUp" || key === "ArrowDown") neighbour?.querySelector("canvas")?.focus();
        else if (["+", "=", "-"].includes(key)) zoom(this.host.scene, key === "-" ? -1 : 1, this.cursor ?? undefined);
        else return;
        event.preventDefault();
    }

    paint(): void {
        const { frame, scene, version } = this.host;
        if (this.version !== version)
            this.lane.paint(prepareCanvas(this.canvas, frame.width, this.lane.height), frame, scene.kept);
        this.version = version;
    }

    /** `isChosen` is null while no thread is. */
    markChosen(isChosen: boolean | null): void {
        this.element.classList.toggle("left-out", isChosen === false);
        if (this.lane.kind === "thread") this.label.setAttribute("aria-pressed", String(!!isChosen));
    }
}
