// Reads the data of the page, whose layout is in pack.h.

export type Column = Uint32Array | Float64Array;
export type Table<Name extends string> = Record<Name, Column> & { count: number };

export interface Pack<Facts, Tables> {
    facts: Facts;
    texts: string[];
    tables: Tables;
}

interface Head<Facts> {
    facts: Facts;
    textBytes: number;
    tables: Record<string, { count: number; widths: Record<string, number> }>;
}

const NEWLINE = 10;

async function inflate(base64: string): Promise<Uint8Array> {
    const binary = atob(base64);
    const zipped = new Uint8Array(binary.length);
    for (let i = 0; i < binary.length; i++) zipped[i] = binary.charCodeAt(i);
    const stream = new Blob([zipped]).stream().pipeThrough(new DecompressionStream("gzip"));
    return new Uint8Array(await new Response(stream).arrayBuffer());
}

function readColumn(planes: Uint8Array, count: number, width: number): Column {
    const column = width > Uint32Array.BYTES_PER_ELEMENT ? new Float64Array(count) : new Uint32Array(count);
    const bytes = new Uint8Array(column.buffer);
    const size = column.BYTES_PER_ELEMENT;
    for (let byte = 0, from = 0; byte < width; byte++)
        for (let to = byte; to < bytes.length; to += size) bytes[to] = planes[from++];
    return column;
}

export async function readPack<Facts, Tables>(base64: string): Promise<Pack<Facts, Tables>> {
    const bytes = await inflate(base64);
    const decoder = new TextDecoder();
    let at = bytes.indexOf(NEWLINE) + 1;
    const head = JSON.parse(decoder.decode(bytes.subarray(0, at))) as Head<Facts>;
    const texts = decoder.decode(bytes.subarray(at, at + head.textBytes)).split("\n");
    at += head.textBytes;
    const tables: Record<string, object> = {};
    for (const [name, { count, widths }] of Object.entries(head.tables)) {
        const columns: Record<string, Column> = {};
        for (const [column, width] of Object.entries(widths)) {
            columns[column] = readColumn(bytes.subarray(at), count, width);
            at += count * width;
        }
        tables[name] = { ...columns, count };
    }
    return { facts: head.facts, texts, tables: tables as Tables };
}
