import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { RUN_TYPESCRIPT } from "../../scripts/hosts.js";
import { finishWorktree, planWorktree } from "../../src/subagents/worktree.ts";
import { writeFiles } from "../support/pi.ts";
import { assertNoRemains, branchesOf, filesOf, gitState, lines, read, setUp } from "../support/repositories.ts";

/** Another process, with the module as `w`, in a process group of its own. */
function startProcess(code) {
  const module = new URL("../../src/subagents/worktree.ts", import.meta.url);
  const script = `import fs from "node:fs"; import * as w from "${module}"; ${code}`;
  const stdio = ["ignore", "pipe", "inherit"];
  return spawn(process.execPath, [...RUN_TYPESCRIPT, "--input-type=module", "-e", script], { detached: true, stdio });
}

test("eight children in each of two processes change one file, and every change arrives", async (t) => {
  const { top, repo } = setUp(t);
  writeFiles(repo, { a: lines({ 79: "user" }) });
  const workers = (first) => `await Promise.all(Array.from({ length: 8 }, async (_, at) => {
    const line = (${first} + at) * 4;
    const plan = await w.planWorktree("${repo}", "${top}/trees/" + line, "worker");
    await w.createWorktree(plan);
    const file = plan.folder + "/a";
    fs.writeFileSync(file, fs.readFileSync(file, "utf8").replace("line " + line + "\\n", "child\\n"));
    await w.applyBranch(await w.finishWorktree(plan, "Work"));
  }));`;
  const ends = await Promise.all([0, 8].map((first) => once(startProcess(workers(first)), "exit")));
  assert.deepEqual(
    ends.map(([code]) => code),
    [0, 0],
  );
  const edits = Object.fromEntries(Array.from({ length: 16 }, (_, at) => [at * 4, "child"]));
  assert.equal(read(repo, "a"), lines({ ...edits, 79: "user" }));
  assert.equal(branchesOf(repo).length, 17);
  assertNoRemains(top);
});

test("30 kills at random moments lose no change and invent none", async (t) => {
  const files = Object.fromEntries(Array.from({ length: 300 }, (_, at) => [`${at % 20}/${at}`, `${at}`]));
  const { top, repo } = setUp(t, files);
  const state = gitState(repo);
  const made = ["main"];
  let [seed, span] = [7, 0];
  // Round 0 is not killed: it measures how long a run takes.
  for (let round = 0; round <= 30; round++) {
    const plan = await planWorktree(repo, `${top}/trees/${round}`, `run${round}`);
    const written = `${top}/written${round}`;
    const child = startProcess(`const plan = ${JSON.stringify(plan)};
      process.env.TMPDIR = "${top}";
      console.log("ready");
      await w.createWorktree(plan);
      fs.writeFileSync(plan.folder + "/change", "child");
      fs.writeFileSync("${written}", "");
      await w.finishWorktree(plan, "Work");`);
    const exit = once(child, "exit");
    await once(child.stdout, "data");
    const began = performance.now();
    seed = (seed * 48271) % 2147483647;
    if (round) await setTimeout((span * seed) / 2147483647);
    // Odd rounds kill git too. In even rounds it outlives its parent.
    if (round && child.exitCode === null) process.kill(round % 2 ? -child.pid : child.pid, "SIGKILL");
    await exit;
    span ||= performance.now() - began;
    await setTimeout(100);

    const changed = fs.existsSync(written) || fs.existsSync(`${plan.folder}/change`);
    const branch = await finishWorktree(plan, "Recovered");
    assert.deepEqual(branch?.files, changed ? ["change"] : undefined, `round ${round}`);
    assert.deepEqual(await finishWorktree(plan, "Recovered"), branch);
    if (branch) made.push(branch.name);
    assertNoRemains(top);
  }
  t.diagnostic(`${made.length - 2} of 30 kills came after the child's change`);
  assert.deepEqual(branchesOf(repo), made.toSorted());
  assert.deepEqual([gitState(repo), filesOf(repo)], [state, files]);
});
