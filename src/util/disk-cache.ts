// A folder of JSON values that can be made again. A file that is missing, stale or damaged is passed over, and one that
// cannot be written is done without.
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fingerprint } from "./text.ts";

export interface CacheKey {
  /** What the value is about. Each subject has one file. */
  subject: string;
  /** Everything that the value was made from. */
  state: string;
}

/** A file is a checksum of the state and the value on one line, and then the value. */
export class DiskCache {
  readonly #folder: string;
  readonly #mostFiles: number;

  constructor(folder: string, mostFiles: number) {
    this.#folder = folder;
    this.#mostFiles = mostFiles;
  }

  read<Value>({ subject, state }: CacheKey): Value | undefined {
    try {
      const file = readFileSync(this.#pathOf(subject));
      const end = file.indexOf("\n");
      const json = file.subarray(end + 1);
      return file.toString("utf8", 0, end) === fingerprint(state, json) ? JSON.parse(json.toString()) : undefined;
    } catch {
      return undefined;
    }
  }

  write({ subject, state }: CacheKey, value: unknown): void {
    const json = JSON.stringify(value);
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      writeFileSync(this.#pathOf(subject), `${fingerprint(state, json)}\n${json}`, { mode: 0o600 });
      const paths = readdirSync(this.#folder).map((name) => join(this.#folder, name));
      if (paths.length <= this.#mostFiles) return;
      const files = paths.map((path) => ({ path, at: statSync(path).mtimeMs }));
      for (const { path } of files.sort((a, b) => b.at - a.at).slice(this.#mostFiles)) rmSync(path);
    } catch {}
  }

  #pathOf(subject: string): string {
    return join(this.#folder, fingerprint(subject));
  }
}
