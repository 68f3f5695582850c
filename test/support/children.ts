// Subagents whose model a test holds by the hand: each says what it is told, when it is told.
import { execFileSync } from "node:child_process";
import { rmSync } from "node:fs";
import { PassThrough } from "node:stream";
import { setTimeout } from "node:timers/promises";

export async function until(condition) {
  for (const end = Date.now() + 30_000; !(await condition()); await setTimeout(20))
    if (Date.now() > end) throw new Error(`It never came true: ${condition}`);
}

/**
 * `scripts` maps a task to its child's replies, in turn. Any other request is the main agent's, and gets the next of
 * `main`, which this gives. (`pi.replies` would go to whoever asks first.)
 */
export function script(pi, scripts) {
  const main = [];
  pi.model = ({ prompts }) => {
    const task = Object.keys(scripts).find((each) => prompts[0].startsWith(each));
    return (task ? scripts[task] : main).shift() ?? (task ? "Nothing more." : "That is all.");
  };
  return main;
}

/** A reply that goes on until `stream.end()`, and says whatever is given to `stream.write`. */
export const openReply = () => ({ stream: new PassThrough({ objectMode: true }) });

/** One reply that starts each `[role, handle, task]` in the background. */
export const inBackground = (...runs) => ({
  calls: runs.map(([role, handle, task]) => ["delegate", { role, handle, task, background: true }]),
});

/** Makes the project a real repository, with its files committed. */
export function commitProject(pi) {
  const git = (...args) => execFileSync("git", args, { cwd: pi.cwd, env: pi.env, encoding: "utf8" });
  rmSync(`${pi.cwd}/.git`, { recursive: true });
  git("init", "-q");
  git("add", ".");
  git("-c", "user.name=Test", "-c", "user.email=test@example.com", "commit", "-qm", "Start");
  return git;
}
