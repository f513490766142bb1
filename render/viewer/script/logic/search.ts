// What a search box means, here and in the SVG.

export interface Search {
    test: (text: string) => boolean;
    /** False for what is neither a name nor a regular expression, and is taken as text. */
    isValid: boolean;
    /** Files and binaries are searched too. A plain word must not match every frame of a checkout that is named so. */
    namesAPath: boolean;
}

/** As "[runnable]", "[waiting for gil]", "parse (app.py:39)" and "schedule_[k]" are. */
const SHAPE_OF_A_NAME = /^\[[a-z]{2}[^\]]*\]$|^[^\\^|]+ \([^\\|*]+\)$|^\w+_\[k\]$/;

export function withoutLine(name: string): string {
    return name.replace(/:\d+\)$/, ")");
}

/** A name that is pasted as it is shown stands for itself. Anything else is a regular expression. */
export function compileSearch(search: string, names: string[]): Search {
    const namesAPath = /\/|\.[a-z]+\$?$/.test(search);
    const asText = (text: string, isValid = true): Search => ({
        test: (name) => name.includes(text),
        isValid,
        namesAPath,
    });
    const isInAName = (text: string): boolean => names.some((name) => name.includes(text));
    if (isInAName(search)) return asText(search);
    if (SHAPE_OF_A_NAME.test(search)) return asText(isInAName(withoutLine(search)) ? withoutLine(search) : search);
    try {
        const pattern = new RegExp(search);
        return { test: (name) => pattern.test(name), isValid: true, namesAPath };
    } catch {
        return asText(search, false);
    }
}
