// The three tiers: a role's own skills in full, the others by name, and search.
import assert from "node:assert/strict";
import { test } from "node:test";
import { call, skill, startPi, working, writeFiles } from "../support/pi.ts";

const skills = ["deploy", "lint", "release", "tdd"];
const tiers = ({ skills: listed, otherSkills }) => [listed, otherSkills];

test("a role's skills are listed with descriptions, and the others are named without", async (t) => {
  const pi = await startPi(t, { skills, roles: { r: "skills: lint" } });
  const request = await pi.ask("r");
  assert.deepEqual(tiers(request), [["lint"], ["deploy", "release", "tdd"]]);
  assert.match(request.system, /<available_skills>\n- lint: Does lint work\n<\/available_skills>\nOther skills: /);
  assert.doesNotMatch(request.system, /Does deploy work|SKILL\.md/);
});

test("a skill of either tier is loaded by its name", async (t) => {
  const pi = await startPi(t, { skills, roles: { r: "skills: lint" } });
  const { results } = await pi.ask("r", {
    replies: [call("load_skill", { skill: "lint" }), call("load_skill", { name: "tdd" })],
  });
  assert.match(results.join(), /Steps for lint.*Steps for tdd/s);
});

test("a subagent has the same tiers, and can load a skill that is only named", async (t) => {
  const pi = await startPi(t, { skills, roles: { r: "skills: lint" } });
  const replies = [call("delegate", { role: "r", task: "hello" }), call("load_skill", { skill: "tdd" })];
  const { requests } = await pi.ask(null, { replies });
  assert.deepEqual(tiers(requests[1]), [["lint"], ["deploy", "release", "tdd"]]);
  assert.match(requests[2].results[0], /Steps for tdd/);
});

const UNNAMED = {
  "a skill that the role takes away": [{ roles: { r: "skills: lint, !deploy" } }, [["lint"], ["release", "tdd"]]],
  "any skill under `skills: none`": [{ roles: { r: "skills: none" } }, [[], []]],
  "any skill with `roles.skillNames` off": [
    { roles: { r: "skills: lint" }, settings: { roles: { skillNames: false } } },
    [["lint"], []],
  ],
  "a skill that only the user may invoke": [
    {
      roles: { r: "skills: lint" },
      home: { "skills/secret/SKILL.md": skill("secret", "Secret", "Steps", "disable-model-invocation: true\n") },
    },
    [["lint"], ["deploy", "release", "tdd"]],
  ],
};
for (const [what, [setup, expected]] of Object.entries(UNNAMED)) {
  test(`${what} is not named`, async (t) => {
    assert.deepEqual(tiers(await (await startPi(t, { skills, ...setup })).ask("r")), expected);
  });
}

test("a role without load_skill keeps Pi's form, with paths", async (t) => {
  const pi = await startPi(t, { skills, roles: { r: "skills: lint\ntools: read, !load_skill" } });
  const request = await pi.ask("r");
  assert.deepEqual(tiers(request), [["lint"], []]);
  assert.match(request.system, /<location>.*lint\/SKILL\.md<\/location>/);
});

test("with many skills the largest family folds, and load_skill lists it", async (t) => {
  const family = Array.from({ length: 400 }, (_, index) => `cloud-service${index}`);
  const pi = await startPi(t, { skills: [...family, "lark-doc", "lark-task", "tdd"] });
  const { system, results } = await pi.ask("lean", { replies: [call("load_skill", { skill: "cloud-*" })] });
  assert.match(system, /^Other skills: cloud-\* \(400\) lark-doc lark-task tdd$/m);
  assert.deepEqual(
    family.filter((name) => !new RegExp(`${name}\\b`).test(results[0])),
    [],
  );
});

const EDITOR = `pi.on("before_agent_start", ({ systemPrompt }) => ({
  systemPrompt: systemPrompt
    .replace(/<skill>\\s*<name>deploy<[\\s\\S]*?<\\/skill>/, "")
    .replace("</available_skills>", "<skill><name>added</name><description>Added late</description><location>" +
      process.env.HOME + "/added/SKILL.md</location></skill>\\n</available_skills>"),
}));`;
for (const order of ["before", "after"]) {
  test(`a skill that an extension loaded ${order} us adds to the prompt or removes is honoured`, async (t) => {
    const pi = await startPi(t, {
      skills,
      roles: { r: "skills: lint" },
      extensions: order === "after" ? { EDITOR } : {},
    });
    writeFiles(pi.top, { "added/SKILL.md": skill("added") });
    const args = order === "before" ? ["-e", pi.extension("editor", EDITOR)] : [];
    const request = await pi.ask("r", { args, replies: [call("load_skill", { skill: "added" })] });
    assert.deepEqual(tiers(request), [["lint"], ["added", "release", "tdd"]]);
    assert.match(request.results[0], /Steps for added/);
  });
}

test("a skill that an extension discovers is named", async (t) => {
  const finder = `pi.on("resources_discover", () => ({ skillPaths: [process.env.HOME + "/found"] }));`;
  const pi = await startPi(t, { skills: ["lint"], extensions: { finder } });
  writeFiles(pi.top, { "found/SKILL.md": skill("found") });
  assert.deepEqual(tiers(await pi.ask("lean")), [[], ["found", "lint"]]);
});

test("defaultRole lean changes the skills and nothing else", async (t) => {
  const pi = await startPi(t, { skills });
  const stock = await pi.ask(null);
  pi.setSettings({ defaultRole: "lean" });
  const lean = await pi.ask(null);
  assert.deepEqual(tiers(lean), [[], skills]);
  assert.deepEqual(working(lean), working(stock));
  const withoutSkills = ({ system }) =>
    system
      .replace(/(The following skills[\s\S]*<\/available_skills>|Use load_skill.*\nOther skills:.*)/, "")
      .replace(/\n+/g, "\n");
  assert.equal(withoutSkills(lean), withoutSkills(stock));
});

test("choosing a role counts its skills, and gives its warnings once, in one line", async (t) => {
  const pi = await startPi(t, { skills, roles: { r: "skills: lint, lnit, !deploy\nmodle: x" } });
  const ui = await pi.open();
  await ui.command("/role r");
  await ui.ask();
  await ui.command("/role r");
  assert.match(ui.notices.join("\n"), /Skills: 1 listed, 2 named, 4 searchable\./);
  const warnings = ui.notices.filter((notice) => /lnit|modle/.test(notice));
  assert.equal(warnings.length, 1);
  assert.match(warnings[0], /^[^\n]*modle[^\n]*lnit[^\n]*$/);
});

test("a listed skill is hinted at no prompt, the second included", async (t) => {
  const ui = await (await startPi(t, { skills, roles: { r: "skills: lint" } })).open("--role", "r");
  for (const prompt of ["lint my changes", "lint them again", "deploy my changes"]) await ui.ask(prompt);
  const hints = (await ui.ask("continue")).prompts.filter((text) => text.includes("may fit"));
  assert.deepEqual(
    hints.map((text) => text.split(": ").at(-1)),
    ["deploy"],
  );
});
