// Adds zoom, search, tooltips and keys to the picture that flamegraph.c draws. The URL's fragment holds the view.
// Names are untrusted: they reach the page only as text nodes.
import { compileSearch, withoutLine } from "../viewer/script/logic/search.ts";
import { bytesText, shorten } from "../viewer/script/logic/words.ts";

const SVG = "http://www.w3.org/2000/svg";
const HTML = "http://www.w3.org/1999/xhtml";
const LABEL_PADDING = 4;
const LABEL_BASELINE = 13;
const MIN_LABEL_CHARACTERS = 3;
const MAX_TOOLTIP_CHARACTERS = 1000;
const POINTER_GAP = 16;
const ROWS_OF_CONTEXT = 4;
const ALL_FRAMES = "Self, in all its frames";

const page = document.documentElement;
const layer = document.getElementById("frames");
const header = document.getElementById("header");
const axis = document.getElementById("axis"); // Only a flamechart has one.
const zoomed = axis ? "the chosen frame" : "this view"; // A flamechart also shows other threads beside it.
const nsPerWeight = Number(layer.dataset.nsPerWeight); // 0 if weights are not time.
const isBytes = layer.dataset.unit === "bytes";
const isDiff = layer.firstElementChild.hasAttribute("data-old-total"); // Its other weights are the new ones.
const headerHeight = Number(document.getElementById("banner").getAttribute("height"));
const pictureHeight = Number(page.getAttribute("height"));

// ---- The frames, depth first. `end` is the index after a frame's last descendant.

function readFrames() {
    const labels = new Map();
    const path = [];
    const list = Array.from(layer.children, (group, index) => {
        const data = (name) => group.getAttribute(`data-${name}`);
        if (!labels.has(data("label"))) {
            const fields = ["name", "kind", "module", "file", "line", "function-self", "old-function-self"];
            labels.set(data("label"), Object.fromEntries(fields.map((field) => [field, data(field)])));
        }
        group.querySelector("svg")?.remove();
        const [title, rect] = group.children;
        const depth = Number(data("depth"));
        const [start, total, self] = ["start", "total", "self"].map((name) => Number(data(name)));
        const label = labels.get(data("label"));
        const y = Number(rect.getAttribute("y"));
        path[depth] = { index, end: index + 1, parent: path[depth - 1], group, title, rect, label, y };
        if (isDiff) {
            const old = { total: Number(data("old-total")), self: Number(data("old-self")) };
            old.name = data("old-name");
            Object.assign(path[depth], { old, mark: data("mark") });
        }
        const width = Number(data("width") ?? total);
        return Object.assign(path[depth], { start, total, self, width, text: null });
    });
    for (const frame of list.slice(1).reverse()) frame.parent.end = Math.max(frame.parent.end, frame.end);
    return list;
}

const frames = readFrames();
const root = frames[0];
const frameOfGroup = new Map(frames.map((frame) => [frame.group, frame]));
const names = [...new Set(frames.map((frame) => frame.label.name))];
const rowHeight = Number(root.rect.getAttribute("height")) + 1;
const view = { zoom: null, search: "" };

// ---- Elements and words

function create(namespace, tag, attributes, ...children) {
    const element = document.createElementNS(namespace, tag);
    for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
    element.append(...children);
    return element;
}

const html = (...rest) => create(HTML, ...rest);
const percent = (part, whole) => `${((100 * part) / whole).toFixed(2)}%`;

function count(weight) {
    const { unit } = layer.dataset;
    const number = weight.toLocaleString("en-US", { maximumSignificantDigits: 15 });
    return `${number} ${weight === 1 && unit === "samples" ? "sample" : unit}`;
}

function amount(weight) {
    if (isBytes) return bytesText(weight);
    if (!nsPerWeight) return count(weight);
    const seconds = (weight * nsPerWeight) / 1e9;
    return seconds >= 1 ? `${seconds.toFixed(2)} s` : `${Number((seconds * 1000).toFixed(2))} ms`;
}

