// The page: it keeps the view in the URL, weighs what the view's filters pass, and draws each part.
import type { Recording } from "../data/recording";
import { NO_FILTER, readView, TABS, writeView, type View } from "../logic/view";
import { keepRows, sum, weigh, type Weights } from "../logic/weigh";
import { element, fill, keepingFocus, type Child } from "./dom";
import { filterBar } from "./filter_bar";
import { header } from "./header";
import { detailsPanel } from "./panels/details";
import { holdsPanel, spansPanel } from "./panels/events";
import { findingsPanel } from "./panels/findings";
import { flamegraphPanel } from "./panels/flamegraph";
import { functionsPanel } from "./panels/functions";
import { threadsPanel } from "./panels/threads";
import { waitsPanel } from "./panels/waits";
import { link, type Scene } from "./scene";
import { Timeline } from "./timeline/timeline";
import { hideTooltip, tooltip } from "./tooltip";

interface Panel {
    title: string;
    isOffered: (scene: Scene) => boolean;
    draw: (scene: Scene, width: number) => Child[];
    isSearched?: boolean;
}

const hasSamples = ({ recording }: Scene): boolean => recording.rows.count > 0;

const PANELS: Record<View["tab"], Panel> = {
    findings: { title: "Findings", isOffered: () => true, draw: findingsPanel },
    flamegraph: { title: "Flamegraph", isOffered: hasSamples, draw: flamegraphPanel, isSearched: true },
    functions: { title: "Functions", isOffered: hasSamples, draw: functionsPanel, isSearched: true },
    threads: {
        title: "Threads",
        isOffered: (scene) => hasSamples(scene) && scene.recording.threads.tid.some(Boolean),
        draw: threadsPanel,
    },
    waits: {
        title: "Waits",
        isOffered: (scene) => hasSamples(scene) && scene.recording.facts.hasWaiting,
        draw: waitsPanel,
    },
    holds: { title: "Holds", isOffered: ({ recording }) => recording.facts.watchesLocks, draw: holdsPanel },
    spans: { title: "Spans", isOffered: ({ recording }) => recording.spans.count > 0, draw: spansPanel },
    details: { title: "Details", isOffered: ({ view }) => !!view.pick, draw: detailsPanel },
};

/** Keeps the last result for as long as its inputs stay the same. */
class Memo<Value> {
    private last?: { recording: Recording; key: string; value: Value };

    get(recording: Recording, inputs: unknown[], make: () => Value): Value {
        const key = JSON.stringify(inputs);
        if (this.last?.recording !== recording || this.last.key !== key) this.last = { recording, key, value: make() };
        return this.last.value;
    }
}

export class Page {
    view: View;
    private timeline?: Timeline;
    private fragment = "";
    private readonly kept = new Memo<Uint8Array>();
    private readonly weights = new Memo<Weights>();
    private readonly header = element("header", {});
    private readonly timelineSlot = element("div", {});
    private readonly tabs = element("nav", { "aria-label": "Views" });
    private readonly filters = element("div", { id: "filters" });
    private readonly panel = element("main", { tabindex: "-1" });
    private readonly search = element("input", {
        id: "search",
        type: "search",
        placeholder: "Search by name or regex ( / )",
        "aria-label": "Search functions by name or regular expression",
        spellcheck: "false",
        autocomplete: "off",
    });

    constructor(private recording: Recording) {
        this.view = readView(location.hash, recording.facts);
        const bar = element("div", { id: "bar" }, this.tabs, this.filters, this.search);
        document.body.append(this.header, this.timelineSlot, bar, this.panel, tooltip);
        this.search.addEventListener("input", () => this.go({ search: this.search.value }, this.view.search !== ""));
        addEventListener("hashchange", () => location.hash !== this.fragment && this.draw());
        addEventListener("resize", () => this.draw());
        addEventListener("keydown", (event) => this.handleKey(event));
        matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => this.draw());
        this.draw();
    }

    show(recording: Recording): void {
        this.recording = recording;
        this.draw();
    }

    /** history.pushState() refuses a page whose address has a password. */
    private go(change: Partial<View>, replaces = false): void {
        const fragment = writeView({ ...this.view, ...change }, this.recording.facts);
        const snapped = writeView(readView(fragment, this.recording.facts), this.recording.facts);
        if (replaces) location.replace(snapped);
        else location.assign(snapped);
        this.draw();
    }

    private handleKey(event: KeyboardEvent): void {
        const { view } = this;
        if (event.key === "/" && !(event.target instanceof HTMLInputElement)) {
            if (!PANELS[view.tab].isSearched) this.go({ tab: "flamegraph" });
            this.search.select();
            this.search.focus();
        } else if (event.key === "Escape") {
            const isZoomed = view.tab === "flamegraph" && view.zoom.length > 0;
            this.go(view.search ? { search: "" } : isZoomed ? { zoom: [] } : { ...NO_FILTER, window: null });
        } else return;
        event.preventDefault();
    }

    private makeScene(): Scene {
        const { recording, view } = this;
        const ofRows = [view.focus, view.ignore, view.reason];
        const kept = this.kept.get(recording, ofRows, () => keepRows(recording, view));
        const weights = this.weights.get(recording, [...ofRows, view.range, view.threads], () =>
            weigh(recording, view, kept),
        );
        return {
            recording,
            view,
            kept,
            weights,
            total: sum(weights),
            go: (change, replaces) => this.go(change, replaces),
        };
    }

    private drawTabs(scene: Scene): void {
        const tabs = TABS.filter((tab) => tab === scene.view.tab || PANELS[tab].isOffered(scene)).map((tab) => {
            const anchor = link(scene, { tab }, PANELS[tab].title);
            if (tab === scene.view.tab) anchor.setAttribute("aria-current", "page");
            return anchor;
        });
        fill(this.tabs, tabs);
    }

    private drawTimeline(scene: Scene): void {
        if (this.timeline?.scene.recording !== scene.recording) {
            const scrollTop = this.timelineSlot.querySelector(".scroller")?.scrollTop ?? 0;
            this.timeline = new Timeline(scene);
            fill(this.timelineSlot, [this.timeline.element]);
            this.timelineSlot.querySelector(".scroller")?.scrollTo(0, scrollTop);
        }
        this.timeline.update(scene);
    }

    private draw(): void {
        const before = this.view;
        this.fragment = location.hash;
        this.view = readView(location.hash, this.recording.facts);
        const scene = this.makeScene();
        const { view } = scene;
        const panel = PANELS[view.tab];
        hideTooltip();
        if (this.search.value !== view.search) this.search.value = view.search;
        this.search.hidden = !panel.isSearched;
        keepingFocus(() => {
            fill(this.header, header(scene.recording.facts));
            this.drawTimeline(scene);
            this.drawTabs(scene);
            fill(this.filters, filterBar(scene));
            const { paddingLeft, paddingRight } = getComputedStyle(this.panel);
            fill(
                this.panel,
                panel.draw(
                    scene,
                    Math.max(1, this.panel.clientWidth - parseFloat(paddingLeft) - parseFloat(paddingRight)),
                ),
            );
        }, this.panel);
        if (view.tab !== before.tab || view.function !== before.function) this.panel.scrollTo(0, 0);
    }
}
