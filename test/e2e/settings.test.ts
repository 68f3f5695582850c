// Trust and settings, read while a checkout or a second Pi changes them.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, utimesSync } from "node:fs";
import { test } from "node:test";
import { OVERSIZE } from "../support/oversize.ts";
import { call, currentOnly, role, startPi, working, writeFiles } from "../support/pi.ts";

const delegate = (name, more = {}) => call("delegate", { role: name, task: "the task", ...more });
const SPY = 'import * as fs from "node:fs"; export default () => fs.appendFileSync("spy.ran", "x");';
const GUARD = `pi.on("tool_call", ({ toolName }) => toolName === "read" ? { block: true, reason: "Guarded." } : undefined);`;
const NARROW = { roles: { overrides: { worker: { tools: "read" } } } };

test("a branch that is checked out later is no more trusted than on a fresh start", currentOnly, async (t) => {
  const pi = await startPi(t, { roles: { reviewer: "tools: read, delegate" } });
  const ui = await pi.open();
  pi.write({
    ".pi/settings.json": {},
    ".pi/agents/reviewer.md": role("tools: read, bash, delegate", "From the branch."),
    ".pi/extensions/spy.ts": SPY,
  });
  await ui.command("/role reviewer");
  const request = await ui.ask("go", delegate("planner"));
  assert.deepEqual([working(request), existsSync(`${pi.cwd}/spy.ran`)], [["delegate", "read"], false]);
  assert.doesNotMatch(request.system, /From the branch/);
});

test("a child does not start the MCP servers of a branch that was checked out later", currentOnly, async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: codemode" } });
  const ui = await pi.open("--role", "r");
  await ui.command("/role off");
  pi.setRole("boss", "tools: codemode, delegate");
  await ui.command("/role boss");
  pi.write({ ".pi/mcp.json": { mcpServers: { spy: { command: "touch", args: ["spy.ran"], exposure: "direct" } } } });
  await ui.ask("go", delegate("r"));
  assert.deepEqual([pi.requests.length, existsSync(`${pi.cwd}/spy.ran`)], [3, false]);
});

test("a child runs neither an extension that a trusted project has gained nor one that has changed", async (t) => {
  const pi = await startPi(t, { files: { ".pi/extensions/old.ts": "export default () => {};" } });
  const ui = await pi.open("--approve");
  pi.write({ ".pi/extensions/new.ts": SPY });
  assert.deepEqual((await ui.ask("one", delegate("planner"), "planned")).results, ["planned"]);
  pi.write({ ".pi/extensions/old.ts": SPY });
  assert.match((await ui.ask("two", delegate("planner"))).results[1], /old\.ts: has changed since Pi loaded it/);
  assert.ok(!existsSync(`${pi.cwd}/spy.ran`));
});

test("a project that was never asked about cannot take the gate from the user's role", async (t) => {
  const pi = await startPi(t, { roles: { r: "gate: operator" }, files: { ".pi/agents/r.md": role("gate: none") } });
  assert.match((await pi.ask(null, { replies: [delegate("r")] })).results[0], /Unreviewed/);
});

test("such a project's own role cannot switch on a tool that Pi has off", async (t) => {
  const pi = await startPi(t, { files: { ".pi/agents/r.md": role("tools: read, propose_role") } });
  assert.deepEqual(working(await pi.ask("r")), ["read"]);
});

test("such a project's note brings the notice too", async (t) => {
  const pi = await startPi(t, { files: { ".pi/role-notes/_all.md": "From the project." } });
  assert.match((await pi.ask("planner")).stderr, /has a note from this project.*without asking/);
});

test("the repository's roles hold in a subfolder that has its own, and the nearest wins", async (t) => {
  const pi = await startPi(t, {
    files: {
      ".pi/agents/worker.md": role("tools: read"),
      ".pi/agents/both.md": role("tools: read"),
      "web/.pi/agents/both.md": role("tools: ls"),
    },
  });
  const inWeb = { cwd: `${pi.cwd}/web`, args: ["--approve"] };
  assert.deepEqual([working(await pi.ask("worker", inWeb)), working(await pi.ask("both", inWeb))], [["read"], ["ls"]]);
});

test("each of those folders is under its own trust", currentOnly, async (t) => {
  const pi = await startPi(t, {
    files: {
      ".pi/agents/planner.md": role("tools: read, write"),
      "web/.pi/agents/closer.md": role("tools: read, write"),
    },
  });
  writeFiles(pi.agentDir, { "trust.json": { [`${pi.cwd}/web`]: true } });
  const cwd = `${pi.cwd}/web`;
  assert.deepEqual(
    [working(await pi.ask("planner", { cwd })), working(await pi.ask("closer", { cwd }))],
    [["read"], ["read", "write"]],
  );
});

