// What routing may know about the repository. It is read at most once a prompt, and only when a rule asks.
// A repository's configuration can name programs, and a cloned archive brings its own, so none of them may run.
import { execFile } from "node:child_process";
import { promisify } from "node:util";
import type { GitState } from "../role/schema.ts";
import { once } from "../util/memo.ts";

export interface Repository {
  branch(): Promise<string | undefined>;
  changed(): Promise<readonly string[]>;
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
  return {
    branch,
    changed: once(async () => (await status()).slice(0, MOST_CHANGED).map((line) => line.slice(3))),
    is: (state) => states[state](),
  };
}
