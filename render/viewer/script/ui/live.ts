// The page of `watch --listen`: its state, its buttons, and a fresh window every few seconds.
import { readRecording } from "../data/recording";
import { button, element } from "./dom";
import type { Page } from "./page";

const STATUS_PERIOD_MS = 1000;

/** perfspy renders each window on the machine that it watches, so that may take only this share of the time. */
const MOST_BUSY_SHARE = 0.02;
const LEAST_REFRESH_MS = 3000;

const DOWNLOADS = {
    html: ".html",
    flamegraph: ".svg",
    perfspy: ".perfspy",
    perfetto: ".pftrace",
    chrometrace: ".trace.json",
    speedscope: ".json",
    pprof: ".pb.gz",
    folded: ".folded",
};

interface Status {
    state: "waiting" | "sampling" | "stopped" | "ended";
    samples: number;
}

/** A browser repeats a password by itself, but not a token in the URL; and fetch() refuses a URL with a password. */
function urlOf(path: string, format?: string): string {
    const url = new URL(path + location.search, location.origin + location.pathname);
    if (format) url.searchParams.set("format", format);
    return url.href;
}

/** Rejects with a TypeError if there is no answer at all. */
async function ask(url: string, method = "GET"): Promise<Response> {
    const response = await fetch(url, { method });
    if (!response.ok) throw new Error(await response.text());
    return response;
}

export class Live {
    private readonly state = element("strong", { id: "state", role: "status" });
    private readonly remark = element("span", { id: "remark", class: "faint" });
    private readonly problem = element("span", { id: "problem", class: "warning", role: "alert" });
    private readonly start = button("Start", () => this.attempt(() => this.askStatus("start", "POST")), {
        id: "start",
    });
    private readonly stop = button("Stop", () => this.attempt(() => this.askStatus("stop", "POST")), { id: "stop" });
    private readonly refresh = button("Refresh", () => this.attempt(() => this.fetchWindow()), { id: "refresh" });
    private readonly downloads = element("span", { class: "actions" }, "Download");
    private status?: Status;
    private shownSamples = -1;
    private nextRefresh = performance.now() + LEAST_REFRESH_MS;

    constructor(private readonly page: Page) {
        for (const [format, ending] of Object.entries(DOWNLOADS))
            this.downloads.append(
                element("a", { href: urlOf("profile", format), download: `profile${ending}` }, format),
            );
        const parts = [this.state, this.start, this.stop, this.refresh, this.remark, this.problem, this.downloads];
        document.body.prepend(element("div", { id: "live", class: "controls" }, ...parts));
        void this.poll();
    }

    /** Times count from the window's start, so whatever is chosen by time would shift in a newer one. */
    private isHeldStill(): boolean {
        const { range, window, tab } = this.page.view;
        return !!range || !!window || tab === "details";
    }

    private showState(state: Status["state"], words: string): void {
        this.state.textContent = words;
        this.start.hidden = state !== "stopped";
        this.stop.hidden = state !== "sampling" && state !== "waiting";
        this.refresh.hidden = this.downloads.hidden = state === "ended";
        const stillness = this.isHeldStill() ? "This window stays while a time is chosen." : "";
        this.remark.textContent = state === "ended" ? "This is the last window that was fetched." : stillness;
    }

    private async askStatus(path: string, method?: string): Promise<void> {
        const status = (this.status = (await (await ask(urlOf(path), method)).json()) as Status);
        this.showState(status.state, status.state === "ended" ? "The run has ended." : status.state);
    }

    private async fetchWindow(): Promise<void> {
        const [began, samples] = [performance.now(), this.status?.samples ?? -1];
        const markup = await (await ask(urlOf("profile", "html"))).text();
        this.nextRefresh = began + Math.max(LEAST_REFRESH_MS, (performance.now() - began) / MOST_BUSY_SHARE);
        const data = new DOMParser().parseFromString(markup, "text/html").getElementById("data");
        this.page.show(await readRecording(data?.textContent ?? ""));
        this.shownSamples = samples;
    }

    private async report(work: () => Promise<void>): Promise<void> {
        try {
            await work();
            this.problem.textContent = "";
        } catch (error) {
            if (error instanceof TypeError) this.showState("ended", "The run has ended, or perfspy cannot be reached.");
            else this.problem.textContent = error instanceof Error ? error.message : String(error);
        }
    }

    private attempt(work: () => Promise<void>): void {
        void this.report(work);
    }

    private async update(): Promise<void> {
        await this.askStatus("status");
        const isInUse = document.querySelector("canvas:active, main details[open], input:focus, select:focus");
        const isDue = performance.now() >= this.nextRefresh && this.status?.samples !== this.shownSamples;
        if (isDue && !isInUse && !this.isHeldStill()) await this.fetchWindow();
    }

    private async poll(): Promise<void> {
        for (;;) {
            if (!document.hidden) await this.report(() => this.update());
            await new Promise((resolve) => setTimeout(resolve, STATUS_PERIOD_MS));
        }
    }
}
