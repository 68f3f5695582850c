// Where a skill came from, as its owner would say it: a package, a repository, or a folder that they sorted it into.
import { existsSync, realpathSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { attempt, RoleError } from "../util/errors.ts";
import { cached } from "../util/memo.ts";
import { isRecord, parseJson, readText } from "../util/text.ts";

export interface InstalledSkill {
  name: string;
  description: string;
  filePath: string;
  sourceInfo: { source: string; origin: string; scope: string; baseDir?: string };
}

/** Folders that say nothing about what is in them. */
const PLAIN_FOLDER = /^(\..*|skills?|agents?|plugins?|src|dist|packages|node_modules|main|v?[\d.]+|[\da-f]{12,})$/i;

/** Gives a skill's homes, the widest first: `["mattpocock/skills", "engineering"]`. A loose skill has none. */
export function homeFinder(agentDir: string): (skill: InstalledSkill) => string[] {
  const locks = new Map<string, Record<string, unknown>>();
  const realAgentDir = real(agentDir);
  return ({ name, filePath, sourceInfo: { origin, source, baseDir } }) => {
    if (origin === "package" && baseDir) {
      const below = shelfOf(filePath).slice(baseDir.length).split(sep);
      return [packageName(source, baseDir), ...telling(below)];
    }
    const shelf = shelfOf(real(filePath));
    const locked = cached(locks, shelf, () => readLock(shelf))[name];
    if (isRecord(locked) && typeof locked.source === "string") return [repositoryName(locked.source)];

    const folders = shelf.split(sep);
    const at = folders.indexOf("skills");
    if (at < 0) return telling(folders).slice(-1);
    // `~/.claude/skills` is a place for anybody's skills, while `~/code/superpowers/skills` is one project's.
    const isCommon = folders[at - 1]?.startsWith(".") || folders.slice(0, at).join(sep) === realAgentDir;
    return [...(isCommon ? [] : telling(folders.slice(0, at)).slice(-1)), ...telling(folders.slice(at))];
  };
}

const real = (path: string): string => (existsSync(path) ? realpathSync.native(path) : path);

const telling = (folders: string[]): string[] => folders.filter((folder) => folder && !PLAIN_FOLDER.test(folder));

/** The folder that holds the skill, whether that is a folder with SKILL.md or a single file. */
const shelfOf = (file: string): string => dirname(basename(file) === "SKILL.md" ? dirname(file) : file);

const repositoryName = (address: string): string =>
  address
    .replace(/(\.git)?([@#][^/:]*)?\/?$/, "")
    .split(/[/:\\]/)
    .slice(-2)
    .join("/");

function packageName(source: string, folder: string): string {
  if (source.startsWith("npm:")) return source.slice("npm:".length).replace(/(?<=.)@.*/, "");
  if (/^(git:|git@|\w+:\/\/)/.test(source)) return repositoryName(source);
  return telling(folder.split(sep)).at(-1) ?? basename(folder);
}

/** `npx skills add` puts every skill in one folder, and notes beside it which repository each came from. */
function readLock(shelf: string): Record<string, unknown> {
  const path = [join(shelf, "..", ".skill-lock.json"), join(shelf, "..", "..", "skills-lock.json")].find(existsSync);
  const lock = path ? attempt(() => parseJson(readText(path), path)) : {};
  return !(lock instanceof RoleError) && isRecord(lock.skills) ? lock.skills : {};
}
