import assert from "node:assert/strict";
import { readdirSync, readFileSync, statSync, writeFileSync } from "node:fs";
import { test } from "node:test";
import fc from "fast-check";
import { hintMessage } from "../../src/routing/router.ts";
import { hintsFor } from "../../src/search/hints.ts";
import { SkillIndex } from "../../src/search/skill-index.ts";
import { pairCounter, search, TextIndex } from "../../src/search/text-index.ts";
import { queryTerms } from "../../src/search/words.ts";
import { workspace } from "../support/catalog.ts";
import { scratch, skill, writeFiles } from "../support/pi.ts";

const SKILLS = {
  commit: ["Records work in git", "Stage each hunk. To undo a deployment, use db-restore."],
  "db-restore": ["Brings back a backup", "Stop the writers first. 备份数据库"],
  plan: ["Breaks a feature into steps", "List the risks."],
  pricing: ["Chooses a price for each plan", "Compare the tiers."],
  polars: ["Fast data frames", "Prefer lazy queries."],
};

function install(t, written = SKILLS) {
  const folder = scratch(t);
  const skills = Object.entries(written).map(([name, [description, body]]) => {
    writeFiles(folder, { [`${name}.md`]: skill(name, description, body) });
    return { name, description, filePath: `${folder}/${name}.md` };
  });
  const names = (found) => found.map(({ name }) => name);
  return {
    folder,
    skills,
    find: (query, most = 5, index = new SkillIndex(folder)) => names(index.search(skills, query, most)),
    hints: (prompt, listed) => names(hintsFor(new SkillIndex(), skills, prompt, ({ name }) => name === listed)),
    /** Saves the index, and gives its file. */
    async save() {
      const index = new SkillIndex(folder);
      index.rank(skills, "anything");
      await index.save();
      const saved = `${folder}/pi-roles/skill-index`;
      return `${saved}/${readdirSync(saved)[0]}`;
    },
  };
}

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

test("a scan for a query's terms scores as the table of every word does", async () => {
  const root = fc.constantFrom(..."happ fil rel possi sensi formal us hop c x9 agre ar do a i".split(" "));
  const ending = fc.constantFrom("", ..."y ies e es ed ing ational bility ble bly ness izer ency ++ #".split(" "));
  const word = fc.tuple(root, ending, fc.constantFrom(" ", "_", "-", ". ")).map((pieces) => pieces.join(""));
  const text = fc.array(word, { maxLength: 30 }).map((words) => words.join(""));
  const isSame = async (texts, query) => {
    const table = await new TextIndex(() => texts).tabulate();
    const terms = queryTerms(query);
    assert.deepEqual(new TextIndex(() => texts).scores(terms), new TextIndex(() => [], table).scores(terms));
  };
  await fc.assert(fc.asyncProperty(fc.array(text, { minLength: 1 }), text, isSame), { seed: 1, numRuns: 500 });
});

test("what another skill says when it names a skill counts for that skill", (t) => {
  assert.ok(install(t).find("deployment").includes("db-restore"));
});

test("a prompt that holds a skill's name gets a hint at it", (t) => {
  const { hints } = install(t);
  const filler = "once the nightly import of the regional sales figures has finished";
  for (const [prompt, name] of [
    ["commit my changes", "commit"],
    ["commit", "commit"],
    [`${filler}, commit the lot`, "commit"],
    [`${filler}, run db-restore`, "db-restore"],
    [`${filler}, use the plan skill`, "plan"],
    [`Plan what happens ${filler}`, "plan"],
  ])
    assert.ok(hints(prompt).includes(name), prompt);
});

test("a name that other skills use as a plain word brings no hint from the middle of a long prompt", (t) => {
  assert.deepEqual(install(t).hints("tell my sister that the holiday plan moved to early June, near Lisbon"), []);
});

test("a prompt's first word brings no hint at a skill that the rest of it does not suit", (t) => {
  const prompt = "Plan to bring back a backup, compare price tiers and stage each hunk of lazy data frames in git";
  assert.deepEqual(install(t).hints(prompt).includes("plan"), false);
});

