import assert from "node:assert/strict";
import { symlinkSync } from "node:fs";
import { test } from "node:test";
import { readPastUse } from "../../src/search/past-use.ts";
import { groupSkills } from "../../src/search/skill-groups.ts";
import { called, conversation, said } from "../support/conversations.ts";
import { scratch, writeFiles } from "../support/pi.ts";

const LOOSE = { source: "auto", origin: "top-level", scope: "user" };
const at = (folder, names, sourceInfo = {}) =>
  names.split(" ").map((name) => ({
    name,
    description: "",
    filePath: `${folder}/${name}/SKILL.md`,
    sourceInfo: { ...LOOSE, ...sourceInfo },
  }));
const grouped = (skills, uses = {}) =>
  groupSkills(skills.flat(), new Map(Object.entries(uses)), "/agent").map(
    ({ name, skills }) => `${name}: ${skills.map((skill) => skill.name).join(" ")}`,
  );

test("packages, clones and folders give their names to roles", () => {
  const pack = (source, names) => at("/p/skills", names, { origin: "package", source, baseDir: "/p" });
  const skills = [
    pack("npm:@acme/pi-deploy-skills@1.2.0", "a b"),
    pack("git:github.com/dotnet/skills@v1", "c d"),
    at("/home/me/code/superpowers/skills", "e f"),
    at("/home/me/.claude/skills/writing", "g h"),
    at("/agent/skills", "alone"),
  ];
  assert.deepEqual(grouped(skills), ["deploy: a b", "dotnet: c d", "superpowers: e f", "writing: g h"]);
});

test("one repository that holds every skill is split by its folders", () => {
  const skills = [at("/dotfiles/skills/work", "a b c"), at("/dotfiles/skills/home", "d e")];
  assert.deepEqual(grouped(skills), ["work: a b c", "home: d e"]);
});

test("flat skills are grouped by the start of their names, and then by topic", () => {
  const skills = at("/agent/skills", "lark-doc lark-im lark-task seo-audit ads pricing create-a create-b create-c");
  assert.deepEqual(grouped([skills]), ["marketing: ads pricing seo-audit", "lark: lark-doc lark-im lark-task"]);
});

test("flat skills are grouped by the repository that their installer noted", (t) => {
  const top = scratch(t);
  const sources = { a: "obra/superpowers", b: "obra/superpowers", c: "acme/skills", d: "acme/skills" };
  const skills = Object.fromEntries(Object.entries(sources).map(([name, source]) => [name, { source }]));
  writeFiles(top, { ".agents/.skill-lock.json": { version: 3, skills } });
  assert.deepEqual(grouped([at(`${top}/.agents/skills`, "a b c d")]), ["superpowers: a b", "acme: c d"]);
});

test("there are at most 12 groups, and the ones in use come first", () => {
  const skills = Array.from({ length: 30 }, (_, index) => at(`/agent/skills/f${index}`, `a${index} b${index}`));
  const groups = grouped(skills, { b29: 5, a7: 2 });
  assert.equal(groups.length, 12);
  assert.deepEqual(groups.slice(0, 3), ["everyday: b29 a7", "f29: b29 a29", "f7: a7 b7"]);
});

async function usesIn(t, files) {
  const top = scratch(t);
  const skills = at(`${top}/skills`, "a b");
  writeFiles(top, { "skills/a/SKILL.md": "", "skills/b/SKILL.md": "", ...files(top) });
  symlinkSync(`${top}/skills`, `${top}/link`);
  const folders = [`${top}/sessions`, `${top}/sessions/p`, `${top}/missing`];
  return Object.fromEntries((await readPastUse(folders, skills, () => {})).uses);
}

test("a read counts by any path to the skill's file, once a conversation, and once for a fork", async (t) => {
  const uses = await usesIn(t, (top) => {
    const twice = [called("read", { path: "skills/a/SKILL.md" }), called("load_skill", { skill: "a" })];
    return {
      "sessions/p/1.jsonl": conversation(twice, top),
      "sessions/p/fork.jsonl": conversation(twice, top),
      "sessions/q/2.jsonl": conversation([called("read", { path: `@${top}/link/a/SKILL.md` })]),
    };
  });
  assert.deepEqual(uses, { a: 2 });
});

test("a mention, an edit, a failed read and another file of that name do not count", async (t) => {
  const uses = await usesIn(t, (top) => {
    const path = `${top}/skills/a/SKILL.md`;
    const steps = [
      said("user", `See "${path}" and <skill name="a" location="${path}">`),
      called("edit", { path }),
      called("read", { path }, { isError: true }),
      called("read", { path: "/other/a/SKILL.md" }),
      called("load_skill", { skill: "something for a" }),
    ];
    return { "sessions/p/1.jsonl": conversation(steps) };
  });
  assert.deepEqual(uses, {});
});

test("loads are found after a huge line and a damaged one, and inside another tool's call", async (t) => {
  const nestedCalls = { calls: [{ name: "load_skill", arguments: { skill: "b" }, status: "ok" }] };
  const uses = await usesIn(t, () => ({
    "sessions/p/1.jsonl": [
      conversation([called("bash", {}, { text: "é".repeat(3e6) })]),
      '{"cut": "load_skill"\n',
      conversation([called("load_skill", { skill: "A" }), called("codemode", {}, { nestedCalls })]).trimEnd(),
    ].join(""),
    "sessions/p/empty.jsonl": "",
  }));
  assert.deepEqual(uses, { a: 1, b: 1 });
});
