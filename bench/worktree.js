// What an isolated child's worktree costs, beside plain `git worktree add`, in a repository with uncommitted work.
import { execFileSync } from "node:child_process";
import { existsSync } from "node:fs";
import { setTimeout } from "node:timers/promises";
import { createWorktree, finishWorktree, planWorktree } from "../src/subagents/worktree.ts";
import { scratch, writeFiles } from "../test/support/pi.ts";
import { context, expect, interleaved, ratio, table, timed } from "./measure.js";

const FILES = 10_000;

/** The medians in milliseconds: `ours` for planning and creating, and `plain` for git alone. */
export async function worktreeMedians(runs) {
  const top = scratch(context);
  const [repository, folder] = [`${top}/repository`, `${top}/worktree`];
  const identity = ["-c", "user.name=bench", "-c", "user.email=bench@localhost", "-c", "gc.auto=0"];
  const git = (...args) => execFileSync("git", [...identity, ...args], { cwd: repository, stdio: "pipe" });
  const file = (_, at) => [`src/${at % 200}/${at}.js`, `export const value = ${at};\n`.repeat(40)];
  writeFiles(repository, Object.fromEntries(Array.from({ length: FILES }, file)));
  // Git reads again every file that is as new as the index, which no repository in use suffers from.
  await setTimeout(1100);
  git("init");
  git("add", ".");
  git("commit", "--quiet", "--no-gpg-sign", "--no-verify", "-m", "Start");
  git("repack", "-adq");
  writeFiles(repository, { "src/0/0.js": "changed\n", "untracked.js": "new\n" });

  const [ours, plain] = await interleaved(runs, [
    async () => {
      let plan;
      const ms = await timed(async () => {
        plan = await planWorktree(repository, folder, "bench");
        await createWorktree(plan);
      });
      expect(existsSync(`${folder}/untracked.js`) && existsSync(`${folder}/src/199/9999.js`), "files are missing");
      await finishWorktree(plan, "Nothing");
      return { ms };
    },
    async () => {
      const ms = await timed(() => git("worktree", "add", "--detach", folder));
      git("worktree", "remove", "--force", folder);
      return { ms };
    },
  ]);
  return { ours: ours.ms, plain: plain.ms };
}

export async function worktree({ runs }) {
  const { ours, plain } = await worktreeMedians(runs);
  table(
    "A worktree of 10,000 files (ms)",
    ["pi-roles", "git worktree add", "Ratio"],
    [[ours, plain, ratio(ours, plain)]],
  );
}
