// Reads the pages that tests/e2e/viewer/pages_test.c has written in the current folder.
import { readFileSync } from "node:fs";
import { readRecording } from "../../../../render/viewer/script/data/recording";

export const load = (name) => readRecording(/id="data"[^>]*>([^<]*)/.exec(readFileSync(name, "utf8"))[1]);
