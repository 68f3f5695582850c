// What was learnt from role files, on disk, so that a start need not load the parser or read a large folder. Nothing
// that another build of this package has saved is used.
import { join } from "node:path";
import type { Role } from "../role/role.ts";
import { type CacheKey, DiskCache } from "../util/disk-cache.ts";
import { changedSince, statsOf } from "../util/paths.ts";

export const ROLE_CACHE = join("pi-roles", "role-cache");

/** Once it has parsed so many files, the parser is as quick as the cache. */
const MOST_PARSED = 32;
/** Fewer files are read as quickly as they are looked up. */
const FEWEST_LISTED = 100;
const MOST_FILES = 256;

/** What every start needs to know of every role file. */
export interface Outline {
  name: string;
  mayBeLens: boolean;
}

interface Parsed {
  role: Role;
  /** How many characters of its folder's budget for patterns it took. */
  spent: number;
}

export class RoleCache {
  readonly #disk: DiskCache;
  readonly #build: string;
  readonly #unsaved = new Map<string, { key: CacheKey; value: unknown }>();
  #asked = 0;

  constructor(agentDir: string, build: string) {
    this.#disk = new DiskCache(join(agentDir, ROLE_CACHE), MOST_FILES);
    this.#build = build;
  }

  /** The files at `paths`. If none has changed since an earlier listing of `folder`, `read` is given their outlines. */
  listing<File extends Outline & { text(): string }>(
    folder: string,
    paths: readonly string[],
    read: (outlines?: Outline[]) => File[],
  ): File[] {
    if (paths.length < FEWEST_LISTED) return read();
    const now = Date.now();
    const stats = paths.map(statsOf);
    // A second change within the same tick of the clock would go unseen.
    if (stats.some((each) => changedSince(each, now))) return read();
    const stamps = stats.map((each, at) => `${paths[at]} ${each?.ino} ${each?.size} ${each?.ctimeMs}`);
    const key = this.#keyOf(folder, stamps);
    const saved = this.#disk.read<Outline[]>(key);
    const files = read(saved);
    // A file that could not be read this time may have a name next time.
    if (!saved && files.every((file) => file.text()))
      this.#unsaved.set(folder, { key, value: files.map(({ name, mayBeLens }) => ({ name, mayBeLens })) });
    return files;
  }

  /** What `parse` gives for this text. It takes as much from the budget that is `left` either way. */
  parsed(file: { name: string; path: string; text: string }, left: { characters: number }, parse: () => Role): Role {
    if (++this.#asked > MOST_PARSED) return parse();
    const key = this.#keyOf(file.path, [file.name, file.text]);
    const before = left.characters;
    const saved = this.#disk.read<Parsed>(key);
    if (saved && saved.spent <= before) {
      left.characters -= saved.spent;
      return saved.role;
    }
    const role = parse();
    this.#unsaved.set(file.path, { key, value: { role: structuredClone(role), spent: before - left.characters } });
    return role;
  }

  /** Call it when no request waits. */
  save(): void {
    for (const { key, value } of this.#unsaved.values()) this.#disk.write(key, value);
    this.#unsaved.clear();
  }

  #keyOf(path: string, state: string[]): CacheKey {
    return { subject: path, state: [this.#build, path, ...state].join("\n") };
  }
}
