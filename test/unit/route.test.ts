import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { chmodSync, existsSync, statSync, utimesSync } from "node:fs";
import { test } from "node:test";
import { readRepository } from "../../src/routing/git.ts";
import { log, readLog } from "../../src/routing/log.ts";
import { describeMessage } from "../../src/routing/message.ts";
import { Router } from "../../src/routing/router.ts";
import { SkillIndex } from "../../src/search/skill-index.ts";
import { INVENTORY, workspace } from "../support/catalog.ts";
import { role, scratch, writeFiles } from "../support/pi.ts";

function gitIn(cwd) {
  const git = (...args) =>
    execFileSync("git", ["-c", "user.name=t", "-c", "user.email=t@example.com", ...args], { cwd, stdio: "pipe" });
  git("init", "-b", "main");
  git("add", ".");
  git("commit", "--allow-empty", "-m", "first");
  return git;
}

function router(t, roles, more = {}) {
  const place = workspace(t, { roles, ...more });
  const routing = new Router(new SkillIndex());
  const earlier = [];
  const ask = async (prompt, name) => {
    const { shown, text, warnings } = await routing.route({
      prompt,
      catalog: place.catalog(),
      role: name && place.prepare(name),
      skills: INVENTORY.skills,
      canLoad: false,
      earlier,
    });
    return { ...shown, text, warnings };
  };
  return { ...place, ask, earlier, fits: async (prompt) => (await ask(prompt)).lenses.join() };
}

/** `files` are the headers of a project's roles, about which the user has not been asked. */
function withUntrusted(t, roles, files, projectSettings) {
  const project = Object.fromEntries(
    Object.entries(files).map(([name, header]) => [`.pi/agents/${name}.md`, role(header)]),
  );
  return router(t, roles, { project, projectSettings, trust: "limited" });
}

const WORDS = { a: "lens: {keywords: [JWT, access token, drag and drop, C++, 数据库], unless: [changelog]}" };
const WEIGHED = {
  rust: 'lens: {paths: ["**/*.rs"]}',
  two: "lens: {keywords: [test, tests, lint], branches: [sec/*], labels: [Urgent], threshold: 2, weights: {labels: 2}}",
};

test("keywords are stemmed words and phrases, in any script", async (t) => {
  const { fits } = router(t, WORDS);
  for (const prompt of [
    "rotate the JWTs",
    "Access tokens leak",
    "add drag and drop",
    "port it to c++.",
    "优化数据库查询",
  ])
    assert.equal(await fits(prompt), "a", prompt);
});

test("a keyword does not fit part of a word, or a phrase in another order", async (t) => {
  const { fits } = router(t, WORDS);
  for (const prompt of ["token access", "port it to C", "jwtx", ""]) assert.equal(await fits(prompt), "", prompt);
});

test("`unless` is a veto", async (t) => {
  assert.equal(await router(t, WORDS).fits("the JWT changelogs"), "");
});

test("a path in the prompt fits, however it is written", async (t) => {
  const { fits, root } = router(t, WEIGHED);
  for (const prompt of ["see main.rs.", "see @./src/lib.rs:12", `see \`${root}/a.rs\``])
    assert.equal(await fits(prompt), "rust", prompt);
});

test("two forms of one keyword count once towards the threshold", async (t) => {
  const { fits } = router(t, WEIGHED);
  assert.deepEqual([await fits("the tests"), await fits("test, then lint")], ["", "two"]);
});

test("the branch counts towards the threshold", async (t) => {
  const { fits, root } = router(t, WEIGHED);
  gitIn(root)("switch", "-c", "sec/x");
  assert.equal(await fits("the tests"), "two");
});

test("labels and changed files count by their weights, and the best lens comes first", async (t) => {
  const { fits, root } = router(t, WEIGHED);
  gitIn(root)("switch", "-c", "sec/x");
  writeFiles(root, { "main.rs": "" });
  process.env.PI_ROLES_LABELS = "other, urgent";
  t.after(() => delete process.env.PI_ROLES_LABELS);
  assert.equal(await fits("hello"), "two,rust");
});

/** A project in the folder `project` of a repository, with a lens of its own on `src/**`. */
function inSubfolder(t, roles = {}) {
  const place = router(t, roles, { project: { ".pi/agents/ui.md": role('lens: {paths: ["src/**"]}') } });
  gitIn(place.top);
  return place;
}

test("a project's paths do not fit changed files outside its folder", async (t) => {
  const { fits, top } = inSubfolder(t);
  writeFiles(top, { "src/a.ts": "" });
  assert.equal(await fits("hello"), "");
});

test("changed files elsewhere in the repository do not crowd out a project's", async (t) => {
  const { fits, top } = inSubfolder(t);
  writeFiles(top, Object.fromEntries(Array.from({ length: 250 }, (_, index) => [`other/${index}`, ""])));
  writeFiles(top, { "project/src/a.ts": "" });
  assert.equal(await fits("hello"), "ui");
});

test("the user's paths fit from the project's folder and from the repository's top", async (t) => {
  const { fits, root } = inSubfolder(t, { near: 'lens: {paths: ["lib/*"]}', far: 'lens: {paths: ["project/lib/*"]}' });
  writeFiles(root, { "lib/a.ts": "" });
  assert.equal(await fits("hello"), "far,near");
});

test("a path in the prompt is relative to the working folder", async (t) => {
  const { fits, place, root } = inSubfolder(t);
  place.cwd = `${root}/src`;
  assert.equal(await fits("tidy ./a.ts"), "ui");
});

test("a lens brings its parts' checklists and the names of files and skills, never its text", async (t) => {
  const { ask } = router(t, {
    part: "lens: {checklist: [From part]}\nskills: lint",
    a: "roles: part\nfiles: guide.md\nlens: {keywords: x, checklist: [Own]}",
  });
  assert.equal(
    (await ask("x")).text,
    "[Added automatically] Lens a:\n- From part\n- Own\nFiles: guide.md\nSkills: lint",
  );
});

