// A client of /trace that drops, reconnects and falls behind. Arguments: a folder, the URL and the token.
// It leaves unbroken.pftrace, from before it fell behind, and whole.pftrace, and prints how many segments it lost.
import assert from "node:assert/strict";
import { once } from "node:events";
import { writeFileSync } from "node:fs";
import { join } from "node:path";
import WebSocket from "ws";

const [folder, url, token] = process.argv.slice(2);
const query = `?token=${encodeURIComponent(token)}`;
const messages = [];
const ignored = [];

const status = async () => (await fetch(`${url}/status${query}`)).json();
const post = (path) => fetch(`${url}/${path}${query}`, { method: "POST" });
const save = (name) => writeFileSync(join(folder, name), Buffer.concat(messages));

async function awaitStatus(condition) {
    while (!condition(await status())) await new Promise((resolve) => setTimeout(resolve, 20));
}

// `keeps: false` is a client that has hung: it neither takes messages nor answers pings.
async function connect({ keeps = true } = {}) {
    const socket = new WebSocket(`${url.replace("http", "ws")}/trace${query}`, { autoPong: keeps });
    socket.on("message", (data, isBinary) => isBinary && (keeps ? messages : ignored).push(data));
    await once(socket, "open");
    return socket;
}

async function receive(socket, count) {
    for (const goal = messages.length + count; messages.length < goal;) await once(socket, "message");
}

// Without WebSocket's farewell.
async function drop(socket) {
    socket.terminate();
    await awaitStatus(({ trace }) => !trace.connected);
}

// Sampling is stopped while no client is there, so that however slow the machine, the window does not move on.
await post("stop");
let socket = await connect({ keeps: false });
if (!ignored.length) await once(socket, "message");
await drop(socket);

socket = await connect();
await assert.rejects(connect(), /409/);
await post("start");
await receive(socket, 1);
assert.ok(messages[0].equals(ignored[0]), "what was not acknowledged is sent again");
await post("stop");
await drop(socket);

socket = await connect();
await post("start");
await receive(socket, 2);
assert.equal((await status()).trace.lost_segments, 0);
await drop(socket);
save("unbroken.pftrace");

const { samples, window } = await status();
await awaitStatus((now) => now.samples - now.window.samples > samples + window.samples / 2);
socket = await connect();
await receive(socket, 1);
const lost = (await status()).trace.lost_segments;
assert.ok(lost > 0);
socket.close();
await once(socket, "close");
save("whole.pftrace");
console.log(lost);
