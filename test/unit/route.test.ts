import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, statSync, utimesSync } from "node:fs";
import { test } from "node:test";
import { readRepository } from "../../src/routing/git.ts";
import { log, readLog } from "../../src/routing/log.ts";
import { route } from "../../src/routing/route.ts";
import { search } from "../../src/search/rank.ts";
import { INVENTORY, workspace } from "../support/catalog.ts";
import { scratch, writeFiles } from "../support/pi.ts";

function gitIn(cwd) {
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd, stdio: "pipe" });
  git("init", "-b", "main");
  git("add", ".");
  git("commit", "--allow-empty", "-m", "first");
  return git;
}

function router(t, roles) {
  const place = workspace(t, { roles });
  const earlier = [];
  const ask = async (prompt, role) => {
    const decision = await route({
      prompt,
      catalog: place.catalog(),
      role: role && place.prepare(role),
      skills: [],
      canLoad: true,
      earlier,
    });
    return { ...decision.shown, text: decision.text };
  };
  return { ...place, ask, earlier, fits: async (prompt) => (await ask(prompt)).lenses.join() };
}

test("keywords are stemmed words and phrases, in any script, and `unless` is a veto", async (t) => {
  const { fits } = router(t, {
    a: "lens: {keywords: [JWT, access token, drag and drop, C++, 数据库], unless: [changelog]}",
  });
  for (const prompt of [
    "rotate the JWTs",
    "Access tokens leak",
    "add drag and drop",
    "port it to c++.",
    "优化数据库查询",
  ])
    assert.equal(await fits(prompt), "a", prompt);
  for (const prompt of ["token access", "port it to C", "jwtx", "the JWT changelogs", ""])
    assert.equal(await fits(prompt), "", prompt);
});

test("paths, branches and labels count, each by its weight, towards the threshold", async (t) => {
  const { fits, root } = router(t, {
    rust: 'lens: {paths: ["**/*.rs"]}',
    two: "lens: {keywords: [test, tests, lint], branches: [sec/*], labels: [Urgent], threshold: 2, weights: {labels: 2}}",
  });
  for (const prompt of ["see main.rs.", "see @./src/lib.rs:12", `see \`${root}/a.rs\``])
    assert.equal(await fits(prompt), "rust", prompt);
  assert.deepEqual([await fits("the tests"), await fits("test, then lint")], ["", "two"]);
  gitIn(root)("switch", "-c", "sec/x");
  assert.equal(await fits("the tests"), "two");
  writeFiles(root, { "main.rs": "" });
  process.env.PI_ROLES_LABELS = "other, urgent";
  t.after(() => delete process.env.PI_ROLES_LABELS);
  assert.equal(await fits("hello"), "two,rust");
});

test("a lens brings its parts' checklists and the names of files and skills, never its text", async (t) => {
  const { catalog } = router(t, {
    part: "lens: {checklist: [From part]}\nskills: lint",
    a: "roles: part\nfiles: guide.md\nlens: {keywords: x, checklist: [Own]}",
  });
  const { text } = await route({
    prompt: "x",
    catalog: catalog(),
    skills: INVENTORY.skills,
    canLoad: true,
    earlier: [],
  });
  assert.equal(text, "[Added automatically] Lens a:\n- From part\n- Own\nFiles: guide.md\nSkills: lint");
});

test("several lenses mean decompose only when they fit different parts of the request", async (t) => {
  const { ask } = router(t, {
    a: "lens: {keywords: jwt}",
    b: "lens: {keywords: table, mode: rewrite}",
    broken: "lens: {keywords: jwt}\nroles: nobody",
  });
  assert.equal((await ask("store each JWT in a table")).mode, "rewrite");
  const both = await ask("rotate the JWT and then drop the table");
  assert.deepEqual([both.mode, both.lenses], ["decompose", ["a", "b"]]);
  assert.match(both.text, /plan that delegates/);
});

