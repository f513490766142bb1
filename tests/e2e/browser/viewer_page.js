// Reads and works the viewer, for the scripts that test it.
import { urlOf } from "./harness.js";

export async function open(page, name, fragment = "") {
    await page.goto("about:blank");
    await page.goto(`${urlOf(name)}#${fragment}`);
    await page.waitForSelector("nav a");
}

export const fieldsOf = async (page) => new URLSearchParams((await page.evaluate(() => location.hash)).slice(1));
export const textOf = async (page, selector) => (await page.innerText(selector)).replace(/\s+/g, " ");
export const sectionOf = (heading) => `section[aria-label="${heading}"]`;
export const laneOf = (label) => `.lane:has(> .label[title="${label}"]) canvas`;
export const totalOf = async (page) => Number(await page.getAttribute("#total", "data-weight"));

// The point of the element at those shares of its width and height.
export async function pointOn(page, selector, across, down = 0.5) {
    const { x, y, width, height } = await page.locator(selector).boundingBox();
    return [x + across * width, y + down * height];
}

export async function drag(page, selector, from, to) {
    await page.mouse.move(...(await pointOn(page, selector, from)));
    await page.mouse.down();
    await page.mouse.move(...(await pointOn(page, selector, to)), { steps: 3 });
    await page.mouse.up();
}

// Goes to each view in turn, and gives all the rows of the tables under each of its selectors. A cell is its exact
// figure if it has one, and else its text.
export function readTables(page, views) {
    return page.evaluate(async (all) => {
        const tables = {};
        for (const [fragment, selectors] of all) {
            const changed = new Promise((resolve) => addEventListener("hashchange", resolve, { once: true }));
            location.hash = fragment;
            await changed;
            for (let more; (more = document.querySelector(".table > button:not([hidden])"));) more.click();
            const read = ({ dataset }) => Number(dataset.weight ?? dataset.ns ?? NaN);
            for (const [name, selector] of Object.entries(selectors))
                tables[name] = [...document.querySelectorAll(`${selector} tbody tr`)].map((row) =>
                    [...row.cells].map((cell) => (isNaN(read(cell)) ? cell.textContent : read(cell))),
                );
        }
        return tables;
    }, views);
}