test("a prompt that only steers gets no hint, although a skill has its very words", (t) => {
  const { hints } = install(t, { ...SKILLS, ci: ["Run the tests, fix the build", "Run tests. Fix the build."] });
  assert.deepEqual(hints("run the tests and fix the build"), []);
});

test("of two skills with the same words, the one that has them in the query's order comes first", (t) => {
  const { find } = install(t, { aa: ["Helps", "Notes for a release."], bb: ["Helps", "Release a note for."] });
  assert.deepEqual([find("release notes")[0], find("notes on the release")[0]], ["bb", "aa"]);
});

test("words are a pair across stop words and endings, in any script, and each pair counts once", () => {
  for (const [query, text, pairs] of [
    ["sign contracts", "signing the contract, and sign a contract", 1],
    ["sign contracts", "sign every old contract", 0],
    ["sign contracts", "signal contract", 0],
    ["modern c++ templates", "modern c++ templates", 2],
    ["größe ändern", "die größe ändern", 1],
    ["创建表格", "可以创建一个表格", 1],
    ["contract", "contract contract", 0],
  ])
    assert.equal(pairCounter(query)(text), pairs, `${query} in ${text}`);
});

test("a listed skill gets no hint when the prompt names it", (t) => {
  assert.deepEqual(install(t).hints("commit my changes", "commit"), []);
});

test("search gives a skill that the query names, although others score more", (t) => {
  const query = "bring back a backup, stop writers, fast lazy data frames queries, commit";
  assert.ok(install(t).find(query, 2).includes("commit"));
});

test("a subagent's task gets the line that a prompt would", (t) => {
  const { skills } = install(t);
  const { catalog, prepare } = workspace(t, { roles: { bare: "" } });
  const line = (prompt) =>
    hintMessage(new SkillIndex(), { prompt, catalog: catalog(), role: prepare("bare"), skills, canLoad: true })
      ?.content;
  assert.deepEqual(
    [line("commit my changes"), line("write a poem")],
    ["[Added automatically] Unlisted skills that may fit (load_skill): commit", undefined],
  );
});

test("a saved index ranks as a scan does, in any script", async (t) => {
  const { folder, skills, save } = install(t);
  await save();
  for (const query of ["stop the writers of a backup", "备份"]) {
    const ranked = new SkillIndex(folder).rank(skills, query);
    assert.deepEqual([ranked[0].skill.name, ranked], ["db-restore", new SkillIndex().rank(skills, query)]);
  }
});

test("a saved index is used, and not written again", async (t) => {
  const { save } = install(t);
  const { mtimeMs } = statSync(await save());
  assert.equal(statSync(await save()).mtimeMs, mtimeMs);
});

test("a saved index is owner-only", async (t) => {
  assert.equal(statSync(await install(t).save()).mode & 0o077, 0);
});

test("an edited skill is found by its new words", async (t) => {
  const { folder, find, save } = install(t);
  await save();
  writeFiles(folder, { "plan.md": skill("plan", SKILLS.plan[0], "Draw a roadmap.") });
  assert.deepEqual(find("roadmap"), ["plan"]);
});

test("a damaged index is passed over", async (t) => {
  const { find, save } = install(t);
  const path = await save();
  const good = readFileSync(path, "utf8");
  for (const damaged of ["", good.slice(0, -40), good.replace(";risk 2", ";risk 1"), "null\nnull"]) {
    assert.notEqual(damaged, good);
    writeFileSync(path, damaged);
    assert.deepEqual(find("risks"), ["plan"]);
  }
});

test("search works where the index cannot be saved", async (t) => {
  const { folder, find } = install(t);
  writeFiles(folder, { "pi-roles": "a file, not a folder" });
  const index = new SkillIndex(folder);
  find("backup", 5, index);
  await index.save();
  assert.deepEqual(find("risks", 5, index), ["plan"]);
});

test("only the sixteen newest indexes are kept", async (t) => {
  const { folder, skills } = install(t);
  for (let count = 0; count < 20; count++) {
    const index = new SkillIndex(folder);
    index.rank([{ ...skills[0], filePath: `${folder}/${count}.md` }], "git");
    await index.save();
  }
  assert.equal(readdirSync(`${folder}/pi-roles/skill-index`).length, 16);
});
