// How numbers and long names are spelled.
import type { Facts } from "../data/recording";

export function shorten(name: string, room: number): string {
    if (name.length <= room) return name;
    return `${name.slice(0, room - 1).replace(/[\ud800-\udbff]$/, "")}…`;
}

const threeDigits = (value: number): string => String(Number(value.toPrecision(3)));
const numberFormat = new Intl.NumberFormat("en-US", { maximumFractionDigits: 3 });

export function numberText(value: number): string {
    return numberFormat.format(value);
}

export function bytesText(bytes: number): string {
    const units = ["B", "kB", "MB", "GB", "TB", "PB", "EB"];
    let unit = 0;
    while (Math.abs(bytes) / 1000 ** unit >= 999.5 && unit + 1 < units.length) unit++;
    return `${threeDigits(bytes / 1000 ** unit)} ${units[unit]}`;
}

export function timeText(ns: number): string {
    if (ns >= 99.95e9) return `${numberText(Math.round(ns / 1e9))} s`;
    if (ns >= 999.5e6) return `${threeDigits(ns / 1e9)} s`;
    if (ns >= 999.5e3 || ns === 0) return `${threeDigits(ns / 1e6)} ms`;
    return ns >= 999.5 ? `${threeDigits(ns / 1e3)} µs` : `${threeDigits(ns)} ns`;
}

/** Exact, with no unit and no exponent. */
export function secondsText(ns: number): string {
    return (ns / 1e9).toFixed(9).replace(/\.?0+$/, "");
}

/** A moment of the recording, to the millisecond. */
export function momentText(ns: number): string {
    return `${(ns / 1e9).toFixed(3)} s`;
}

export function amountText(facts: Facts, weight: number): string {
    if (facts.nsPerWeight) return timeText(weight * facts.nsPerWeight);
    return facts.unit === "bytes" ? bytesText(weight) : `${numberText(weight)} ${facts.unit}`;
}

export function percentText(part: number, whole: number): string {
    return `${(whole > 0 ? (100 * part) / whole : 0).toFixed(1)}%`;
}

/** Such as "+20 ms (+10.0%)". */
export function changeText(facts: Facts, old: number, now: number): string {
    const size = Math.abs(now - old);
    if (size <= 1e-9 * Math.max(old, now)) return "none";
    const sign = now < old ? "−" : "+";
    const share = !old ? "new" : !now ? "gone" : sign + percentText(size, old);
    return `${sign}${amountText(facts, size)} (${share})`;
}

export function countText(count: number, noun: string): string {
    return `${numberText(count)} ${noun}${count === 1 ? "" : "s"}`;
}

/** The least of 1, 2 or 5 times a power of ten that is at least `least`. */
export function roundStep(least: number): number {
    const power = 10 ** Math.floor(Math.log10(least));
    return power * ([1, 2, 5].find((factor) => factor * power >= least) ?? 10);
}
