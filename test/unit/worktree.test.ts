import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import fs from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { Baseline } from "../../src/subagents/baseline.ts";
import { findCheckout } from "../../src/subagents/git.ts";
import { changedFiles } from "../../src/subagents/snapshot.ts";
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

// No settings of the machine's, and so no user.name.
Object.assign(process.env, { GIT_CONFIG_GLOBAL: "/dev/null", GIT_CONFIG_NOSYSTEM: "1" });
const env = { ...process.env, GIT_OPTIONAL_LOCKS: "0" };
const SETTINGS = ["user.name=t", "user.email=t@localhost", "protocol.file.allow=always"].flatMap((s) => ["-c", s]);
const git = (cwd, ...args) =>
  execFileSync("git", [...SETTINGS, ...args], { cwd, env, stdio: "pipe" })
    .toString()
    .trim();
const read = (folder, name) => fs.readFileSync(`${folder}/${name}`, "utf8");
const lines = (edits = {}) => Array.from({ length: 80 }, (_, at) => `${edits[at] ?? `line ${at}`}\n`).join("");

function init(folder, files) {
  fs.mkdirSync(folder, { recursive: true });
  git(folder, "init", "-b", "main");
  git(folder, "config", "user.useConfigOnly", "true");
  if (files) commit(folder, files);
  return folder;
}

function commit(folder, files) {
  writeFiles(folder, files);
  git(folder, "add", "-A");
  git(folder, "commit", "-m", "Commit");
}

function setUp(t, files = { a: lines(), "src/b": "b\n", ".gitignore": "*.log\n.env\nnode_modules\n" }) {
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
function filesOf(folder, prefix = "") {
  const entries = fs.readdirSync(folder, { withFileTypes: true }).flatMap((entry) => {
    const path = `${folder}/${entry.name}`;
    if (entry.name === ".git") return [];
    if (entry.isDirectory()) return Object.entries(filesOf(path, `${prefix}${entry.name}/`));
    if (entry.isSymbolicLink()) return [[prefix + entry.name, `-> ${fs.readlinkSync(path)}`]];
    return [[prefix + entry.name, (fs.statSync(path).mode & 0o100 ? "+x " : "") + fs.readFileSync(path, "latin1")]];
  });
  return Object.fromEntries(entries);
}

const gitState = (repo) => [
  fs.readFileSync(`${repo}/.git/index`),
  fs.statSync(`${repo}/.git/index`).mtimeMs,
  read(repo, ".git/HEAD"),
  git(repo, "rev-parse", "HEAD"),
  git(repo, "stash", "list"),
];
const branchesOf = (repo) => git(repo, "for-each-ref", "--format=%(refname:short)").split("\n");
const applies = async (branch) => assert.deepEqual(await applyBranch(branch), { conflicts: [] });

function assertNoRemains(top) {
  const list = (folder) => (fs.existsSync(folder) ? fs.readdirSync(folder) : []);
  const aside = list(`${top}/repo/.git`).filter((name) => name.startsWith("pi-roles-"));
  assert.deepEqual([...list(`${top}/trees`), ...list(`${top}/repo/.git/worktrees`), ...aside], []);
}

/** Another process, with the module as `w`, in a process group of its own. */
function startProcess(code) {
  const module = new URL("../../src/subagents/worktree.ts", import.meta.url);
  const script = `import fs from "node:fs"; import * as w from "${module}"; ${code}`;
  const stdio = ["ignore", "pipe", "inherit"];
  return spawn(process.execPath, ["--import", "tsx", "--input-type=module", "-e", script], { detached: true, stdio });
}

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
