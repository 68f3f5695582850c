// Moving between roles: with a prompt, back, by a key and by handoffs. Edits and packs too.
import assert from "node:assert/strict";
import { test } from "node:test";
import { ROOT } from "../../scripts/hosts.js";
import { call, role, startPi, working, writeFiles } from "../support/pi.ts";

const roles = { a: "tools: read", b: "tools: read, write" };
const lastText = ({ prompts }) => prompts.at(-1);
const offered = (ui) => ui.events.findLast(({ widgetKey }) => widgetKey === "role-handoffs")?.widgetLines?.join();

test("/role NAME TEXT switches and sends the text as it was typed", async (t) => {
  const ui = await (await startPi(t, { roles })).open("--role", "a");
  const request = await ui.ask('/role b fix "it" --now\n  please');
  assert.deepEqual([working(request), lastText(request)], [["read", "write"], 'fix "it" --now\n  please']);
});

test("in print mode, /role NAME TEXT prints the answer", async (t) => {
  const pi = await startPi(t, { roles });
  const { stdout, system } = await pi.ask(null, { prompt: "/role b hello", replies: ["The answer"] });
  assert.match(stdout, /The answer/);
  assert.match(system, /Text of b\./);
});

test("/role with a wrong name sends nothing", async (t) => {
  const pi = await startPi(t, { roles });
  const ui = await pi.open("--role", "a");
  await ui.command("/role nope do it");
  assert.match(ui.notices.at(-1), /UNKNOWN_ROLE/);
  assert.equal(pi.requests.length, 0);
});

test("/role - goes back, and forth again", async (t) => {
  const ui = await (await startPi(t, { roles })).open();
  const after = async (command) => {
    await ui.command(command);
    return /Text of (.)\./.exec((await ui.ask()).system)?.[1];
  };
  const seen = [];
  for (const name of ["a", "-", "-", "b", "-"]) seen.push(await after(`/role ${name}`));
  assert.deepEqual(seen, ["a", undefined, "a", "b", "a"]);
});

test("a handoff is offered after an answer without a question, and /roles next takes it as the user's choice", async (t) => {
  const a = "tools: read\nhandoffs: [{role: b, prompt: /role off, label: Build it}]";
  const ui = await (await startPi(t, { roles: { ...roles, a } })).open("--role", "a");
  assert.equal(offered(ui), undefined);
  await ui.ask();
  assert.match(offered(ui), /Build it/);
  const request = await ui.ask("/roles next");
  assert.deepEqual([working(request), lastText(request)], [["read", "write"], "/role off"]);
  assert.deepEqual([ui.questions, offered(ui)], [[], undefined]);
});

test("Copilot's handoff leaves its prompt in the editor, and one of several is taken by its label", async (t) => {
  const a = "handoffs: [{agent: worker, label: Work, prompt: Go}, {agent: b, label: Write it down, prompt: Write}]";
  const pi = await startPi(t, { roles: { ...roles, a } });
  const ui = await pi.open("--role", "a");
  await ui.command("/roles next write it down");
  assert.equal(ui.events.findLast(({ method }) => method === "set_editor_text").text, "Write");
  assert.equal(pi.requests.length, 0);
  assert.match((await ui.ask()).system, /Text of b\./);
});

test("the shipped roles hand on from plan to work to review", async (t) => {
  const ui = await (await startPi(t)).open("--role", "planner");
  await ui.ask();
  assert.ok(working(await ui.ask("/roles next")).includes("edit"));
  assert.match(ui.footer, /worker/);
  assert.ok(!working(await ui.ask("/roles next")).includes("edit"));
  assert.match(ui.footer, /reviewer/);
});

test("an edit to the role or to a part is in the next prompt", async (t) => {
  const pi = await startPi(t, { roles: { _part: "", r: "roles: _part\ntools: read, write" } });
  const ui = await pi.open("--role", "r");
  await ui.ask();
  pi.setRole("_part", role("", "New words."));
  pi.setRole("r", "roles: _part\ntools: read");
  const request = await ui.ask();
  assert.match(request.system, /New words\./);
  assert.deepEqual([working(request), ui.questions], [["read"], []]);
});

for (const agrees of [false, true]) {
  test(`an edit that adds a tool asks once, and ${agrees ? "a yes gives it" : "a no keeps it out"}`, async (t) => {
    const pi = await startPi(t, { roles });
    const ui = await pi.open("--role", "a");
    await ui.ask();
    pi.setRole("a", "tools: read, bash");
    ui.answers.push(agrees);
    await ui.ask();
    assert.deepEqual(working(await ui.ask()), agrees ? ["bash", "read"] : ["read"]);
    assert.equal(ui.questions.length, 1);
  });
}

test("an edit that breaks the file keeps the role as it was", async (t) => {
  const pi = await startPi(t, { roles });
  const ui = await pi.open("--role", "a");
  pi.setRole("a", "tools: [read");
  assert.deepEqual(working(await ui.ask()), ["read"]);
  assert.match(ui.notices.at(-1), /Keeping "a"/);
});

test("a package offers the folders in its manifest's pi.roles, below the user's own", async (t) => {
  const pi = await startPi(t, { roles: { mine: "tools: read" } });
  writeFiles(`${pi.top}/pack`, {
    "package.json": { name: "pack", pi: { roles: ["./team"], extensions: [] } },
    "team/packed.md": role("tools: read, write", "From the pack."),
    "team/mine.md": role("tools: bash"),
  });
  pi.setSettings({ packages: [ROOT, `${pi.top}/pack`] });
  assert.match((await pi.ask("packed")).system, /From the pack\./);
  assert.deepEqual(working(await pi.ask("mine")), ["read"]);
  const { requests } = await pi.ask(null, { replies: [call("delegate", { role: "packed", task: "hello" })] });
  assert.match(requests[1].system, /From the pack\./);
});