const rounded = (weight) => amount(Number(weight.toFixed(3)));
const sign = (before, after) => (after < before ? "−" : "+");
const growth = (before, after) => (before ? sign(before, after) + percent(Math.abs(after - before), before) : "");
const change = (before, after) => `${rounded(before)} → ${rounded(after)} ${growth(before, after)}`.trim();

function measureCharacter() {
    const ruler = page.appendChild(create(SVG, "text", { id: "ruler" }, "m".repeat(100)));
    const width = ruler.getComputedTextLength() / 100;
    ruler.remove();
    return width;
}

const searchBox = html("input", {
    id: "search",
    type: "search",
    placeholder: "Search by name or regex ( / )",
    "aria-label": "Search frames by name or regular expression",
    spellcheck: "false",
    autocomplete: "off",
});
const resetButton = html("button", { id: "reset", title: "Esc" }, "Reset zoom");
const zoomStatus = html("span", { id: "zoomed" });
const matchStatus = html("span", { id: "matched", role: "status" });
const tooltip = html("div", { id: "tooltip", "aria-live": "polite", class: "hidden" });
const tooltipLayer = create(SVG, "foreignObject", { id: "tooltip-layer", width: "100%" }, tooltip);
const inputRow = html("div", { class: "row inputs" }, resetButton, searchBox);
const statusRow = html("div", { class: "row status" }, zoomStatus, matchStatus);
const controls = { id: "controls", width: "100%", height: headerHeight };
header.append(create(SVG, "foreignObject", controls, inputRow, statusRow), tooltipLayer);

// Hidden until the first drawing, so that measuring the page does not lay every frame out twice.
layer.classList.add("live", "hidden");

// ---- Drawing

function markedName({ mark, label }) {
    if (!mark) return label.name;
    return mark === "renamed" ? `${label.name} [${mark}]` : `[${mark}] ${label.name}`;
}

function place(frame, x, width, characterWidth) {
    frame.rect.setAttribute("x", x);
    frame.rect.setAttribute("width", width - Math.min(1, width / 4));
    const room = Math.floor((width - 2 * LABEL_PADDING) / characterWidth);
    if (room < Math.min(MIN_LABEL_CHARACTERS, frame.label.name.length)) {
        frame.text?.remove();
        frame.text = null;
        return;
    }
    frame.text ??= frame.group.appendChild(create(SVG, "text", { y: frame.y + LABEL_BASELINE }));
    frame.text.setAttribute("x", x + LABEL_PADDING);
    frame.text.textContent = shorten(markedName(frame), room);
}

// Times get as many decimals as it takes to tell them apart.
function drawAxis({ start, width }) {
    const step = width / (axis.children.length - 1);
    const decimals = Math.max(0, Math.min(9, Math.ceil(10 - Math.log10(step))));
    for (const [index, text] of Array.from(axis.children).entries())
        text.textContent = `${((start + index * step) / 1e9).toFixed(decimals)} s`;
}

// A flamechart zooms to a stretch of time, and keeps what every thread did in it.
function drawFrames() {
    page.setAttribute("height", Math.max(pictureHeight, innerHeight));
    tooltipLayer.setAttribute("height", innerHeight);
    const { zoom } = view;
    const characterWidth = measureCharacter();
    const pageWidth = page.getBoundingClientRect().width;
    const left = (pageWidth * Number(layer.dataset.margin)) / 100;
    const width = pageWidth - 2 * left;
    const scale = width / zoom.width;
    for (const frame of frames) {
        const from = Math.max(frame.start, zoom.start) - zoom.start;
        const to = Math.min(frame.start + frame.width - zoom.start, zoom.width);
        const isAncestor = frame.index < zoom.index && zoom.index < frame.end;
        const isInside = axis ? from < to : frame.index >= zoom.index && frame.index < zoom.end;
        frame.group.classList.toggle("hidden", !isInside && !isAncestor);
        frame.group.classList.toggle("ancestor", isAncestor);
        if (isAncestor) place(frame, left, width, characterWidth);
        else if (isInside) place(frame, left + from * scale, Math.max(0, to - from) * scale, characterWidth);
    }
    if (axis) drawAxis(zoom);
    layer.classList.remove("hidden");
    resetButton.classList.toggle("hidden", zoom === root);
    const share = `${amount(zoom.total)}, ${percent(zoom.total, root.total)} of all`;
    zoomStatus.textContent = zoom === root ? "" : `Zoomed to ${isDiff ? change(zoom.old.total, zoom.total) : share}`;
}

