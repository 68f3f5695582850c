import assert from "node:assert/strict";
import fs from "node:fs";
import { test } from "node:test";
import { Baseline } from "../../src/subagents/baseline.ts";
import {
  applyBranch,
  createWorktree,
  diffOfBranch,
  diffSoFar,
  finishWorktree,
  ignoredFiles,
  planWorktree,
} from "../../src/subagents/worktree.ts";
import { scratch, writeFiles } from "../support/pi.ts";
import {
  applies,
  assertNoRemains,
  branchesOf,
  commit,
  filesOf,
  git,
  gitState,
  init,
  lines,
  read,
  setUp,
} from "../support/repositories.ts";

test("a child starts from uncommitted work, and the user's files change only when its branch is applied", async (t) => {
  const { top, repo, start } = setUp(t);
  writeFiles(repo, { a: "stashed" });
  git(repo, "stash");
  writeFiles(repo, { staged: "1", a: lines({ 0: "user" }) });
  git(repo, "add", "staged");
  writeFiles(repo, { staged: "2", "new/ü n\ttracked": "u", ".env": "secret" });
  const [state, files] = [gitState(repo), filesOf(repo)];

  const plan = await start({ cwd: `${repo}/src` });
  assert.equal(plan.cwd, `${plan.folder}/src`);
  assert.deepEqual({ ...filesOf(plan.folder), ".env": "secret" }, files);
  assert.ok(!fs.existsSync(`${plan.folder}/.env`));
  for (const folder of [plan.folder, `${top}/trees`]) assert.equal(fs.statSync(folder).mode & 0o777, 0o700);
  assert.equal(git(plan.cwd, "status", "--porcelain"), "");
  assert.ok(git(repo, "worktree", "list").includes(plan.folder));

  writeFiles(plan.folder, { a: lines({ 0: "user", 40: "child" }), é: "new\n" });
  const diff = await diffSoFar(plan);
  assert.match(diff, /^\+child$/m);
  assert.doesNotMatch(diff, /^\+user$/m);
  const branch = await finishWorktree(plan, "Work");
  assert.equal(branch.diffstat, "2 files changed, 2 insertions(+), 1 deletion(-)");
  assert.deepEqual([branch.name, branch.files], ["roles/worker", ["a", "é"]]);
  assert.equal(await diffOfBranch(branch), diff);
  assert.deepEqual(await finishWorktree(plan, "Work"), branch);
  assert.deepEqual([gitState(repo), filesOf(repo)], [state, files]);
  assertNoRemains(top);

  await applies(branch);
  assert.equal(read(repo, "a"), lines({ 0: "user", 40: "child" }));
  assert.deepEqual(gitState(repo), state);
});

test("a child that changes nothing, or makes only ignored files, leaves nothing", async (t) => {
  const { top, repo, start } = setUp(t);
  const plan = await start();
  writeFiles(plan.folder, { ".env": "x", "node_modules/p/index.js": "x" });
  fs.chmodSync(`${plan.folder}/node_modules/p`, 0o500);
  assert.deepEqual(await ignoredFiles(plan), [".env", "node_modules/"]);
  assert.equal(await finishWorktree(plan, "Work"), undefined);
  assert.deepEqual(branchesOf(repo), ["main"]);
  assertNoRemains(top);
});

test("outside git a worktree is refused, and no files have changed", async (t) => {
  const top = scratch(t);
  await assert.rejects(planWorktree(top, `${top}/w`, "b"), { code: "NOT_ALLOWED", message: /git init/ });
  assert.equal(await Baseline.take(top), undefined);
});

