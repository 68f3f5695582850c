// The skill index on disk, so that a first prompt need not read every skill. It is only a cache: a file that is
// missing, stale, damaged or of another version is passed over, and one that cannot be written is done without.
import { mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { fingerprint } from "../util/text.ts";
import type { SearchableSkill, TextKind } from "./skill-text.ts";
import type { Table } from "./text-index.ts";

/** Raise it when texts, words or stems are made differently. */
const VERSION = 1;
/** Each list of skills has a file, since projects bring their own. */
const MOST_FILES = 16;

type Tables = Record<TextKind, Table>;

/** A file is a checksum on one line, and then JSON. The checksum also covers the version and the skills' state. */
export class SavedTables {
  readonly #folder: string;
  readonly #path: string;
  readonly #state: string;

  /** Make it before the skills are read, so that an edit in between makes the file stale. */
  constructor(agentDir: string, skills: readonly SearchableSkill[]) {
    this.#folder = join(agentDir, "pi-roles", "skill-index");
    this.#path = join(this.#folder, fingerprint(skills.map(({ filePath }) => filePath).join("\n")));
    this.#state = fingerprint(`${VERSION}\n${skills.map(stateOf).join("\n")}`);
  }

  read(): Tables | undefined {
    try {
      const file = readFileSync(this.#path);
      const end = file.indexOf("\n");
      const json = file.subarray(end + 1);
      return file.toString("latin1", 0, end) === this.#checksum(json) ? JSON.parse(json.toString("latin1")) : undefined;
    } catch {
      return undefined;
    }
  }

  write(tables: Tables): void {
    const json = JSON.stringify(tables);
    try {
      mkdirSync(this.#folder, { recursive: true, mode: 0o700 });
      writeFileSync(this.#path, `${this.#checksum(json)}\n${json}`, { mode: 0o600 });
      const newestFirst = readdirSync(this.#folder)
        .map((name) => join(this.#folder, name))
        .sort((a, b) => statSync(b).mtimeMs - statSync(a).mtimeMs);
      for (const path of newestFirst.slice(MOST_FILES)) rmSync(path);
    } catch {}
  }

  #checksum(json: string | Buffer): string {
    return `${this.#state} ${fingerprint(json)}`;
  }
}

function stateOf({ name, description, filePath }: SearchableSkill): string {
  try {
    const { size, mtimeMs, ctimeMs } = statSync(filePath);
    return `${name} ${description} ${size} ${mtimeMs} ${ctimeMs}`;
  } catch {
    return `${name} ${description}`;
  }
}