// ---- Search

// A match below another is already counted. Frames that were too narrow to draw may hold further matches.
function weighMatches(matches) {
    for (let caller = view.zoom.parent; caller; caller = caller.parent)
        if (matches(caller)) return { weight: view.zoom.total, oldWeight: view.zoom.old?.total, isComplete: true };
    let weight = 0;
    let oldWeight = 0;
    let isComplete = true;
    for (let index = view.zoom.index; index < view.zoom.end;) {
        const frame = frames[index];
        const isMatch = matches(frame);
        if (isMatch && isDiff) oldWeight += frame.old.total;
        if (isMatch) weight += frame.total;
        else if (frame.group.hasAttribute("data-pruned")) isComplete = false;
        index = isMatch ? frame.end : index + 1;
    }
    return { weight, oldWeight, isComplete };
}

function drawMatches() {
    const { isValid, namesAPath, test } = compileSearch(view.search, names);
    const verdicts = new Map([[root.label, false]]);
    const matches = ({ label, old }) => {
        if (!verdicts.has(label)) {
            const texts = [label.name, old?.name, ...(namesAPath ? [label.file, label.module] : [])];
            verdicts.set(label, view.search !== "" && texts.some((text) => text && test(text)));
        }
        return verdicts.get(label);
    };
    for (const frame of frames) frame.group.classList.toggle("match", matches(frame));
    layer.classList.toggle("searching", view.search !== "");

    const { weight, oldWeight, isComplete } = weighMatches(matches);
    const verb = isValid ? "Matched" : "Invalid regex; as text, matched";
    const share = `${percent(weight, view.zoom.total)} of ${view.zoom === root ? "this view" : zoomed} (${amount(weight)})`;
    const found = `${isComplete ? "" : "at least "}${isDiff ? change(oldWeight, weight) : share}`;
    matchStatus.textContent = view.search === "" ? "" : `${verb} ${found}`;
    matchStatus.classList.toggle("invalid", !isValid);
}

// ---- Tooltips

let hovered = null;

function timeRow(name, weight, isOfFrame = true) {
    const cells = [amount(weight), percent(weight, root.total)];
    if (isBytes || (nsPerWeight && layer.dataset.unit !== "ns")) cells.splice(1, 0, count(weight));
    if (isOfFrame && view.zoom !== root && hovered.index >= view.zoom.index && hovered.index < view.zoom.end)
        cells.push(`${percent(weight, view.zoom.total)} of ${axis ? zoomed : "view"}`);
    return html("tr", {}, html("th", {}, name), ...cells.map((cell) => html("td", {}, cell)));
}

function changeRow(name, before, after) {
    const difference = sign(before, after) + rounded(Math.abs(after - before));
    const cells = [rounded(before), rounded(after), difference, growth(before, after)];
    return html("tr", {}, html("th", {}, name), ...cells.map((cell) => html("td", {}, cell)));
}

