// Real git repositories, and children's worktrees of them.
import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import fs from "node:fs";
import { applyBranch, createWorktree, finishWorktree, planWorktree } from "../../src/subagents/worktree.ts";
import { scratch, writeFiles } from "./pi.ts";

// No settings of the machine's, and so no user.name.
Object.assign(process.env, { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" });
const env = { ...process.env, GIT_OPTIONAL_LOCKS: "0" };
const SETTINGS = ["user.name=t", "user.email=t@localhost", "protocol.file.allow=always"].flatMap((s) => ["-c", s]);
export const git = (cwd, ...args) =>
  execFileSync("git", [...SETTINGS, ...args], { cwd, env, stdio: "pipe" })
    .toString()
    .trim();
export const read = (folder, name) => fs.readFileSync(`${folder}/${name}`, "utf8");
export const lines = (edits = {}) => Array.from({ length: 80 }, (_, at) => `${edits[at] ?? `line ${at}`}\n`).join("");

export function init(folder, files) {
  fs.mkdirSync(folder, { recursive: true });
  git(folder, "init", "-b", "main");
  git(folder, "config", "user.useConfigOnly", "true");
  if (files) commit(folder, files);
  return folder;
}

export function commit(folder, files) {
  writeFiles(folder, files);
  git(folder, "add", "-A");
  git(folder, "commit", "-m", "Commit");
}

export function setUp(t, files = { a: lines(), "src/b": "b\n", ".gitignore": "*.log\n.env\nnode_modules\n" }) {
  const top = scratch(t);
  const repo = init(`${top}/repo`, files);
  let count = 0;
  const start = async ({ cwd = repo, earlier } = {}) => {
    const plan = await planWorktree(cwd, `${top}/trees/${count++}`, "roles/worker", earlier);
    await createWorktree(plan);
    return JSON.parse(JSON.stringify(plan));
  };
  const work = async (change, options) => {
    const plan = await start(options);
    if (typeof change === "function") change(plan.folder);
    else writeFiles(plan.folder, change);
    return finishWorktree(plan, "Work");
  };
  return { top, repo, start, work };
}

/** Every file below the folder, with its kind and content. */
export function filesOf(folder, prefix = "") {
  const entries = fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.name === ".git") return [];
    if (entry.isDirectory()) return Object.entries(filesOf(path, `${prefix}${entry.name}/`));
    if (entry.isSymbolicLink()) return [[prefix + entry.name, `-> ${fs.readlinkSync(path)}`]];
    return [[prefix + entry.name, (fs.statSync(path).mode & 0o100 ? "+x " : "") + fs.readFileSync(path, "latin1")]];
  });
  return Object.fromEntries(entries);
}

export const gitState = (repo) => [
  fs.readFileSync(`${repo}/.git/index`),
  fs.statSync(`${repo}/.git/index`).mtimeMs,
  read(repo, ".git/HEAD"),
  git(repo, "rev-parse", "HEAD"),
  git(repo, "stash", "list"),
];
export const branchesOf = (repo) => git(repo, "for-each-ref", "--format=%(refname:short)").split("\n");
export const applies = async (branch) => assert.deepEqual(await applyBranch(branch), { conflicts: [] });

export function assertNoRemains(top) {
  const list = (folder) => (fs.existsSync(folder) ? fs.readdirSync(folder) : []);
  const aside = list(`${top}/repo/.git`).filter((name) => name.startsWith("pi-roles-"));
  assert.deepEqual([...list(`${top}/trees`), ...list(`${top}/repo/.git/worktrees`), ...aside], []);
}