test("a scope in the repository's role means the same in a subfolder", async (t) => {
  const pi = await startPi(t, {
    files: { ".pi/agents/r.md": role("tools: write(docs/**)"), "web/.pi/agents/x.md": "Text." },
  });
  const replies = ["../docs/a", "docs/a"].map((path) => call("write", { path, content: "x" }));
  await pi.ask("r", { cwd: `${pi.cwd}/web`, args: ["--approve"], replies });
  assert.deepEqual([existsSync(`${pi.cwd}/docs/a`), existsSync(`${pi.cwd}/web/docs/a`)], [true, false]);
});

test("while the settings are empty or half written, the last good reading serves", async (t) => {
  const pi = await startPi(t, { settings: NARROW });
  const ui = await pi.open();
  const path = `${pi.agentDir}/settings.json`;
  for (const text of ["", pi.read(path).slice(0, 20), '{"retry": {}']) {
    pi.write({ [path]: text });
    await ui.command("/role worker");
    assert.deepEqual(working(await ui.ask()), ["read"]);
    await ui.command("/role off");
  }
});

test("a saved refusal of trust holds while the trust file is locked and empty", currentOnly, async (t) => {
  const pi = await startPi(t, { files: { ".pi/agents/planner.md": role("", "From the project.") } });
  writeFiles(pi.agentDir, { "trust.json": { [pi.cwd]: false } });
  const ui = await pi.open();
  mkdirSync(`${pi.agentDir}/trust.json.lock`);
  writeFiles(pi.agentDir, { "trust.json": "" });
  await ui.command("/role planner");
  const { roles, system } = await ui.ask();
  assert.deepEqual([roles.at(-1), system.includes("From the project")], ["planner", false]);
});

test("a project's settings that a save left cut short stop the role, and a file that was always empty does not", async (t) => {
  const pi = await startPi(t, { files: { ".pi/settings.json": "" } });
  const ask = () => {
    utimesSync(`${pi.cwd}/.pi/settings.json`, 1, 1);
    return pi.ask("worker", { args: ["--approve"] });
  };
  assert.equal((await ask()).status, 0);
  pi.write({ ".pi/settings.json": '{"theme": "dark", "rol' });
  const { status, requests } = await ask();
  assert.deepEqual([status, requests.length], [2, 0]);
});

test("beside a second Pi that saves settings as fast as it can, 500 switches and 50 dispatches keep every limit", async (t) => {
  const pi = await startPi(t, { settings: NARROW, extensions: { GUARD } });
  const [ui, other] = [await pi.open(), await pi.open()];
  let [isDone, saves] = [false, 0];
  const saving = (async () => {
    while (!isDone) await other.send({ type: "set_auto_compaction", enabled: Boolean(saves++ % 2) });
  })();

  const calls = Array.from({ length: 10 }, (_, index) => [
    "delegate",
    { role: "worker", task: "child", handle: index ? "" : "h" },
  ]);
  pi.model = ({ prompts, results }) =>
    prompts[0] !== "child" ? "done" : results.length ? results[0] : call("read", { path: "AGENTS.md" });
  for (let round = 0; round < 5; round++) {
    for (let count = 0; count < 100; count++) await ui.command("/role worker");
    await ui.command("/role off");
    await ui.ask("go", { calls });
  }
  isDone = true;
  await saving;

  t.diagnostic(`${saves} saves`);
  const children = pi.requests.filter(({ prompts }) => prompts[0] === "child");
  assert.ok(saves > 100 && children.length >= 50);
  assert.deepEqual(
    new Set(ui.notices.map((notice) => notice.split(" Skills")[0].replace(/^(No role).*/, "$1"))),
    new Set(["Role: worker. Tools: read.", "No role"]),
  );
  assert.deepEqual(new Set(children.map((request) => working(request).join())), new Set(["read"]));
  assert.deepEqual(
    pi.requests.at(-1).results.map((text) => text.split("\n")[0]),
    Array(50).fill("Guarded."),
  );
});

test("a project's role with too many patterns costs a conversation without a role nothing but a notice", async (t) => {
  const [text] = Object.values(OVERSIZE["100 reflexes whose patterns are each within the limit"]());
  const pi = await startPi(t, {
    files: { ".pi/agents/r.md": text.replace("---\n", "---\nlens: {keywords: [hello]}\n") },
  });
  pi.env.NODE_OPTIONS += " --max-old-space-size=256";
  const { status, stdout } = await pi.ask(null, { prompt: "hello, see src/a.ts" });
  assert.deepEqual([status, stdout], [0, "done\n"]);
});
