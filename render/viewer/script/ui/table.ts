// Tables, and the cells that many of them have.
import { amountText, numberText, percentText } from "../logic/words";
import { button, element, type Child } from "./dom";
import type { Scene } from "./scene";

const USUAL_ROWS = 50;

export type Cell = HTMLTableCellElement;

export const words = (...children: Child[]): Cell => element("td", {}, ...children);
export const figure = (text: string): Cell => element("td", { class: "figure" }, text);

export function heading(text: Child, isFigure = false): Cell {
    return element("th", { scope: "col", class: isFigure && "figure" }, text);
}

/** Its share of all that passes the filters, as a figure and a bar, and its amount. */
export function weightCell({ recording, total }: Scene, weight: number, whole = total): Cell {
    const share = percentText(weight, whole);
    const cell = element(
        "td",
        { class: "figure weight", "data-weight": String(weight) },
        element("span", {}, share),
        " ",
        element("span", { class: "faint" }, amountText(recording.facts, weight)),
    );
    cell.style.setProperty("--share", share);
    return cell;
}

/** Shows the first items, and a button for more. */
export function table<Item>(
    headings: Cell[],
    items: Item[],
    cellsOf: (item: Item) => Cell[],
    limit = USUAL_ROWS,
): HTMLElement {
    const body = element("tbody", {});
    const more = button("", () => {
        const [first] = addRows(4 * Math.max(USUAL_ROWS, body.children.length));
        first.tabIndex = -1;
        first.focus();
    });
    function addRows(count: number): HTMLElement[] {
        const shown = body.children.length;
        const rows = items.slice(shown, shown + count).map((item) => element("tr", {}, ...cellsOf(item)));
        for (const row of rows) body.append(row);
        more.textContent = `Show more (${numberText(items.length - body.children.length)} left)`;
        more.hidden = items.length === body.children.length;
        return rows;
    }
    addRows(limit);
    return element(
        "div",
        { class: "table" },
        element("table", {}, element("thead", {}, element("tr", {}, ...headings)), body),
        more,
    );
}