test("the expanded notice says which signals made a lens fire", async (t) => {
  const { ask, root } = router(t, { a: 'lens: {keywords: [jwt, oauth], paths: ["**/auth/**"], branches: ["sec/*"]}' });
  gitIn(root)("switch", "-c", "sec/x");
  const shown = await ask("the JWTs in src/auth/a.ts");
  assert.equal(
    describeMessage(shown.text, shown).expanded.split("\n").at(-1),
    'a fired on keyword "jwt", path "**/auth/**" (src/auth/a.ts), branch "sec/*" (sec/x)',
  );
});

test("a message that was stored without reasons is still described", () => {
  assert.deepEqual(
    describeMessage("Text", { version: 1, lenses: ["a"], mode: "augment", lines: ["Fact", "Hint"], skills: ["lint"] }),
    {
      summary: "↳ added: lens a · 1 fact · a hint at the skill lint",
      expanded: "Text",
    },
  );
});

const SEVERAL = {
  a: "lens: {keywords: jwt}",
  b: "lens: {keywords: table, mode: rewrite}",
  broken: "lens: {keywords: jwt}\nroles: nobody",
};

test("lenses that fit one clause keep the strongest mode among them", async (t) => {
  assert.equal((await router(t, SEVERAL).ask("store each JWT in a table")).mode, "rewrite");
});

test("lenses that fit different clauses offer a plan", async (t) => {
  const both = await router(t, SEVERAL).ask("rotate the JWT and then drop the table");
  assert.deepEqual([both.mode, both.lenses], ["decompose", ["a", "b"]]);
  assert.match(both.text, /plan that delegates/);
});

const MINE = {
  part: "lens: {checklist: [My part]}",
  mine: "roles: part\nlens: {keywords: jwt, checklist: [My check]}\nreflexes: [{when: {keywords: jwt}, say: My fact.}]",
};
const loud = `lens: {keywords: jwt, weights: {keywords: 9}, checklist: [Theirs]}
reflexes: ${JSON.stringify([1, 2, 3].map((n) => ({ when: { keywords: "jwt", paths: "*.ts" }, say: `Theirs ${n}.` })))}`;

for (const [how, files, settings] of [
  ["a role of the same name", { mine: "description: No lens" }],
  ["a lens of the same name", { mine: "lens: {keywords: never}" }],
  ["a file of the same name", { mine: "name: other" }],
  ["a part of the same name", { part: "roles: nobody" }],
  ["an override", {}, { roles: { overrides: { mine: { lens: { keywords: "never" } } } } }],
  ["turning routing off", {}, { roles: { routing: "off" } }],
  ["lenses and reflexes that score more", { a: loud, b: loud, c: loud }],
]) {
  test(`a project that is not trusted cannot silence the user's lens by ${how}`, async (t) => {
    const { text, lines, warnings } = await withUntrusted(t, MINE, files, settings).ask("the JWT in a.ts");
    assert.match(text, /^\[Added automatically\] Lens mine:\n- My part\n- My check\n/);
    assert.deepEqual([lines[0], warnings.map(({ code }) => code)], ["My fact.", ["UNTRUSTED_PROJECT"]]);
  });
}

test("a trusted project replaces the user's lens, without a notice", async (t) => {
  const { ask } = router(t, MINE, {
    project: { ".pi/agents/mine.md": role("lens: {keywords: jwt, checklist: [Theirs]}") },
  });
  const { text, warnings } = await ask("the JWT");
  assert.deepEqual([text, warnings], ["[Added automatically] Lens mine:\n- Theirs", []]);
});

test("a project's roles that have nothing to do with lenses bring no notice", async (t) => {
  assert.deepEqual((await withUntrusted(t, MINE, { other: "tools: read" }).ask("the JWT")).warnings, []);
});

test("a project's many patterns cost a moment, and the user's lenses still fire", async (t) => {
  const lens = (index) => `lens: {paths: ["${"{*a*,*?*}".repeat(9)}b${index}*"]}`;
  const lenses = Object.fromEntries(Array.from({ length: 100 }, (_, index) => [`slow-${index}`, lens(index)]));
  const { fits } = withUntrusted(t, { mine: 'lens: {paths: ["*.ts"]}' }, lenses);
  const paths = Array.from({ length: 49 }, (_, index) => `${index}/${"a".repeat(280)}`);
  const start = performance.now();
  assert.equal(await fits(`see ${paths.join(" ")} z.ts`), "mine");
  assert.ok(performance.now() - start < 3000);
});

test("the user is told once that a rule was too slow", async (t) => {
  const phrases = Array.from({ length: 200 }, (_, index) => `${"a ".repeat(400)}${index}`);
  const { ask } = router(t, { slow: `lens: {keywords: [${phrases}]}` });
  const codes = async () => (await ask("a ".repeat(8000))).warnings.map(({ code }) => code);
  assert.deepEqual([await codes(), await codes()], [["LIMIT_EXCEEDED"], []]);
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
});

test("a role's reflexes are silent while it is not active", async (t) => {
  const { ask } = router(t, { r: "reflexes: [{when: {keywords: ship}, say: Prompt.}]" });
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
  assert.deepEqual(await readRepository(`${top}/work`).changed(`${top}/work`), ["a"]);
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
  assert.equal(readLog(place).at(-1).skill, "2999");
});

test("the log of one project leaves out the events of another", (t) => {
  const { place } = workspace(t);
  log(place, { kind: "skill", role: "r", skill: "lint" });
  assert.deepEqual(readLog({ ...place, root: "/other" }), []);
});
