// What routing may know about the repository. It is read at most once a prompt, and only when a rule asks.
// A repository's configuration can name programs, and a cloned archive brings its own, so none of them may run.
import { execFile } from "node:child_process";
import { existsSync } from "node:fs";
import { dirname, join, relative, sep } from "node:path";
import { promisify } from "node:util";
import type { GitState } from "../role/schema.ts";
import { cached, once } from "../util/memo.ts";

export interface Repository {
  /** The repository's top folder. */
  top: string;
  branch(): Promise<string | undefined>;
  /** The changed files in `folder`, relative to it. */
  changed(folder: string): Promise<readonly string[]>;
  is(state: GitState): Promise<boolean>;
}

const PATIENCE_MS = 500;
const JUST_PUSHED_S = 600;
const MOST_CHANGED = 200;
const HARMLESS = { "core.fsmonitor": "false", "log.showSignature": "false", "protocol.allow": "never" };

export function readRepository(cwd: string): Repository {
  const deadline = once(() => AbortSignal.timeout(PATIENCE_MS));
  /** Nothing if git is missing, slow or unhappy. */
  const git = async (args: string[], config: Record<string, string> = {}): Promise<string | undefined> => {
    const pairs = Object.entries({ ...HARMLESS, ...config });
    const env = {
      ...process.env,
      ...Object.fromEntries(
        pairs.flatMap(([key, value], index) => [
          [`GIT_CONFIG_KEY_${index}`, key],
          [`GIT_CONFIG_VALUE_${index}`, value],
        ]),
      ),
      GIT_CONFIG_COUNT: String(pairs.length),
      GIT_NO_LAZY_FETCH: "1",
    };
    // `--config-env` is as new as GIT_CONFIG_COUNT, so a git that would ignore those settings refuses to run.
    const safely = ["--no-optional-locks", "--config-env=core.fsmonitor=GIT_CONFIG_VALUE_0", ...args];
    const result = await promisify(execFile)("git", safely, { cwd, env, signal: deadline(), maxBuffer: 1 << 24 }).catch(
      () => undefined,
    );
    return result?.stdout.replace(/\n$/, "");
  };

  const branch = once(async () => (await git(["branch", "--show-current"])) || undefined);
  const status = once(async () => {
    // `git status` passes changed files through the clean filters.
    const keys = await git(["config", "--list", "--name-only", "-z"]);
    if (keys === undefined) return [];
    const filters = keys
      .split("\0")
      .filter((key) => key.startsWith("filter."))
      .map((key) => [key, ""]);
    const lines = await git(
      ["status", "--porcelain", "-z", "--no-renames", "--untracked-files=all", "--ignore-submodules=all"],
      Object.fromEntries(filters),
    );
    return lines?.split("\0").filter(Boolean) ?? [];
  });
  const states: Record<GitState, () => Promise<boolean>> = {
    dirty: async () => (await status()).length > 0,
    staged: async () => (await status()).some((line) => /^[^ ?]/.test(line)),
    unpushed: once(async () =>
      Boolean((await git(["remote"])) && (await git(["rev-list", "-1", "HEAD", "--not", "--remotes"]))),
    ),
    "just-pushed": once(async () => {
      const [, seconds] =
        /@\{(\d+)\} update by push/.exec(
          (await git(["reflog", "-1", "--date=unix", "--format=%gd %gs", "@{push}"])) ?? "",
        ) ?? [];
      return Date.now() / 1000 - Number(seconds) < JUST_PUSHED_S && !(await states.unpushed());
    }),
    "default-branch": once(async () => {
      const [here, remote] = await Promise.all([
        branch(),
        git(["symbolic-ref", "--short", "refs/remotes/origin/HEAD"]),
      ]);
      return remote ? remote === `origin/${here}` : here === "main" || here === "master";
    }),
  };
  const top = topOf(cwd) ?? cwd;
  const changedIn = async (folder: string) => {
    // git gives paths from the top, wherever it runs.
    const prefix = folder === top ? "" : `${relative(top, folder).replaceAll(sep, "/")}/`;
    const paths = (await status()).map((line) => line.slice(3)).filter((path) => path.startsWith(prefix));
    return paths.slice(0, MOST_CHANGED).map((path) => path.slice(prefix.length));
  };
  const changed = new Map<string, Promise<string[]>>();
  return {
    top,
    branch,
    changed: (folder) => cached(changed, folder, () => changedIn(folder)),
    is: (state) => states[state](),
  };
}

function topOf(folder: string): string | undefined {
  if (existsSync(join(folder, ".git"))) return folder;
  return folder === dirname(folder) ? undefined : topOf(dirname(folder));
}
