import assert from "node:assert/strict";
import { existsSync, readdirSync, rmSync, symlinkSync } from "node:fs";
import { test } from "node:test";
import { call, role, startPi, working } from "../support/pi.ts";

const json = async (pi, args, env) => JSON.parse((await pi.bin([...args, "--json"], { env })).stdout);
const appending = (line) => ({ EDITOR: `echo '${line}' >>` });
const stateOfWorker = async (pi) =>
  (await json(pi, ["list"])).roles.find(({ name }) => name === "worker").replaces?.state;

test("new makes a role that runs", async (t) => {
  const pi = await startPi(t);
  await json(pi, ["new", "lead", "--roles", "planner,reviewer", "--tools", "!bash", "--description", "Leads: all"]);
  const request = await pi.ask("lead");
  assert.deepEqual(
    [request.roles.slice(-2), working(request)],
    [
      ["planner", "reviewer"],
      ["find", "grep", "ls", "read"],
    ],
  );
});

test("new never replaces a role", async (t) => {
  const pi = await startPi(t);
  const { path } = await json(pi, ["new", "lead"]);
  const before = pi.read(path);
  assert.deepEqual([(await pi.bin(["new", "LEAD"])).status, pi.read(path)], [2, before]);
});

test("new writes nothing for a role that would be broken", async (t) => {
  const pi = await startPi(t, { roles: { lead: "tools: read" } });
  assert.deepEqual(
    [(await pi.bin(["new", "x", "--roles", "nobody"])).status, readdirSync(`${pi.agentDir}/agents`)],
    [1, ["lead.md"]],
  );
});

test("a copy of a shipped role is the same, then edited, then behind the shipped one", async (t) => {
  const pi = await startPi(t);
  const { path } = await json(pi, ["edit", "worker"]);
  assert.equal(await stateOfWorker(pi), "same");
  const copy = pi.read(path);
  assert.equal(pi.read((await json(pi, ["edit", "worker"], appending("My rule."))).kept), copy);
  assert.equal(await stateOfWorker(pi), "edited");
  pi.write({ [path]: pi.read(path).replace(/basedOn: .*/, "basedOn: older") });
  assert.equal(await stateOfWorker(pi), "edited, and the shipped one changed since");
});

test("reset puts the shipped role back, and keeps the copy", async (t) => {
  const pi = await startPi(t);
  const { path } = await json(pi, ["edit", "worker"], appending("My rule."));
  const { kept } = await json(pi, ["reset", "worker"]);
  assert.deepEqual(
    [await stateOfWorker(pi), existsSync(path), /My rule/.test(pi.read(kept))],
    [undefined, false, true],
  );
});

test("an edit that breaks a role leaves the role alone and keeps the draft", async (t) => {
  const pi = await startPi(t, { roles: { r: "name: r" } });
  const before = pi.read(`${pi.agentDir}/agents/r.md`);
  const { ok, path, kept } = await json(pi, ["edit", "r"], appending("tools: read"));
  assert.deepEqual([ok, pi.read(path), pi.read(kept)], [false, before, `${before}tools: read\n`]);
});

test("in Pi, an edit that breaks a role is opened again with its error", async (t) => {
  const pi = await startPi(t, { roles: { r: "name: r" } });
  const path = `${pi.agentDir}/agents/r.md`;
  const ui = await pi.open();
  ui.answers.push(role("tool: read"), role("tools: read"));
  await ui.command("/roles edit r");
  assert.match(ui.questions[1].title, /Did you mean `tools`/);
  assert.deepEqual([ui.questions[1].prefill, pi.read(path)], [role("tool: read"), role("tools: read")]);
});

test("a role is overridden for one project, and reset undoes only that", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: read" } });
  const source = async () => (await json(pi, ["show", "r"])).source;
  await json(pi, ["edit", "r", "--project"], appending("Project rule."));
  assert.match((await pi.ask("r")).system, /Project rule/);
  await json(pi, ["reset", "r"]);
  assert.equal(await source(), "user");
});

test("reset removes a role that replaces nothing only with --remove", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: read" } });
  const source = async () => (await json(pi, ["show", "r"])).source;
  assert.deepEqual([(await pi.bin(["reset", "r"])).status, await source()], [2, "user"]);
  assert.match(pi.read((await json(pi, ["reset", "r", "--remove"])).kept), /Text of r/);
  assert.equal(await source(), undefined);
});

test("no command writes through an untrusted project's link", async (t) => {
  const pi = await startPi(t, { files: { ".pi/agents/other.md": "Text." }, home: { precious: "Mine." } });
  symlinkSync(`${pi.agentDir}/precious`, `${pi.cwd}/.pi/agents/worker.md`);
  assert.equal((await json(pi, ["edit", "worker", "--project"])).error.code, "NOT_ALLOWED");
  assert.equal(pi.read(`${pi.agentDir}/precious`), "Mine.");
});

const TO_ADD = {
  "in/r.md": role("files: guide.md"),
  "in/guide.md": "The guide.",
  "in/needy.md": role("requires: {skills: absent}"),
  "in/kit/role.md": "Kit text.",
  "in/kit/kit.json": { tools: ["shell"] },
};
const add = async (pi, path) => (await json(pi, ["add", path])).roles[0];

