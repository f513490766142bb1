// The buttons, and the size of the flamegraph. The server fills in the rest of the page.
"use strict";

const MAX_SHARE_OF_HEIGHT = 0.7;

// fetch() refuses a relative path if the page's own URL has a password in it.
const urlOf = (path) => new URL(path + location.search, location.origin + location.pathname);

async function switchSampling(path) {
    try {
        const response = await fetch(urlOf(path), { method: "POST" });
        if (!response.ok) throw new Error(await response.text());
        location.reload();
    } catch (error) {
        document.getElementById("problem").textContent = `Cannot ${path}: ${error.message}`;
    }
}

document.getElementById("start").addEventListener("click", () => switchSampling("start"));
document.getElementById("stop").addEventListener("click", () => switchSampling("stop"));
document.getElementById("refresh").addEventListener("click", () => location.reload());

// A low flamegraph leaves room for the tables. It stretches to fill its frame, so its frames are measured.
addEventListener("load", () => {
    const frame = document.querySelector("iframe");
    const box = frame.contentDocument?.getElementById("frames")?.getBBox();
    if (!box?.height) return;
    const ROOM_FOR_TOOLTIP = 40;
    frame.style.height = `${Math.min(box.y + box.height + ROOM_FOR_TOOLTIP, innerHeight * MAX_SHARE_OF_HEIGHT)}px`;
});
