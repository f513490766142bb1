// JavaScript that is compiled at run time. It ends at its run time only.
// Truth: node's main > ... > fibonacci x N. runFor is interpreted, so the perf map does not name it.
"use strict";

function fibonacci(n) {
  return n < 2 ? n : fibonacci(n - 1) + fibonacci(n - 2);
}

function runFor(seconds) {
  let sum = 0;
  for (const end = Date.now() + seconds * 1000; Date.now() < end; ) sum += fibonacci(25);
  return sum;
}

runFor(0.1);
require("fs").writeSync(1, "ready\n");
console.log(`sum=${runFor(Number(process.argv[2] ?? 2))}`);
