// Runs git for our own bookkeeping: in the repository that we name, whatever the environment says, and without hooks.
import { spawn } from "node:child_process";
import { once } from "node:events";
import { devNull } from "node:os";
import { buffer, text } from "node:stream/consumers";
import { messageOf, RoleError } from "../util/errors.ts";

/** A working tree by its folder, or a repository by its git folder. */
export interface Location {
  folder?: string;
  gitDir?: string;
  /** An index file to use in place of the real one. */
  index?: string;
}

interface Options {
  input?: string | Buffer;
  config?: Record<string, string>;
  /** Exit codes that are answers. The default is 0 alone. */
  codes?: number[];
  /** Keeps signals for Pi's process group from git, where stopping would leave a lock or half a file. */
  uninterrupted?: boolean;
}

const CONFIG = {
  "core.hooksPath": devNull,
  "core.fsmonitor": "false",
  "core.splitIndex": "false",
  "core.ignoreStat": "false",
  "core.safecrlf": "false",
  "core.quotePath": "false",
  "submodule.recurse": "false",
};
/** Set when Pi is started from a hook or an alias, and about that command's repository. */
const INHERITED =
  /^GIT_(DIR|COMMON_DIR|(IMPLICIT_)?WORK_TREE|INDEX_FILE|PREFIX|NAMESPACE|CONFIG|QUARANTINE_PATH|(ALTERNATE_)?OBJECT_DIRECTOR(Y|IES))$/;

/** This process's environment without the variables that would send git to another repository. */
export const gitEnvironment = (): NodeJS.ProcessEnv =>
  Object.fromEntries(Object.entries(process.env).filter(([name]) => !INHERITED.test(name)));

export async function runGit({ folder, gitDir, index }: Location, args: string[], options: Options = {}) {
  const { input, config, codes = [0], uninterrupted } = options;
  const env: NodeJS.ProcessEnv = {
    ...gitEnvironment(),
    GIT_DIR: gitDir,
    GIT_WORK_TREE: gitDir && folder,
    GIT_INDEX_FILE: index,
    GIT_OPTIONAL_LOCKS: "0",
    GIT_TERMINAL_PROMPT: "0",
  };
  // Not `-c key=value`, which misreads a key that holds "=", as a filter's name may.
  const settings = Object.entries({ ...CONFIG, ...config }).map(([key, value], at) => {
    env[`PI_ROLES_GIT_${at}`] = value;
    return `--config-env=${key}=PI_ROLES_GIT_${at}`;
  });
  const cwd = folder ?? gitDir;
  try {
    const child = spawn("git", [...settings, ...args], { cwd, env, detached: uninterrupted, windowsHide: true });
    // A git that stops reading says why by its exit code.
    child.stdin.on("error", () => {}).end(input);
    const [[code], output, complaint] = await Promise.all([
      once(child, "close"),
      buffer(child.stdout),
      text(child.stderr),
    ]);
    if (!codes.includes(code)) throw new Error(complaint.trim() || "it was stopped");
    return { output, code: code as number };
  } catch (error) {
    const cause =
      (error as NodeJS.ErrnoException).code === "ENOENT" ? "git or the folder is missing" : messageOf(error);
    throw new RoleError("NOT_ALLOWED", `git ${args[0]} failed in ${cwd} (${cause}). Put that right and try again.`);
  }
}

/** What git printed, without the last newline. */
export async function git(location: Location, args: string[], options?: Options): Promise<string> {
  return (await runGit(location, args, options)).output.toString().replace(/\n$/, "");
}

// A file's name need not be UTF-8, so names that go back to git or to the disk are "raw": one character for each byte.
export const rawRecords = (output: Buffer): string[] => output.toString("latin1").split("\0").filter(Boolean);
export const rawBytes = (raw: string): Buffer => Buffer.from(raw, "latin1");
export const readable = (raw: string): string => rawBytes(raw).toString();
export const rawPath = (folder: string, raw: string): Buffer =>
  Buffer.concat([Buffer.from(`${folder}/`), rawBytes(raw)]);

/** The raw records that a command prints under `-z`. */
export async function gitList(location: Location, [command = "", ...args]: string[], options?: Options) {
  return rawRecords((await runGit(location, [command, "-z", ...args], options)).output);
}

/** The object that `revision` names, if there is one. */
export async function objectOf(location: Location, revision: string): Promise<string | undefined> {
  return (await git(location, ["rev-parse", "--verify", "--quiet", revision], { codes: [0, 1] })) || undefined;
}

/** An unsigned commit that no branch holds yet, in the user's name if git knows one. */
export function commitTree(location: Location, tree: string, parent: string | undefined, message: string) {
  const args = ["commit-tree", "--no-gpg-sign", ...(parent ? ["-p", parent] : []), tree];
  const input = `${message.replaceAll("\0", "")}\n`;
  const config = { "user.name": "pi-roles", "user.email": "pi-roles@localhost" };
  return git(location, args, { input }).catch(() => git(location, args, { input, config }));
}

export interface Checkout {
  /** The top of the working tree. */
  folder: string;
  gitDir: string;
  /** The git folder that all the repository's worktrees share. */
  repository: string;
}

/** The working tree that `cwd` lies in. */
export async function findCheckout(cwd: string): Promise<Checkout> {
  const args = ["rev-parse", "--path-format=absolute", "--show-toplevel", "--git-dir", "--git-common-dir"];
  const [folder = "", gitDir = "", repository = ""] = (await git({ folder: cwd }, args)).split("\n");
  return { folder, gitDir, repository };
}
