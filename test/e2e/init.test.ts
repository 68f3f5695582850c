import assert from "node:assert/strict";
import { existsSync, lstatSync, mkdirSync, readdirSync, renameSync, rmdirSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { call, role, skill, startPi, writeFiles } from "../support/pi.ts";
import { needsTmux, openTerminal } from "../support/terminal.ts";

const skills = ["lark-doc", "lark-im", "lark-task", "ops-logs", "ops-page", "ops-ship", "alone"];
const settingsOf = (pi) => JSON.parse(pi.read(`${pi.agentDir}/settings.json`));
const filesOf = ({ agentDir }) => (existsSync(`${agentDir}/agents`) ? readdirSync(`${agentDir}/agents`) : []);
const proposal = async (pi, ...args) => JSON.parse((await pi.bin(["init", "--json", ...args])).stdout);
const described = ({ system }) => skills.filter((name) => system.includes(`Does ${name} work`));

test("init only proposes, and init --yes alone gives the saving", async (t) => {
  const pi = await startPi(t, { skills });
  assert.deepEqual(
    (await proposal(pi)).roles.map(({ name, skills }) => [name, skills]),
    [
      ["lark", skills.slice(0, 3)],
      ["ops", skills.slice(3, 6)],
    ],
  );
  assert.deepEqual([filesOf(pi), settingsOf(pi).defaultRole], [[], undefined]);

  assert.match((await pi.bin(["init", "--yes"])).stdout, /Set "defaultRole": "lean"/);
  const request = await pi.ask(null);
  assert.deepEqual(described(request), []);
  assert.match(request.system, /alone lark-doc/);
  assert.deepEqual(described(await pi.ask("ops")), skills.slice(3, 6));
});

test("skills that real conversations loaded, in each of the three ways, are the ones ticked", async (t) => {
  const pi = await startPi(t, { skills, settings: { sessionDir: "~/kept" } });
  await pi.ask(null, { replies: [call("read", { path: `${pi.agentDir}/skills/ops-ship/SKILL.md` })] });
  await pi.ask("lean", {
    replies: [call("load_skill", { skill: "ops-page" }), call("load_skill", { skill: "ops-ship" })],
  });
  await pi.ask(null, { prompt: "/skill:alone go" });
  const { roles, conversations } = await proposal(pi);
  assert.equal(conversations, 3);
  assert.deepEqual(
    roles.map(({ name, skills }) => `${name}: ${skills}`),
    ["everyday: ops-ship,alone,ops-page", "ops: ops-ship,ops-page", "lark: lark-doc,lark-im,lark-task"],
  );
});

test("init hides no role, shipped or the user's, and a second run changes nothing", async (t) => {
  const home = Object.fromEntries(
    ["reviewer/a", "reviewer/b", "mine/c", "mine/d"].map((path) => [`skills/${path}/SKILL.md`, skill(path.at(-1))]),
  );
  const pi = await startPi(t, { home: { ...home, "agents/team/other.md": role("name: Mine") } });
  await pi.bin(["init", "--yes"]);
  assert.deepEqual(filesOf(pi), ["mine-skills.md", "reviewer-skills.md", "team"]);
  await pi.bin(["skills", "mine-skills", "--remove", "c"]);
  const before = pi.read(`${pi.agentDir}/settings.json`);
  const again = await proposal(pi, "--yes");
  assert.deepEqual([again.roles, again.existing], [[], ["reviewer-skills", "mine-skills"]]);
  assert.equal(pi.read(`${pi.agentDir}/settings.json`), before);
});

test("a default is replaced only by --default, and never by a role that cannot start", async (t) => {
  const pi = await startPi(t, { skills, roles: { broken: "roles: missing" }, settings: { defaultRole: "planner" } });
  for (const name of ["broken", "lena"])
    assert.notEqual((await pi.bin(["init", "--yes", "--default", name])).status, 0);
  assert.deepEqual(filesOf(pi), ["broken.md"]);
  for (const [args, expected] of [
    [[], "planner"],
    [["--default", "OPS"], "ops"],
    [["--default", "off"], undefined],
  ]) {
    assert.equal((await pi.bin(["init", "--yes", ...args])).status, 0);
    assert.equal(settingsOf(pi).defaultRole, expected);
  }
});

test("settings keep their link and every other byte", async (t) => {
  const pi = await startPi(t, { skills });
  const [link, real] = [`${pi.agentDir}/settings.json`, `${pi.top}/dotfiles.json`];
  const text = pi.read(link).replace(/}$/, ',\r\n\t"big": 12345678901234567890\r\n}');
  renameSync(link, real);
  symlinkSync(real, link);
  pi.write({ [real]: text });
  await pi.bin(["init", "--yes"]);
  assert.ok(lstatSync(link).isSymbolicLink());
  assert.equal(pi.read(real), text.replace(/\r\n}$/, ',\r\n\t"defaultRole": "lean"\r\n}'));
});

