// Parsed roles on disk, so that a start with unchanged roles need not load the parser. A role is taken from here only
// if the same build has parsed the same text at the same path.
import { join } from "node:path";
import type { Role } from "../role/role.ts";
import { type CacheKey, DiskCache } from "../util/disk-cache.ts";

export const ROLE_CACHE = join("pi-roles", "role-cache");

/** Once it has parsed a few files, the parser is as quick as the cache. */
const MOST_IN_A_PROCESS = 32;
const MOST_FILES = 256;

interface Parsed {
  role: Role;
  /** How many characters of its folder's budget for patterns it took. */
  spent: number;
}

export class RoleCache {
  readonly #disk: DiskCache<Parsed>;
  readonly #build: string;
  readonly #unsaved: [CacheKey, Parsed][] = [];
  #asked = 0;

  constructor(agentDir: string, build: string) {
    this.#disk = new DiskCache(join(agentDir, ROLE_CACHE), MOST_FILES);
    this.#build = build;
  }

  /** What `parse` gives for `file`. It takes as much from `left` either way. */
  get(file: { path: string; text: string }, left: { characters: number }, parse: () => Role): Role {
    if (++this.#asked > MOST_IN_A_PROCESS) return parse();
    const key = { subject: file.path, state: `${this.#build}\n${file.path}\n${file.text}` };
    const before = left.characters;
    const saved = this.#disk.read(key);
    if (saved && saved.spent <= before) {
      left.characters -= saved.spent;
      return saved.role;
    }
    const role = parse();
    this.#unsaved.push([key, { role: structuredClone(role), spent: before - left.characters }]);
    return role;
  }

  /** Call it when no request waits. */
  save(): void {
    for (const [key, parsed] of this.#unsaved.splice(0)) this.#disk.write(key, parsed);
  }
}
