// Reads a working tree as it is now, through a copy of its index, so that nothing of the user's is written.
//
// The files of submodules and nested repositories are taken as ordinary files. A link to a commit would give a child
// an empty folder, and would not hold what the child changes there.
import type { Stats } from "node:fs";
import { copyFile, lstat, mkdtemp, readdir, rm, utimes } from "node:fs/promises";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { type Checkout, findCheckout, git, gitList, type Location, rawBytes, rawPath, readable } from "./git.ts";

const SUBMODULE = "160000";
/** How `ls-files --stage -v` begins the record of a file with no flags. */
const ORDINARY_FILE = "H 100";
const UNTRACKED = ["ls-files", "--others", "--exclude-standard"];
/** Lets git work on a file that is there although the sparse patterns leave it out. */
export const NOT_SPARSE = { "core.sparseCheckout": "false" };

export const statOf = (path: string | Buffer): Promise<Stats | undefined> =>
  lstat(path).catch((error) => (["ENOENT", "ENOTDIR"].includes(error.code) ? undefined : Promise.reject(error)));

/** "a/b/c" gives "a" and "a/b". */
export const foldersAbove = (name: string): string[] =>
  [...name.matchAll(/\//g)].map(({ index }) => name.slice(0, index));

/** The tree object for the checkout's files. Those that the commit `known` holds count even if they are ignored. */
export const snapshot = (checkout: Checkout, known?: string): Promise<string> =>
  withSnapshot(checkout, known, async (tree) => tree);

/** As `snapshot`, and lends `job` the index that matches the tree. */
export async function withSnapshot<T>(
  checkout: Checkout,
  known: string | undefined,
  job: (tree: string, copy: Location) => Promise<T>,
): Promise<T> {
  const scratch = await mkdtemp(join(tmpdir(), "pi-roles-index-"));
  const copy = { ...checkout, index: join(scratch, "index") };
  try {
    // Others may be at work in the tree, and git gives up on a file that goes while it is being read.
    const tree = await stageAll(copy, known).catch(() => stageAll(copy, known));
    return await job(tree, copy);
  } finally {
    await rm(scratch, { recursive: true, force: true });
  }
}

async function stageAll(copy: Checkout & { index: string }, known?: string): Promise<string> {
  const update = async (flags: string[], names: string[]) => {
    const input = rawBytes(names.map((name) => `${name}\0`).join(""));
    if (names.length) await git(copy, ["update-index", ...flags, "-z", "--stdin"], { input, config: NOT_SPARSE });
  };
  await copyIndex(join(copy.gitDir, "index"), copy.index);
  const [tracked, held] = await Promise.all([
    entriesOf(copy, ["ls-files", "--stage", "-v"]),
    known ? entriesOf(copy, ["ls-tree", "-r", known]) : [],
  ]);

  const assumed: string[] = [];
  const skipped: string[] = [];
  const submodules: string[] = [];
  for (const { facts, name } of tracked) {
    if (facts.startsWith(ORDINARY_FILE)) continue;
    const [tag = "", mode] = facts.split(" ");
    if (/[a-z]/.test(tag)) assumed.push(name);
    // A file that a sparse checkout leaves out has not been deleted.
    if (/s/i.test(tag) && (await statOf(rawPath(copy.folder, name)))) skipped.push(name);
    if (mode !== SUBMODULE || !(await readdir(rawPath(copy.folder, name)).catch(() => [])).length) continue;
    const link = held.find((entry) => entry.name === name && entry.facts.startsWith(SUBMODULE))?.facts.split(" ")[2];
    if (!link || !(await isUntouched(join(copy.folder, readable(name)), link))) submodules.push(name);
  }
  await update(["--no-assume-unchanged"], assumed);
  await update(["--no-skip-worktree"], skipped);
  await update(["--force-remove"], submodules);
  await git(copy, ["add", "--update"], { config: NOT_SPARSE });

  const untracked = await gitList(copy, UNTRACKED, { config: NOT_SPARSE });
  const added = new Set(await expand(copy, [...untracked, ...submodules.map((name) => `${name}/`)]));
  const indexed = new Set(known ? tracked.map(({ name }) => name) : []);
  for (const { name } of held) {
    if (!indexed.has(name) && !added.has(name) && (await isFile(copy.folder, name))) added.add(name);
  }
  await update(["--add", "--remove", "--replace"], [...added]);
  return git(copy, ["write-tree"], { config: NOT_SPARSE });
}

async function copyIndex(from: string, to: string): Promise<void> {
  const stats = await statOf(from);
  if (!stats) return rm(to, { force: true });
  await copyFile(from, to);
  // Git reads again any file that is as new as the index. A newer copy would hide an edit made in that moment.
  const seconds = Math.floor(stats.mtimeMs / 1000);
  await utimes(to, seconds, seconds);
}

/** Records of the form "fact fact…<tab>name". */
async function entriesOf(location: Location, args: string[]) {
  return (await gitList(location, args, { config: NOT_SPARSE })).map((record) => {
    const tab = record.indexOf("\t");
    return { facts: record.slice(0, tab), name: record.slice(tab + 1) };
  });
}

/** Whether a submodule has only been fetched, which is no change. */
async function isUntouched(folder: string, commit: string): Promise<boolean> {
  if (!(await statOf(join(folder, ".git")))) return false;
  const lines = await gitList({ folder }, ["status", "--porcelain=v2", "--branch", "--untracked-files=normal"]);
  return lines.includes(`# branch.oid ${commit}`) && lines.every((line) => line.startsWith("#"));
}

/** Replaces each nested repository, which git lists as "name/", with its files. */
async function expand({ folder, repository }: Checkout, names: string[]): Promise<string[]> {
  const files = names.filter((name) => !name.endsWith("/"));
  for (const name of new Set(names.filter((name) => name.endsWith("/")))) {
    const path = join(folder, readable(name));
    if (!(await statOf(join(path, ".git")))) continue;
    const nested = await findCheckout(path);
    // Another worktree of this repository, such as a sibling's, is not part of this one.
    if (nested.repository === repository) continue;
    const inside: string[] = [];
    for (const entry of await gitList(nested, [...UNTRACKED, "--cached"])) {
      if (await isFile(path, entry)) inside.push(entry);
      else inside.push(entry.replace(/\/?$/, "/"));
    }
    for (const file of await expand(nested, inside)) files.push(name + file);
  }
  return files;
}

/** Whether git could add `name`: a file or a link that is not reached through a link. */
async function isFile(folder: string, name: string): Promise<boolean> {
  for (const above of foldersAbove(name)) {
    if (!(await statOf(rawPath(folder, above)))?.isDirectory()) return false;
  }
  const stats = await statOf(rawPath(folder, name));
  return Boolean(stats?.isFile() || stats?.isSymbolicLink());
}

/** The absolute paths that `git status` shows. */
export async function changedFiles(checkout: Checkout): Promise<string[]> {
  // Only looking must not run a program that the repository names, as a filter or in a submodule's settings.
  const keys = (await gitList(checkout, ["config", "--list", "--name-only"])).map(readable);
  const config = Object.fromEntries(keys.filter((key) => key.startsWith("filter.")).map((key) => [key, ""]));
  const args = ["status", "--porcelain", "--no-renames", "--untracked-files=all", "--ignore-submodules=dirty"];
  const lines = await gitList(checkout, args, { config });
  return [...new Set(lines.map((line) => join(checkout.folder, readable(line.slice(3)))))];
}
