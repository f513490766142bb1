// Adds up waits by their chains, which waits.c has followed.
import type { Recording } from "../data/recording";
import type { Weights } from "./weigh";

/** Rows that are alike in some way. */
export interface Share {
    /** The heaviest, which stands for them. */
    row: number;
    weight: number;
    threads: Set<number>;
}

export function linksOf({ links }: Recording, first: number): number[] {
    const chain = [];
    for (let link = first; link; link = links.next[link]) chain.push(link);
    return chain;
}

/** The greatest first. */
export function shareOut({ rows }: Recording, weights: Weights, keyOf: (row: number) => string | number): Share[] {
    const shares = new Map<string | number, Share>();
    for (let row = 0; row < weights.length; row++) {
        if (!weights[row]) continue;
        const key = keyOf(row);
        const share = shares.get(key) ?? { row, weight: 0, threads: new Set() };
        shares.set(key, share);
        share.weight += weights[row];
        share.threads.add(rows.thread[row]);
        if (weights[row] > weights[share.row]) share.row = row;
    }
    return [...shares.values()].sort((a, b) => b.weight - a.weight);
}

/** Waits are alike if the same code waits for the same thing, and the same code holds it up, in whichever threads. */
export function findCauses(recording: Recording, weights: Weights): Share[] {
    const { rows, links } = recording;
    const keys = new Map<number, string>();
    const keyOfChain = (first: number): string => {
        const key =
            keys.get(first) ??
            linksOf(recording, first)
                .map((link) => `${links.object[link]}:${links.activity[link]}:${links.callers[link]}`)
                .join();
        keys.set(first, key);
        return key;
    };
    return shareOut(
        recording,
        weights,
        (row) => `${rows.place[row]} ${rows.reason[row]} ${keyOfChain(rows.link[row])}`,
    );
}

/** Whether the row waits for a lock or the like, and that thread is somewhere in its chain. */
export function isHeldUpBy(recording: Recording, row: number, thread: number): boolean {
    const { rows, reasons, links } = recording;
    return (
        reasons.isLockLike[rows.reason[row]] > 0 &&
        linksOf(recording, rows.link[row]).some((link) => links.thread[link] === thread + 1)
    );
}
