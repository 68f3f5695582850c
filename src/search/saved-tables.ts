// The skill index on disk, so that a first prompt need not read every skill.
import { join } from "node:path";
import { DiskCache } from "../util/disk-cache.ts";
import { statsOf } from "../util/paths.ts";
import type { SearchableSkill, TextKind } from "./skill-text.ts";
import type { Table } from "./text-index.ts";

/** Raise it when texts, words or stems are made differently. */
const VERSION = 1;
/** Each list of skills has a file, since projects bring their own. */
const MOST_FILES = 16;

type Tables = Record<TextKind, Table>;

export interface SavedTables {
  read(): Tables | undefined;
  write(tables: Tables): void;
}

/** Call it before the skills are read, so that an edit in between makes the file stale. */
export function savedTables(agentDir: string, skills: readonly SearchableSkill[]): SavedTables {
  const cache = new DiskCache(join(agentDir, "pi-roles", "skill-index"), MOST_FILES);
  const key = {
    subject: skills.map(({ filePath }) => filePath).join("\n"),
    state: `${VERSION}\n${skills.map(stateOf).join("\n")}`,
  };
  return { read: () => cache.read<Tables>(key), write: (tables) => cache.write(key, tables) };
}

function stateOf({ name, description, filePath }: SearchableSkill): string {
  const stats = statsOf(filePath);
  return `${name} ${description}${stats ? ` ${stats.size} ${stats.mtimeMs} ${stats.ctimeMs}` : ""}`;
}
