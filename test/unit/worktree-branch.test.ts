import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { findCheckout } from "../../src/subagents/git.ts";
import { changedFiles } from "../../src/subagents/snapshot.ts";
import { applyBranch, finishWorktree } from "../../src/subagents/worktree.ts";
import { writeFiles } from "../support/pi.ts";
import { applies, branchesOf, filesOf, git, gitState, lines, read, setUp } from "../support/repositories.ts";

test("binary files, renames, deletions, modes and links apply over the user's edits, twice as once", async (t) => {
  const { repo, work } = setUp(t, {
    a: lines(),
    bin: "\0a",
    gone: "g",
    run: "r",
    "d/x": "x",
    f: "f",
    ".gitignore": "*.log",
  });
  let wanted = {};
  const branch = await work((folder) => {
    fs.renameSync(`${folder}/a`, `${folder}/moved`);
    for (const name of ["gone", "d", "f"]) fs.rmSync(`${folder}/${name}`, { recursive: true });
    writeFiles(folder, { bin: Buffer.from([0, 255]), d: "a file now", "f/y": "in a folder", "kept.log": "k" });
    git(folder, "add", "--force", "kept.log");
    fs.chmodSync(`${folder}/run`, 0o755);
    fs.symlinkSync("run", `${folder}/link`);
    wanted = { ...filesOf(folder), moved: lines({ 3: "user" }) };
  });
  writeFiles(repo, { a: lines({ 3: "user" }) });
  for (const _ of [1, 2]) {
    await applies(branch);
    assert.deepEqual(filesOf(repo), wanted);
  }
});

const CONFLICTS = {
  "an edit to the same line": [{ a: lines({ 1: "child" }) }, { a: lines({ 1: "user" }) }, "a"],
  "an untracked file in the way": [{ x: "child" }, { x: "user" }, "x"],
  "an untracked folder in the way": [{ x: "child" }, { "x/y": "user" }, "x"],
  "an ignored file in the way": [{ ".gitignore": "", ".env": "child" }, { ".env": "user" }, ".env"],
  "an ignored file where a folder goes": [{ ".gitignore": "", ".env/x": "child" }, { ".env": "user" }, ".env"],
  "a folder of ignored files in the way": [{ x: "child" }, { "x/y.log": "user" }, "x"],
};
for (const [name, [child, user, conflict]] of Object.entries(CONFLICTS)) {
  test(`${name} is a conflict, and nothing changes`, async (t) => {
    const { repo, work } = setUp(t);
    const branch = await work({ ...child, harmless: "h" });
    writeFiles(repo, user);
    const before = [filesOf(repo), gitState(repo)];
    assert.deepEqual(await applyBranch(branch), { conflicts: [conflict] });
    assert.deepEqual([filesOf(repo), gitState(repo)], before);
  });
}

test("a second task continues a waiting branch, and starts afresh once that is applied or deleted", async (t) => {
  const { repo, work } = setUp(t);
  const first = await work({ one: "1" });
  writeFiles(repo, { user: "u" });
  assert.deepEqual(await work({}, { earlier: first }), first);
  const second = await work({ two: "2" }, { earlier: first });
  assert.deepEqual([second.name, second.base, second.files], [first.name, first.base, ["one", "two"]]);
  await applies(second);
  writeFiles(repo, { one: "edited since" });
  const third = await work({ three: "3" }, { earlier: second });
  assert.deepEqual([third.name, third.files], ["roles/worker-2", ["three"]]);
  git(repo, "branch", "-D", third.name);
  await assert.rejects(applyBranch(third), /deleted/);
  const fourth = await work({ four: "4" }, { earlier: third });
  assert.deepEqual(fourth.files, ["four"]);
  assert.equal(await work((folder) => fs.rmSync(`${folder}/four`), { earlier: fourth }), undefined);
  assert.deepEqual(branchesOf(repo), ["main", "roles/worker"]);
});

test("a branch that the user took by hand, or has checked out, is never moved", async (t) => {
  const { repo, start, work } = setUp(t);
  const earlier = await work({ one: "1" });
  const plan = await start({ earlier });
  git(repo, "cherry-pick", "-n", earlier.name);
  assert.deepEqual((await work({ two: "2" }, { earlier })).files, ["two"]);
  git(repo, "checkout", earlier.name);
  const state = gitState(repo);
  writeFiles(plan.folder, { three: "3" });
  assert.deepEqual((await finishWorktree(plan, "Work")).files, ["one", "three"]);
  assert.deepEqual(gitState(repo), state);
});

test("a worktree whose repository has moved keeps its files", async (t) => {
  const { repo, start } = setUp(t);
  const plan = await start();
  writeFiles(plan.folder, { x: "child" });
  fs.renameSync(repo, `${repo}-moved`);
  await assert.rejects(finishWorktree(plan, "Work"), /moved or deleted/);
  assert.equal(read(plan.folder, "x"), "child");
});

test("changed files are absolute, and finding them writes nothing and runs no filter", async (t) => {
  const { repo } = setUp(t);
  git(repo, "config", "filter.x.clean", `touch ${repo}/ran; cat`);
  writeFiles(repo, { "src/b": "c\n", "new/é": "n", "x.log": "", ".git/info/attributes": "* filter=x" });
  const state = gitState(repo);
  assert.deepEqual(await changedFiles(await findCheckout(`${repo}/src`)), [`${repo}/src/b`, `${repo}/new/é`]);
  assert.deepEqual([gitState(repo), fs.existsSync(`${repo}/ran`)], [state, false]);
});
