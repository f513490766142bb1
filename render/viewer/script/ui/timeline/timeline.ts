// The timeline. It lasts as long as its recording, and paints a lane only when that is in sight and out of date.
import { findPicked } from "../../logic/picks";
import { looksOfRows } from "../../logic/stretches";
import type { Range } from "../../logic/view";
import { keepThreads, threadKeys } from "../../logic/weigh";
import { countText } from "../../logic/words";
import { button, element, fill, styleValue } from "../dom";
import type { Scene } from "../scene";
import { Heatmap, LEAST_MAPPED_NS } from "./heatmap";
import { xOf, type Frame, type Lane } from "./lane";
import { dragRanges, LaneRow, type Host } from "./lane_row";
import { listLanes } from "./lanes";
import { axisMarks, toolbar, windowOf } from "./toolbar";

const LANES_AT_A_TIME = 200;

export class Timeline implements Host {
    readonly element: HTMLElement;
    readonly threadKeys: string[];
    frame: Frame = { from: 0, to: 1, width: 1 };
    version = 0;
    private readonly lanes: Lane[];
    private readonly rows: LaneRow[] = [];
    private readonly heatmap: Heatmap | null;
    private readonly toolbar = element("div", { class: "controls" });
    private readonly axis = element("div", { id: "axis" });
    private readonly list = element("div", { class: "lanes" });
    private readonly more = button("", () => this.addRows());
    private readonly rangeMark = element("div", { id: "range", hidden: "" });
    private readonly pickMark = element("div", { id: "pick", hidden: "" });
    private readonly scroller: HTMLElement;
    private ink = "";

    constructor(public scene: Scene) {
        const { recording } = scene;
        const looks = looksOfRows(recording);
        this.lanes = listLanes(recording, looks);
        this.threadKeys = threadKeys(recording);
        const isLong = recording.facts.hasTimeline && recording.rows.count > 0 && recording.end >= LEAST_MAPPED_NS;
        this.heatmap = isLong ? new Heatmap(recording, looks) : null;
        const ruler = element("div", { class: "lane ruler" }, element("span", { class: "label" }), this.axis);
        const marks = element("div", { class: "marks" }, this.rangeMark, this.pickMark);
        this.scroller = element(
            "div",
            { class: "scroller" },
            element("div", { class: "sheet" }, ruler, this.list, this.more, marks),
        );
        const map = this.heatmap && element("div", { class: "lane map" }, this.heatmap.caption, this.heatmap.canvas);
        this.element = element(
            "section",
            { id: "timeline", "aria-label": "Timeline", hidden: !this.lanes.length && "" },
            this.toolbar,
            map,
            this.scroller,
        );
        dragRanges(this.axis, this, { click: () => this.scene.go({ range: null }) });
        this.scroller.addEventListener("scroll", () => this.paintInSight());
        this.addRows();
    }

    private addRows(): void {
        for (const lane of this.lanes.slice(this.rows.length, this.rows.length + LANES_AT_A_TIME)) {
            const row = new LaneRow(lane, this);
            this.rows.push(row);
            this.list.append(row.element);
        }
        this.more.textContent = `Show more (${countText(this.lanes.length - this.rows.length, "lane")} left)`;
        this.more.hidden = this.rows.length === this.lanes.length;
        this.paintInSight();
    }

    private paintInSight(): void {
        if (!this.element.isConnected) return;
        const { scrollTop } = this.scroller;
        const isInSight = ({ element: { offsetTop, offsetHeight } }: LaneRow): boolean =>
            offsetTop + offsetHeight > scrollTop && offsetTop < scrollTop + innerHeight;
        for (const row of this.rows.filter(isInSight)) row.paint();
    }

    private place(mark: HTMLElement, range: Range | null): void {
        const { frame } = this;
        mark.hidden = !range || range.to < frame.from || range.from > frame.to;
        if (!range) return;
        const left = Math.max(0, xOf(frame, range.from));
        mark.style.left = `${left}px`;
        mark.style.width = `${Math.min(frame.width, xOf(frame, range.to)) - left}px`;
    }

    shade(range: Range | null): void {
        this.place(this.rangeMark, range);
    }

    update(scene: Scene): void {
        if (!this.lanes.length) return;
        const { recording, view } = scene;
        const frame = { ...windowOf(scene), width: Math.max(1, this.axis.clientWidth) };
        const ink = styleValue("ink");
        if (JSON.stringify(frame) !== JSON.stringify(this.frame) || scene.kept !== this.scene.kept || ink !== this.ink)
            this.version++;
        [this.scene, this.frame, this.ink] = [scene, frame, ink];
        this.paintInSight();
        this.heatmap?.update(scene, frame.width);
        fill(this.toolbar, toolbar(scene));
        fill(this.axis, axisMarks(frame));
        this.shade(view.range);
        this.place(this.pickMark, view.tab === "details" ? findPicked(recording, view.pick) : null);
        const isChosen = keepThreads(recording, view.threads);
        for (const row of this.rows)
            row.markChosen(view.threads.length && row.lane.thread !== null ? isChosen[row.lane.thread] : null);
    }
}