function describeChange({ label, old, mark, total, self }) {
    const presence = { new: "only the new profile has this stack", gone: "only the old profile has this stack" };
    const remarks = [presence[mark], old.name && `renamed from ${shorten(old.name, MAX_TOOLTIP_CHARACTERS)}`];
    const columns = html("tr", { class: "columns" }, ...["", "Old", "New", "Change"].map((t) => html("th", {}, t)));
    const rows = [changeRow("Total", old.total, total), changeRow("Self", old.self, self)];
    if (label["function-self"] !== null)
        rows.push(changeRow(ALL_FRAMES, Number(label["old-function-self"]), Number(label["function-self"])));
    return [
        html("div", { class: "name" }, shorten(label.name, MAX_TOOLTIP_CHARACTERS)),
        html("div", { class: "kind" }, remarks.filter(Boolean).join(" · ")),
        html("table", {}, columns, ...rows),
    ];
}

function describe(frame) {
    if (isDiff) return describeChange(frame);
    const { name, kind, module, file, line } = frame.label;
    const origin = [frame.group.classList.contains("inlined") && "inlined", frame !== root && kind, module];
    const rows = [timeRow("Total", frame.total), timeRow("Self", frame.self)];
    if (frame.label["function-self"] !== null)
        rows.push(timeRow(ALL_FRAMES, Number(frame.label["function-self"]), false));
    return [
        html("div", { class: "name" }, shorten(name, MAX_TOOLTIP_CHARACTERS)),
        html("div", { class: "place" }, file ? [file, line].filter(Boolean).join(":") : ""),
        html("div", { class: "kind" }, origin.filter(Boolean).join(" · ")),
        html("table", {}, ...rows),
    ];
}

// The hovered frame goes without its <title>, or the browser would show its own tooltip over ours.
function hover(frame) {
    if (frame === hovered) return;
    hovered?.group.prepend(hovered.title);
    hovered = frame;
    tooltip.classList.toggle("hidden", !frame);
    if (!frame) return;
    frame.title.remove();
    tooltip.replaceChildren(...describe(frame));
}

const frameAt = (event) => frameOfGroup.get(event.target.closest("g")) ?? null;

function placeTooltip(x, y) {
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const fitsBelow = y + POINTER_GAP + height <= innerHeight;
    const top = fitsBelow ? y + POINTER_GAP : y - POINTER_GAP - height;
    const left = Math.min(x + POINTER_GAP, page.getBoundingClientRect().width - width - LABEL_PADDING);
    tooltip.style.left = `${Math.max(0, left)}px`;
    tooltip.style.top = `${Math.max(0, top)}px`;
}

function followPointer(event) {
    hover(frameAt(event));
    placeTooltip(event.clientX, event.clientY);
}

// ---- The view and the URL

function pinHeader() {
    header.setAttribute("transform", `translate(0 ${Math.max(0, scrollY)})`);
}

// Scrolls a tall graph so that the frame is in sight, with the rest of the window left for its callees.
function reveal({ y }) {
    if (y < scrollY + headerHeight || y + rowHeight > scrollY + innerHeight) {
        const context = ROWS_OF_CONTEXT * rowHeight;
        scrollTo(0, layer.dataset.root === "top" ? y - headerHeight - context : y + context - innerHeight);
    }
    pinHeader();
}

function show(next) {
    const hasMoved = next.zoom !== view.zoom;
    Object.assign(view, next);
    if (searchBox.value !== view.search) searchBox.value = view.search;
    if (hasMoved) {
        hover(null);
        drawFrames();
        reveal(view.zoom);
        setCursor(view.zoom);
    }
    drawMatches();
}

function childrenOf(frame) {
    const children = [];
    for (let index = frame.index + 1; index < frame.end; index = frames[index].end) children.push(frames[index]);
    return children;
}

// A frame is known by the names that lead to it, so a link outlasts the file and a shift of lines. A flamechart has many
// frames with one path, which a time tells apart.
function findFrame(path, at) {
    let frame = root;
    for (const name of path) {
        const children = childrenOf(frame);
        const same = children.filter((child) => child.label.name === name);
        const alike = same.length
            ? same
            : children.filter((child) => withoutLine(child.label.name) === withoutLine(name));
        const found = alike.find((child) => child.start <= at && at < child.start + child.width) ?? alike[0];
        if (!found) break;
        frame = found;
    }
    return frame;
}

