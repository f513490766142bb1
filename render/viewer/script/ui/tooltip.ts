// The one tooltip of the page. It also tells a screen reader what the keys have moved to.
import { element, fill, type Child } from "./dom";

const GAP = 14;

export const tooltip = element("div", { id: "tooltip", role: "status", hidden: "" });

export function showTooltip(x: number, y: number, children: Child[]): void {
    fill(tooltip, children);
    tooltip.hidden = false;
    const { offsetWidth: width, offsetHeight: height } = tooltip;
    const top = y + GAP + height <= innerHeight ? y + GAP : y - GAP - height;
    tooltip.style.left = `${Math.max(0, Math.min(x + GAP, document.documentElement.clientWidth - width - 4))}px`;
    tooltip.style.top = `${Math.max(0, top)}px`;
}

export function hideTooltip(): void {
    tooltip.hidden = true;
}