test("add installs nothing that is not valid here", async (t) => {
  const pi = await startPi(t, { files: TO_ADD });
  assert.deepEqual([(await pi.bin(["add", "in/needy.md"])).status, existsSync(`${pi.agentDir}/agents`)], [1, false]);
});

test("add changes nothing for the same content", async (t) => {
  const pi = await startPi(t, { files: TO_ADD });
  assert.deepEqual([(await add(pi, "in/r.md")).changed, (await add(pi, "in/r.md")).changed], [true, false]);
});

test("add installs attached files, which are not taken for roles", async (t) => {
  const pi = await startPi(t, { files: TO_ADD });
  await add(pi, "in/r.md");
  assert.match((await pi.ask("r")).system, /The guide/);
  assert.equal((await pi.ask("guide")).status, 2);
});

test("add installs a folder role, and again once it has lost a file", async (t) => {
  const pi = await startPi(t, { files: TO_ADD });
  assert.ok((await add(pi, "in/kit")).changed);
  assert.deepEqual(working(await pi.ask("kit")), ["bash"]);
  rmSync(`${pi.cwd}/in/kit/kit.json`);
  assert.ok((await add(pi, "in/kit")).changed);
});

test("add keeps the folder that a plain file replaces", async (t) => {
  const pi = await startPi(t, { files: TO_ADD });
  for (const path of ["in/r.md", "in/kit"]) await add(pi, path);
  pi.write({ "in/r.md": role("", "Second.") });
  assert.equal(pi.read(`${(await add(pi, "in/r.md")).kept}/guide.md`), "The guide.");
  assert.deepEqual(readdirSync(`${pi.agentDir}/agents`).sort(), ["kit", "r.md"]);
});

test("notes reach the role", async (t) => {
  const pi = await startPi(t);
  await json(pi, ["note", "--add", "We deploy on Fridays."]);
  await json(pi, ["note", "planner"], appending("First."));
  await json(pi, ["note", "planner", "--add", "Second."]);
  assert.match((await pi.ask("planner")).system, /Fridays\.\n\nFirst\.\nSecond\.\n<\/role>/);
});

test("a note's earlier version is kept", async (t) => {
  const pi = await startPi(t, { home: { "role-notes/planner.md": "First.\n" } });
  const { kept } = await json(pi, ["note", "planner", "--add", "Second."]);
  assert.equal(pi.read(kept), "First.\n");
});

const propose = (content, name = "fresh") => call("propose_role", { name, content });

test("propose_role is off unless a role names it", async (t) => {
  const pi = await startPi(t, { roles: { open: 'tools: "*"' } });
  for (const name of [null, "open"]) assert.ok(!(await pi.ask(name)).tools.includes("propose_role"));
});

test("propose_role writes nothing when nobody can accept it", async (t) => {
  const pi = await startPi(t);
  assert.match(
    (await pi.ask("role-builder", { replies: [propose(role("tools: read"))] })).results[0],
    /nothing was written/,
  );
});

test("propose_role writes no draft that is invalid or declined", async (t) => {
  const pi = await startPi(t);
  const path = `${pi.agentDir}/agents/fresh.md`;
  const ui = await pi.open("--role", "role-builder");
  const drafts = [
    propose(role("tool: read")),
    propose("Text.", "../x"),
    propose(role("name: reviewer")),
    propose(role("tools: read")),
  ];
  const { results } = await ui.ask("go", ...drafts);
  assert.deepEqual(
    results.map((text) => text.split(/[:.]/)[0]),
    ["INVALID_ROLE", "NOT_ALLOWED", "INVALID_ROLE", "The user declined"],
  );
  assert.deepEqual([ui.questions.length, existsSync(path)], [1, false]);
});

test("propose_role shows a diff, and writes what the user accepts", async (t) => {
  const pi = await startPi(t);
  const path = `${pi.agentDir}/agents/fresh.md`;
  const ui = await pi.open("--role", "role-builder");
  ui.answers.push(true, true);
  await ui.ask("again", propose(role("tools: read")), propose(role("tools: ls")));
  assert.match(ui.questions[1].message, /-tools: read\n\+tools: ls/);
  assert.equal(pi.read(path), role("tools: ls"));
});

test("propose_role goes away with the role that named it", async (t) => {
  const pi = await startPi(t);
  const ui = await pi.open("--role", "role-builder");
  assert.ok((await ui.ask()).tools.includes("propose_role"));
  await ui.command("/role off");
  assert.ok(!(await ui.ask()).tools.includes("propose_role"));
});

test("a copy for editing takes the role's attached files along", async (t) => {
  const pi = await startPi(t, {
    home: { "team/x.md": role("files: ref.md"), "team/ref.md": "The reference." },
    settings: { roles: { paths: ["team"] } },
  });
  await json(pi, ["edit", "x"], appending("Mine."));
  assert.match((await pi.ask("x")).system, /Mine\.[\s\S]*The reference/);
});