test("reflexes rank state with prompt, then state, then prompt, within the caps", async (t) => {
  const reflexes = [
    { when: { keywords: "ship" }, say: "Prompt." },
    { when: { keywords: "ship" }, say: "Pinned.", pinned: true },
    { when: { git: "dirty" }, say: "x".repeat(598) },
    { when: { git: "dirty" }, say: "State." },
    { when: { git: "staged" }, say: "Not so." },
    { when: { keywords: "ship", git: "dirty" }, say: "Both." },
  ];
  const { ask, root, earlier } = router(t, { r: `reflexes: ${JSON.stringify(reflexes)}` });
  gitIn(root);
  writeFiles(root, { new: "" });
  const rounds = [];
  for (let round = 0; round < 6; round++) {
    earlier.push(await ask("ship it", "r"));
    rounds.push(
      earlier
        .at(-1)
        .lines.map((line) => line.slice(0, 7))
        .join(" "),
    );
  }
  assert.deepEqual(rounds, [
    "Both. State. Prompt.",
    "Both. State. Prompt.",
    "xxxxxxx",
    "xxxxxxx",
    "Pinned.",
    "Pinned.",
  ]);
  assert.equal((await ask("ship it")).text, "");
});

test("git states follow a commit on its way to the remote", async (t) => {
  const top = scratch(t);
  writeFiles(top, { "work/a": "" });
  execFileSync("git", ["init", "--bare", "-q", `${top}/remote`]);
  const git = gitIn(`${top}/work`);
  const states = async (cwd = `${top}/work`) => {
    const all = ["dirty", "staged", "unpushed", "just-pushed", "default-branch"];
    const holds = await Promise.all(all.map((state) => readRepository(cwd).is(state)));
    return all.filter((_, index) => holds[index]).join();
  };
  assert.deepEqual([await states(top), await states()], ["", "default-branch"]);
  git("remote", "add", "origin", `${top}/remote`);
  git("switch", "-c", "topic");
  writeFiles(top, { "work/a": "changed" });
  assert.equal(await states(), "dirty,unpushed");
  git("add", ".");
  assert.equal(await states(), "dirty,staged,unpushed");
  git("commit", "-m", "second");
  git("push", "-u", "origin", "topic");
  assert.equal(await states(), "just-pushed");
});

test("reading git runs none of the repository's programs, and writes nothing", async (t) => {
  const top = scratch(t);
  writeFiles(top, { "work/a": "one", "work/.gitattributes": "a filter=x", spy: `#!/bin/sh\ntouch ${top}/ran; cat` });
  chmodSync(`${top}/spy`, 0o755);
  const git = gitIn(`${top}/work`);
  for (const key of ["core.fsmonitor", "filter.x.clean", "filter.x.process"]) git("config", key, `${top}/spy`);
  git("config", "filter.x.required", "true");
  writeFiles(top, { "work/a": "two" });
  utimesSync(`${top}/work/.gitattributes`, 1, 1);
  const indexed = statSync(`${top}/work/.git/index`).mtimeMs;
  assert.deepEqual(await readRepository(`${top}/work`).changed(), ["a"]);
  assert.deepEqual([existsSync(`${top}/ran`), statSync(`${top}/work/.git/index`).mtimeMs], [false, indexed]);
});

test("a git that hangs costs only the rules that need it", async (t) => {
  const { ask, top } = router(t, {
    a: "lens: {keywords: jwt, paths: [x]}\nreflexes: [{when: {git: dirty}, say: Dirty.}]",
  });
  writeFiles(top, { "bin/git": "#!/bin/sh\nexec sleep 600" });
  chmodSync(`${top}/bin/git`, 0o755);
  const { PATH } = process.env;
  process.env.PATH = `${top}/bin:${PATH}`;
  t.after(() => Object.assign(process.env, { PATH }));
  const { lenses, lines } = await ask("a JWT");
  assert.deepEqual([lenses, lines], [["a"], []]);
});

test("the log keeps its newest events within its size", (t) => {
  const { place, agentDir } = workspace(t);
  for (let index = 0; index < 3000; index++) log(place, { kind: "skill", role: "r".repeat(1000), skill: `${index}` });
  const size = (ending) => statSync(`${agentDir}/pi-roles/routing.jsonl${ending}`).size;
  assert.ok(size("") + size(".1") < 1_100_000);
  assert.deepEqual([readLog(place).at(-1).skill, readLog({ ...place, root: "/other" })], ["2999", []]);
});

test("search handles stems, name fragments and scripts without spaces", () => {
  const items = [
    { name: "sheets", description: "飞书电子表格：创建和操作表格" },
    { name: "calendar", description: "会議の予定を管理する" },
    { name: "code-reviewer", description: "Finds faults" },
  ];
  const found = ["帮我创建一个表格", "予定を見せて", "reviewing my code", "calen", "the"].map((query) =>
    search(items, query)
      .map(({ name }) => name)
      .join(),
  );
  assert.deepEqual(found, ["sheets", "calendar", "code-reviewer", "calendar", ""]);
});