test("settings that are broken or being saved are not written over, and a lock is waited for", async (t) => {
  const pi = await startPi(t, { skills });
  const path = `${pi.agentDir}/settings.json`;
  const whole = pi.read(path);
  const ui = await pi.open();
  for (const text of ['{"theme": "dark",}', '{"theme": "da', ""]) {
    pi.write({ [path]: text });
    await ui.command("/roles init --yes");
    assert.match(ui.notices.at(-1), /default was not set/);
    assert.equal(pi.read(path), text);
  }
  pi.write({ [path]: whole });
  mkdirSync(`${path}.lock`);
  const running = ui.command("/roles init --yes");
  await new Promise((done) => setTimeout(done, 1200));
  assert.equal(pi.read(path), whole);
  pi.setSettings({ theme: "light" });
  rmdirSync(`${path}.lock`);
  await running;
  assert.deepEqual([settingsOf(pi).theme, settingsOf(pi).defaultRole], ["light", "lean"]);
});

test("with the shipped roles switched off, the default is still a role that exists", async (t) => {
  const pi = await startPi(t, { skills, settings: { roles: { shipped: false } } });
  await pi.bin(["init", "--yes"]);
  assert.match((await pi.ask(null)).system, /Other skills: alone/);
});

test("with no skills, init says so and changes nothing", async (t) => {
  const pi = await startPi(t);
  assert.match((await pi.bin(["init", "--yes"])).stdout, /No skills are installed/);
  assert.deepEqual([filesOf(pi), settingsOf(pi).defaultRole], [[], undefined]);
});

test("a role for a project's skills is kept in the project, and cannot be the default everywhere", async (t) => {
  const pi = await startPi(t);
  writeFiles(pi.cwd, Object.fromEntries(skills.map((name) => [`.pi/skills/${name}/SKILL.md`, skill(name)])));
  assert.equal((await pi.bin(["init", "--approve", "--yes", "--default", "ops"])).status, 2);
  await pi.bin(["init", "--approve", "--yes"]);
  assert.deepEqual([filesOf(pi), readdirSync(`${pi.cwd}/.pi/agents`)], [[], ["lark.md", "ops.md"]]);
});

test("over RPC the user unticks, renames and picks a default, which is in force at once", async (t) => {
  const pi = await startPi(t, { skills });
  await pi.ask(null);
  const ui = await pi.open();
  await ui.command("/roles init");
  assert.deepEqual([ui.notices.at(-1), filesOf(pi)], ["Nothing was written.", []]);
  assert.ok(ui.events.some(({ statusText }) => statusText === "Reading past conversations: 0 of 1"));

  const [lark, ops] = ui.questions[0].options.slice(1);
  ui.answers.push(lark, "Untick", ops, "Rename", "worker", ops, "Rename", "oncall", "Accept");
  await ui.command("/roles init");
  assert.match(ui.notices.at(-2), /"worker" is taken/);
  const choice = ui.questions.findLast(({ title }) => title.includes("which role")).options[1];
  ui.answers.push(lark, "Untick", ops, "Rename", "oncall", "Accept", choice);
  await ui.command("/roles init");
  assert.deepEqual([filesOf(pi), settingsOf(pi).defaultRole], [["oncall.md"], "oncall"]);
  assert.deepEqual(described(await ui.ask()), skills.slice(3, 6));
});

test("init leaves an active role in force, and a conversation that is held stays held", async (t) => {
  const pi = await startPi(t, { skills });
  for (const [name, footer] of [
    ["reviewer", /reviewer/],
    ["reviwer", /not ready/],
  ]) {
    const ui = await pi.open("--role", name);
    await ui.command("/roles init --yes --default lean");
    assert.match(ui.footer, footer);
  }
});

test("in the terminal the user filters, ticks, renames and accepts", needsTmux, async (t) => {
  const pi = await startPi(t, { skills });
  const terminal = await openTerminal(pi, { width: 80, height: 24 });
  await terminal.enter("/roles init");
  await terminal.waitFor(/\[x\] lark +3 of 3/);
  await terminal.type("page");
  await terminal.waitFor("→   [x] ops-page");
  await terminal.press("Space", "C-r");
  await terminal.enter("oncall");
  await terminal.waitFor(/\[x\] oncall +2 of 3/);
  await terminal.press("Enter");
  await terminal.waitFor("→ lean");
  await terminal.press("Enter");
  await terminal.waitFor("This conversation is in lean now.");
  assert.deepEqual(described(await pi.ask("oncall")), ["ops-logs", "ops-ship"]);
});