function viewInUrl() {
    const fields = new URLSearchParams(location.hash.slice(1));
    return {
        zoom: findFrame(fields.getAll("zoom"), Number(fields.get("at")) * 1e9),
        search: fields.get("search") ?? "",
    };
}

function urlOf({ zoom, search }) {
    const path = [];
    for (let frame = zoom; frame !== root; frame = frame.parent) path.push(["zoom", frame.label.name]);
    const fields = new URLSearchParams(path.reverse());
    if (axis && zoom !== root) fields.set("at", Math.floor(zoom.start + zoom.width / 2) / 1e9);
    if (search !== "") fields.set("search", search);
    return `#${fields}`;
}

// The keystrokes of one search share an entry in the history.
function go(change) {
    const next = { ...view, ...change };
    if (next.zoom === view.zoom && next.search === view.search) return;
    const isTyping = next.zoom === view.zoom;
    show(next);
    const method = isTyping && history.state?.isTyping ? "replaceState" : "pushState";
    history[method]({ isTyping }, "", urlOf(next));
}

// ---- Keys

let cursor = root;

function setCursor(frame) {
    cursor.group.classList.remove("cursor");
    cursor = frame;
    cursor.group.classList.add("cursor");
}

function describeCursor() {
    reveal(cursor);
    hover(cursor);
    const { left, bottom } = cursor.rect.getBoundingClientRect();
    placeTooltip(left, bottom - POINTER_GAP / 2);
}

function neighbourOf(key) {
    const isShown = (frame) => !frame.group.classList.contains("hidden");
    if (key === "ArrowLeft" || key === "ArrowRight") {
        const row = frames.filter((frame) => frame.y === cursor.y && isShown(frame));
        return row[row.indexOf(cursor) + (key === "ArrowLeft" ? -1 : 1)];
    }
    if (key === (layer.dataset.root === "top" ? "ArrowUp" : "ArrowDown")) return cursor.parent;
    const children = childrenOf(cursor).filter(isShown);
    return children.reduce((widest, child) => (child.width > widest.width ? child : widest), children[0]);
}

function handleFrameKey(event) {
    if (event.altKey || event.ctrlKey || event.metaKey) return;
    if (event.key === "Enter") go({ zoom: cursor });
    else if (event.key.startsWith("Arrow")) setCursor(neighbourOf(event.key) ?? cursor);
    else return;
    event.preventDefault();
    layer.classList.add("keyed");
    describeCursor();
}

function handleKey(event) {
    const isFind = event.key === "f" && (event.ctrlKey || event.metaKey);
    if (isFind || (event.key === "/" && event.target !== searchBox)) {
        event.preventDefault();
        searchBox.focus({ preventScroll: true });
        searchBox.select();
    } else if (event.key === "Escape") {
        event.preventDefault();
        go(view.search === "" ? { zoom: root } : { search: "" });
    }
}

layer.addEventListener("click", (event) => go({ zoom: frameAt(event) ?? view.zoom }));
layer.setAttribute("tabindex", "0");
layer.setAttribute("role", "application");
layer.setAttribute("aria-label", "Frames. The arrow keys move, and Enter zooms.");
layer.addEventListener("keydown", handleFrameKey);
layer.addEventListener("focus", () => layer.matches(":focus-visible") && describeCursor());
layer.addEventListener("blur", () => hover(null));
layer.addEventListener("mousemove", followPointer);
layer.addEventListener("mouseleave", () => hover(null));
resetButton.addEventListener("click", () => go({ zoom: root }));
searchBox.addEventListener("input", () => go({ search: searchBox.value }));
addEventListener("keydown", handleKey);
addEventListener("hashchange", () => show(viewInUrl()));
addEventListener("resize", drawFrames);
addEventListener("scroll", pinHeader);

history.scrollRestoration = "manual";
show(viewInUrl());
