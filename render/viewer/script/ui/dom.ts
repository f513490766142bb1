// Makes elements. Names reach the page only through here, as text nodes and attributes' values.

export type Child = Node | string | false | null | undefined;

export function element<Tag extends keyof HTMLElementTagNameMap>(
    tag: Tag,
    attributes: Record<string, string | false>,
    ...children: Child[]
): HTMLElementTagNameMap[Tag] {
    const made = document.createElement(tag);
    for (const [name, value] of Object.entries(attributes)) if (value !== false) made.setAttribute(name, value);
    fill(made, children);
    return made;
}

export function fill(parent: Element, children: Child[]): void {
    const fragment = document.createDocumentFragment();
    for (const child of children) if (child) fragment.append(child);
    parent.replaceChildren(fragment);
}

export function button(
    text: string,
    press: () => void,
    attributes: Record<string, string | false> = {},
): HTMLButtonElement {
    const made = element("button", { type: "button", "data-key": text, ...attributes }, text);
    made.addEventListener("click", press);
    return made;
}

export const note = (...children: Child[]): HTMLElement => element("p", { class: "note" }, ...children);
export const code = (text: string): HTMLElement => element("code", {}, text);

export function section(heading: string, ...children: Child[]): HTMLElement {
    return element("section", { "aria-label": heading }, element("h2", {}, heading), ...children);
}

/** Runs `redraw`, and gives the focus to what has replaced the element that had it, or else to `fallback`. */
export function keepingFocus(redraw: () => void, fallback: HTMLElement): void {
    const focused = document.activeElement;
    redraw();
    if (!(focused instanceof HTMLElement) || focused.isConnected) return;
    const { key } = focused.dataset;
    const heir = [...document.querySelectorAll<HTMLElement>("[data-key]")].find((each) => each.dataset.key === key);
    (heir ?? fallback).focus({ preventScroll: true });
}

/** The value of one of the style's variables, which follow light and dark. */
export function styleValue(name: string): string {
    return getComputedStyle(document.documentElement).getPropertyValue(`--${name}`);
}

/** Clears the canvas to that size in CSS pixels. */
export function prepareCanvas(canvas: HTMLCanvasElement, width: number, height: number): CanvasRenderingContext2D {
    canvas.width = Math.round(width * devicePixelRatio);
    canvas.height = Math.round(height * devicePixelRatio);
    canvas.style.height = `${height}px`;
    const context = canvas.getContext("2d");
    if (!context) throw new Error("The browser gives no canvas to draw on.");
    context.scale(devicePixelRatio, devicePixelRatio);
    context.font = `12px ${styleValue("mono")}`;
    context.textBaseline = "middle";
    return context;
}
