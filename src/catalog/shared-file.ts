// Reads the JSON files that every running Pi writes: settings and trust. Pi saves by emptying the file and writing it
// again, so a reading can be empty or cut short. Taking that for "no settings" would lift the user's limits.
import { existsSync, statSync } from "node:fs";
import { attempt, RoleError } from "../util/errors.ts";
import { parseJson, readText } from "../util/text.ts";

type Data = Record<string, unknown>;

/** No save takes longer. */
const SAVE_MS = 1500;
const RENAME_MS = 100;

const pause = () => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, 2);

/** By path. It belongs to the process, so that it outlasts `/new` and `/reload`. */
const lastGood = new Map<string, Data>();

/** `matters` finds what we would read in a file that is whole but not valid. Without that, it counts as empty. */
export function readSharedFile(path: string, matters: RegExp): Data {
  const start = Date.now();
  for (;;) {
    const text = existsSync(path) ? readText(path) : undefined;
    const isLocked = () => existsSync(`${path}.lock`);
    const data = text === undefined ? {} : attempt(() => parseJson(text, path));
    if (!(data instanceof RoleError)) {
      if (text === undefined && isLocked()) return lastGood.get(path) ?? data;
      // Some editors save by renaming, so a file that was here is given a moment to come back.
      if (text === undefined && Object.keys(lastGood.get(path) ?? {}).length && Date.now() < start + RENAME_MS) {
        pause();
        continue;
      }
      lastGood.set(path, data);
      return data;
    }
    if (text && isWhole(text)) {
      if (matters.test(text)) throw data;
      return lastGood.get(path) ?? {};
    }
    const earlier = lastGood.get(path);
    if (earlier) return earlier;

    const age = Date.now() - (statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0);
    const isAbandoned = age > SAVE_MS && !isLocked() && readText(path) === text;
    if (isAbandoned && !text?.trim()) return {};
    if (isAbandoned || Date.now() > start + SAVE_MS + 100) {
      const message = "is empty or cut short, and may have held limits. Mend it, or write {} in it.";
      throw text?.trim() ? data : new RoleError("INVALID_ROLE", message, { path });
    }
    pause();
  }
}

/** Whether the text closes every brace that it opens. */
function isWhole(text: string): boolean {
  const bare = text.replace(/"(?:[^"\\\n]|\\.)*"/g, "").trim();
  return bare.endsWith("}") && bare.split("{").length <= bare.split("}").length;
}
