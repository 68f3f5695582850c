import assert from "node:assert/strict";
import { test } from "node:test";
import { call, role, startPi } from "../support/pi.ts";
import { needsTmux, openTerminal } from "../support/terminal.ts";

const skills = ["lark-doc", "lark-im", "lint", "ship"];
const described = ({ system }) => skills.filter((name) => system.includes(`Does ${name} work`));
const change = async (pi, line) => {
  const { status, stdout, stderr } = await pi.bin(["skills", ...line.split(" ")]);
  assert.equal(status, 0, stdout + stderr);
};

test("skills lists each skill with its cost, its uses and the roles that list it", async (t) => {
  const pi = await startPi(t, { skills, roles: { a: "skills: lint", b: "roles: a" } });
  await pi.ask("a", { replies: [call("load_skill", { skill: "lint" })] });
  const { skills: rows } = JSON.parse((await pi.bin(["skills", "--json"])).stdout);
  assert.deepEqual(rows[0], { name: "lint", tokens: 6, uses: 1, roles: ["a", "b"] });
  assert.match((await pi.bin(["skills", "b"])).stdout, /\[x\] lint +6 +1 +a, b\n\[ \] lark/);
});

test("a pattern and a part stay, and only the role's own list changes", async (t) => {
  const text = "\ufeff---\r\n# Mine\r\nroles: base\r\nskills:\r\n  - lark-* # chat\r\n---\r\nText";
  const pi = await startPi(t, { skills, roles: { base: "skills: lint" }, home: { "agents/r.md": text } });
  await change(pi, "r --add ship --remove lark-im,lint");
  const added = '# chat\r\n  - "!lark-im"\r\n  - "!lint"\r\n  - ship';
  assert.equal(pi.read(`${pi.agentDir}/agents/r.md`), text.replace("# chat", added));
  assert.deepEqual(described(await pi.ask("r")), ["lark-doc", "ship"]);
  await change(pi, "r --remove ship --add lark-* --add lint");
  assert.equal(pi.read(`${pi.agentDir}/agents/r.md`), text);
});

test("a shipped role gets the user's copy, with its limits", async (t) => {
  const pi = await startPi(t, { skills });
  const { tools } = await pi.ask("reviewer");
  await change(pi, "reviewer --add lint");
  assert.match(pi.read(`${pi.agentDir}/agents/reviewer.md`), /\nbasedOn: "\w+"\nskills: \[lint\]\n---/);
  const request = await pi.ask("reviewer");
  assert.deepEqual([described(request), request.tools], [["lint"], tools]);
});

test("folder roles, and other tools' ways to list skills, are changed where they count", async (t) => {
  const home = {
    "agents/kit/role.md": "Text",
    "agents/kit/kit.json": '{ "about": "A kit",  "skills": ["lint"] }',
    "agents/soul/SOUL.md": "Text",
    "agents/soul/role.json": { slug: "soul", requiredSkills: [{ skillSlug: "lint" }] },
    "agents/heir.md": role("inheritSkills: true"),
  };
  const pi = await startPi(t, { skills, home });
  for (const name of ["kit", "soul", "heir"]) {
    await change(pi, `${name} --add ship --remove lint,lark-*`);
    assert.deepEqual(described(await pi.ask(name)), ["ship"], name);
  }
  assert.equal(pi.read(`${pi.agentDir}/agents/kit/kit.json`), '{ "about": "A kit",  "skills": ["ship"] }');
});

test("a list that an override sets is changed in settings, and the file stays", async (t) => {
  const overrides = { r: { skills: "lint" }, inline: { roles: "r" } };
  const pi = await startPi(t, { skills, roles: { r: "skills: lark-doc" }, settings: { roles: { overrides } } });
  const [file, settings] = ["agents/r.md", "settings.json"].map((name) => pi.read(`${pi.agentDir}/${name}`));
  await change(pi, "r --add ship");
  assert.equal(pi.read(`${pi.agentDir}/settings.json`), settings.replace('"lint"', '"lint, ship"'));
  await change(pi, "inline --remove lint");
  assert.deepEqual(described(await pi.ask("inline")), ["ship"]);
  await change(pi, "r --remove lint,ship");
  assert.deepEqual(described(await pi.ask("r")), []);
  assert.equal(pi.read(`${pi.agentDir}/agents/r.md`), file);
});

test("a mistyped skill, or one that an override takes away, changes nothing", async (t) => {
  const settings = { roles: { overrides: { r: { skills: "!ship" } } } };
  const pi = await startPi(t, { skills, roles: { r: "skills: lark-doc" }, settings });
  const before = pi.read(`${pi.agentDir}/agents/r.md`);
  assert.match((await pi.bin(["skills", "r", "--add", "lark-im,lnit"])).stderr, /Did you mean "lint"/);
  assert.match((await pi.bin(["skills", "r", "--add", "lint,ship"])).stderr, /settings.json: an override takes "ship"/);
  assert.equal(pi.read(`${pi.agentDir}/agents/r.md`), before);
});

test("a skill that is no longer installed can be removed from the list", async (t) => {
  const pi = await startPi(t, { skills, roles: { r: "skills: gone, lint" } });
  await change(pi, "r --remove gone");
  assert.match(pi.read(`${pi.agentDir}/agents/r.md`), /\nskills: lint\n/);
});

test("over RPC a tick reaches the active role's next request", async (t) => {
  const pi = await startPi(t, { skills, roles: { r: "skills: lint" } });
  const ui = await pi.open("--role", "r");
  ui.answers.push("[ ] ship (6 tokens)", "Accept");
  await ui.command("/roles skills r");
  assert.match(ui.questions.at(-1).title, /2 of 4: about \d+ tokens/);
  assert.deepEqual(described(await ui.ask()), ["lint", "ship"]);
});

test("the checklist keeps a running total, and leaves a file that changed meanwhile", needsTmux, async (t) => {
  const pi = await startPi(t, { skills, roles: { r: "skills: lint" } });
  const terminal = await openTerminal(pi, { width: 160 });
  await terminal.enter("/roles skills r");
  await terminal.waitFor("1 of 4: about");
  await terminal.type("lark");
  await terminal.press("C-a");
  await terminal.waitFor("3 of 4: about");
  pi.setRole("r", "skills: ship");
  await terminal.press("Enter");
  await terminal.waitFor("was changed meanwhile");
  assert.deepEqual(described(await pi.ask("r")), ["ship"]);
});