test("a bad branch name and a folder that is in use are refused, and the folder is left alone", async (t) => {
  const { top, repo, start } = setUp(t);
  await assert.rejects(planWorktree(repo, `${top}/w`, "a..b"), /branch's name/);
  const first = await start();
  const second = await planWorktree(repo, first.folder, "b");
  await assert.rejects(createWorktree(second), /already holds files/);
  assert.equal(await finishWorktree(second, "Work"), undefined);
  assert.deepEqual(filesOf(first.folder), filesOf(repo));
});

const STATES = {
  "with no commit yet": (repo) => {
    fs.rmSync(`${repo}/.git`, { recursive: true });
    init(repo);
  },
  "on a detached HEAD": (repo) => git(repo, "checkout", "--detach"),
  "in the middle of a merge": (repo) => {
    git(repo, "checkout", "-b", "other");
    commit(repo, { a: "theirs\n" });
    git(repo, "checkout", "main");
    commit(repo, { a: "ours\n" });
    assert.throws(() => git(repo, "merge", "other"));
  },
  "with edits that git was told to overlook": (repo) => {
    git(repo, "update-index", "--assume-unchanged", "a");
    git(repo, "update-index", "--skip-worktree", "src/b");
    writeFiles(repo, { a: "local", "src/b": "local" });
  },
  "with a split index": (repo) => git(repo, "update-index", "--split-index"),
  "with a branch in the way of the name": (repo) => git(repo, "branch", "roles"),
  "with a branch left locked": (repo) => writeFiles(repo, { ".git/refs/heads/roles/worker.lock": "" }),
  "with hooks and signing, none of which run": (repo) => {
    for (const hook of ["post-checkout", "pre-commit", "reference-transaction", "post-index-change"]) {
      fs.writeFileSync(`${repo}/.git/hooks/${hook}`, `#!/bin/sh\ntouch ${repo}/ran\nexit 1`, { mode: 0o755 });
    }
    git(repo, "config", "commit.gpgSign", "true");
    git(repo, "config", "gpg.program", "false");
  },
  "with GIT_DIR and GIT_INDEX_FILE set": (repo, t) => {
    Object.assign(process.env, { GIT_DIR: `${init(`${repo}/../other`)}/.git`, GIT_INDEX_FILE: `${repo}/index` });
    t.after(() => delete process.env.GIT_DIR && delete process.env.GIT_INDEX_FILE);
  },
};
for (const [name, arrange] of Object.entries(STATES)) {
  test(`a child's work comes back ${name}`, async (t) => {
    const { repo, start } = setUp(t);
    arrange(repo, t);
    const [files, index] = [filesOf(repo), git(repo, "ls-files", "--stage", "-v")];
    const plan = await start();
    assert.deepEqual(filesOf(plan.folder), files);
    writeFiles(plan.folder, { "src/b": "child" });
    await applies(await finishWorktree(plan, "Work"));
    assert.deepEqual([filesOf(repo), git(repo, "ls-files", "--stage", "-v")], [{ ...files, "src/b": "child" }, index]);
  });
}

test("files that a sparse checkout leaves out are not taken for deleted", async (t) => {
  const { repo, work } = setUp(t, { "in/a": "a", "out/b": "b", "out/c": "c" });
  git(repo, "sparse-checkout", "set", "--sparse-index", "in");
  const branch = await work({ "in/a": "child", "out/c": "child" });
  assert.deepEqual(branch.files, ["in/a", "out/c"]);
  await applies(branch);
  assert.deepEqual(filesOf(repo), { "in/a": "child", "out/c": "child" });
});

test("a child sees and changes the files of submodules and nested repositories", async (t) => {
  const { top, repo, start } = setUp(t);
  git(repo, "submodule", "add", init(`${top}/library`, { s: "s" }), "sub");
  commit(repo, {});
  writeFiles(init(`${repo}/nested`), { n: "n" });
  writeFiles(repo, { "sub/s": "dirty" });
  const index = fs.readFileSync(`${repo}/.git/modules/sub/index`);
  const plan = await start();
  assert.deepEqual(filesOf(plan.folder), filesOf(repo));
  writeFiles(plan.folder, { "sub/s": "child", "sub/t": "child", "nested/n": "child" });
  init(`${plan.folder}/own`, { o: "o" });
  const wanted = filesOf(plan.folder);
  await applies(await finishWorktree(plan, "Work"));
  assert.deepEqual(filesOf(repo), wanted);
  assert.deepEqual(fs.readFileSync(`${repo}/.git/modules/sub/index`), index);
});

test("fetching a submodule is no change, and writing in its empty folder is one", async (t) => {
  const { top, repo, work } = setUp(t);
  git(repo, "submodule", "add", init(`${top}/library`, { s: "s" }), "sub");
  commit(repo, {});
  git(repo, "submodule", "deinit", "sub");
  assert.equal(await work((folder) => git(folder, "submodule", "update", "--init")), undefined);
  await applies(await work({ "sub/new": "child" }));
  assert.equal(read(repo, "sub/new"), "child");
});

test("a child's child works on its parent's worktree, and its branch outlives that", async (t) => {
  const { top, repo, start, work } = setUp(t);
  const parent = await start();
  writeFiles(parent.folder, { p: "parent" });
  await applies(await work((folder) => fs.copyFileSync(`${folder}/p`, `${folder}/c`), { cwd: parent.cwd }));
  assert.ok(!fs.existsSync(`${repo}/c`));
  const late = await start({ cwd: parent.cwd });
  writeFiles(late.folder, { late: "late" });
  assert.deepEqual((await finishWorktree(parent, "Work")).files, ["c", "p"]);
  const branch = await finishWorktree(late, "Work");
  assert.match(await diffOfBranch(branch), /\+late/);
  await assert.rejects(applyBranch(branch), /cherry-pick/);
  assertNoRemains(top);
});

test("a worktree inside the repository is not copied into its siblings", async (t) => {
  const { repo, start } = setUp(t);
  await createWorktree(await planWorktree(repo, `${repo}/trees/one`, "one"));
  assert.ok(!fs.existsSync(`${(await start()).folder}/trees`));
});

test("the final files count, whatever the child did with git", async (t) => {
  const { work } = setUp(t);
  const branch = await work((folder) => {
    git(folder, "checkout", "-b", "mine");
    commit(folder, { committed: "c", ".gitignore": "a\n" });
    git(folder, "rm", "--cached", "a");
    writeFiles(folder, { loose: "l" });
    writeFiles(git(folder, "rev-parse", "--absolute-git-dir"), { "index.lock": "" });
    fs.rmSync(`${folder}/.git`);
  });
  assert.deepEqual(branch.files, [".gitignore", "committed", "loose"]);
});

test("a file whose name is not UTF-8 is kept", { skip: process.platform !== "linux" }, async (t) => {
  const { repo, work } = setUp(t);
  const path = (folder) => Buffer.concat([Buffer.from(`${folder}/`), Buffer.from([0xe9])]);
  await applies(await work((folder) => fs.writeFileSync(path(folder), "x")));
  assert.equal(fs.readFileSync(path(repo), "utf8"), "x");
});
