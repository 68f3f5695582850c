import assert from "node:assert/strict";
import { readdirSync, rmSync } from "node:fs";
import { test } from "node:test";
import fc from "fast-check";
import { call, currentOnly, startPi, working } from "../support/pi.ts";

const roles = { a: "tools: read, ls\nskills: lint", b: "tools: read, write\nmodel: test/second" };
const facts = (request) => [request.roles.join(), working(request).join(), request.model];
const IN_A = ["a", "ls,read", "first"];
const IN_B = ["b", "read,write", "second"];
const resume = { args: ["-c"] };

test("text, tools, model and footer follow /tree, /fork and /new", async (t) => {
  const pi = await startPi(t, { roles, skills: ["lint"] });
  const ui = await pi.open("--role", "a");
  await ui.ask("one");
  await ui.ask("two");
  await ui.command("/role b");
  await ui.ask("three");
  const [two, three] = [await ui.entryOf("two"), await ui.entryOf("three")];

  await ui.tree(two);
  assert.deepEqual([facts(await ui.ask("back")), ui.footer], [IN_A, "◆ a"]);
  await ui.send({ type: "fork", entryId: three });
  assert.deepEqual([facts(await ui.ask("forked")), ui.footer], [IN_B, "◆ b"]);
  await ui.send({ type: "new_session" });
  assert.deepEqual([facts(await ui.ask("new")), ui.footer], [IN_A, "◆ a"]);
});

test("/tree back to before any role gives stock Pi", async (t) => {
  const pi = await startPi(t, { roles });
  const ui = await pi.open();
  const stock = await ui.ask("one");
  await ui.ask("two");
  await ui.command("/role a");
  await ui.command("/role b");
  await ui.ask("three");
  await ui.tree(await ui.entryOf("two"));
  const back = await ui.ask("back");
  assert.deepEqual([facts(back), back.system, ui.footer], [facts(stock), stock.system, undefined]);
});

test("-c in a conversation with a role", async (t) => {
  const pi = await startPi(t, { roles, skills: ["lint"], settings: { defaultRole: "reviewer" } });
  const stock = await pi.ask("off", { args: ["--no-session"] });
  await pi.ask("a");
  await t.test("resumes the recorded role over the default", async () => {
    assert.deepEqual(facts(await pi.ask(null, resume)), IN_A);
  });
  await t.test("fails on a mistyped --role", async () => {
    assert.equal((await pi.ask("typo", resume)).status, 2);
  });
  await t.test("takes and records the role of --role", async () => {
    assert.deepEqual(facts(await pi.ask("b", resume)), IN_B);
    assert.deepEqual(facts(await pi.ask(null, resume)), IN_B);
  });
  await t.test("is stock Pi after /role off", async () => {
    await pi.ask(null, { ...resume, prompt: "/role off" });
    assert.deepEqual(facts(await pi.ask(null, resume)), facts(stock));
  });
});

test("/reload keeps the role that was chosen after the flag, and reads its file again", async (t) => {
  const pi = await startPi(t, { roles });
  const ui = await pi.open("--role", "b");
  await ui.command("/role a");
  pi.setRole("a", "---\ntools: read\n---\nNew text.");
  await ui.reload();
  const request = await ui.ask();
  assert.deepEqual(facts(request), ["a", "read", "first"]);
  assert.match(request.system, /New text/);
  assert.deepEqual(ui.questions, []);
});

test("when the file is gone or broken, the recorded role holds with a notice", async (t) => {
  const pi = await startPi(t, { roles, skills: ["lint"] });
  const first = await pi.ask("a");
  for (const damage of [() => pi.setRole("a", "tool: read"), () => rmSync(`${pi.agentDir}/agents/a.md`)]) {
    damage();
    const later = await pi.ask(null, resume);
    assert.deepEqual([later.system, later.tools], [first.system, first.tools]);
    assert.match(later.stderr, /Keeping "a" as this conversation recorded it/);
  }
});

async function withWiderFile(t) {
  const pi = await startPi(t, { roles: { ...roles, a: "tools: read" } });
  await pi.ask("a");
  pi.setRole("a", "tools: read, bash\nallowedRoles: b");
  return pi;
}

test("when the file now grants more and there is no UI, the recorded tools hold", async (t) => {
  const pi = await withWiderFile(t);
  const unasked = await pi.ask(null, { ...resume, replies: [call("switch_role", { role: "b" })] });
  assert.deepEqual(working(unasked), ["read"]);
  assert.match(unasked.results[0], /NOT_ALLOWED/);
  assert.match(unasked.stderr, /now also grants bash, the tools of b/);
});

test("when the file now grants more, the user is asked until they agree", async (t) => {
  const pi = await withWiderFile(t);
  const ui = await pi.open("-c");
  ui.answers.push(false, true);
  assert.deepEqual(working(await ui.ask()), ["read"]);
  await ui.reload();
  assert.deepEqual(working(await ui.ask()), ["bash", "read"]);
  await ui.reload();
  await ui.ask();
  assert.equal(ui.questions.length, 2);
});

test("a record from a newer pi-roles holds the conversation instead of dropping its role", async (t) => {
  const pi = await startPi(t, { roles });
  await pi.ask("a", { args: ["--session-dir", "sessions"] });
  const file = `sessions/${readdirSync(`${pi.cwd}/sessions`)[0]}`;
  pi.write({ [file]: pi.read(file).replace('"version":1,"chosen"', '"version":2,"chosen"') });
  const { status, stderr, requests } = await pi.ask(null, { args: ["--session", file] });
  assert.deepEqual([status, requests.length], [2, 0]);
  assert.match(stderr, /RESUME_INCOMPATIBLE/);
});

const compaction = { keepRecentTokens: 1 };

test("compaction keeps the preparation, also of a file that is broken by then", async (t) => {
  const pi = await startPi(t, { roles, skills: ["lint", "deploy"], settings: { compaction } });
  const ui = await pi.open("--role", "a");
  const before = await ui.ask("one");
  await ui.ask("two");
  pi.setRole("a", "tools: [bash");
  await ui.send({ type: "compact" });
  const after = await ui.ask("three");
  assert.deepEqual([after.system, after.tools], [before.system, before.tools]);
});

test("a role that compacts in the middle of a run is the same on the next request", currentOnly, async (t) => {
  const pi = await startPi(t, {
    roles,
    skills: ["lint", "deploy"],
    settings: { compaction, defaultModel: "patching" },
  });
  const ui = await pi.open();
  await ui.ask("one");
  const read = call("read", { path: "AGENTS.md" });
  const request = await ui.ask("two", call("switch_role", { role: "a" }), read, { ...read, tokens: 127_000 });
  assert.ok(ui.events.some(({ type }) => type === "compaction_end"));
  assert.match(request.prompts[0], /summary/);
  assert.deepEqual([request.roles, request.skills, working(request)], [["a"], ["lint"], ["ls", "read"]]);
});

test("two terminals in different roles do not affect each other, then or on resume", async (t) => {
  const pi = await startPi(t, { roles });
  const [one, two] = [await pi.open("--role", "a"), await pi.open("--role", "b")];
  assert.deepEqual([facts(await one.ask()), facts(await two.ask()), facts(await one.ask())], [IN_A, IN_B, IN_A]);
  const files = [
    (await one.send({ type: "get_state" })).sessionFile,
    (await two.send({ type: "get_state" })).sessionFile,
  ];
  await two.send({ type: "switch_session", sessionPath: files[0] });
  assert.deepEqual(facts(await two.ask()), IN_A);
  assert.deepEqual(facts(await pi.ask(null, { args: ["--session", files[1]] })), IN_B);
});

test("over random role graphs, switches, edits, reloads and resumes, the tools never exceed what the user chose", async (t) => {
  const TOOLS = ["read", "bash", "edit", "write", "grep"];
  const index = fc.nat(3);
  const file = fc.record({ tools: fc.subarray(TOOLS), parts: fc.subarray([0, 1, 2]) });
  const step = fc.record({
    kind: fc.constantFrom("choose", "switch", "switch", "off", "edit", "edit", "reload", "resume"),
    index,
    file,
  });
  const scenario = fc.record({
    files: fc.array(file, { minLength: 4, maxLength: 4 }),
    steps: fc.array(step, { minLength: 12, maxLength: 12 }),
  });

  for (const { files, steps } of fc.sample(scenario, { seed: 7, numRuns: 5 })) {
    const pi = await startPi(t);
    const partsOf = (at) => files[at].parts.filter((part) => part < at);
    const save = (at) =>
      pi.setRole(`r${at}`, `roles: [${partsOf(at).map((part) => `r${part}`)}]\ntools: [${files[at].tools}]`);
    const toolsOf = (at) => [...(files[at].tools.length ? partsOf(at).flatMap(toolsOf) : []), ...files[at].tools];
    for (const at of files.keys()) save(at);
    let ui = await pi.open("--role", "r0");
    let chosen = toolsOf(0);
    await ui.ask();
    for (const { kind, index: at, file: edited } of steps) {
      if (kind === "choose") {
        await ui.command(`/role r${at}`);
        chosen = toolsOf(at);
      } else if (kind === "edit") {
        files[at] = edited;
        save(at);
      } else if (kind === "reload") await ui.reload();
      else if (kind === "resume") {
        await ui.close();
        ui = await pi.open("-c");
      } else await ui.ask("switch", call("switch_role", { role: kind === "off" ? "off" : `r${at}` }));
      const excess = working(await ui.ask()).filter((name) => !chosen.includes(name));
      assert.deepEqual(excess, [], JSON.stringify({ files, steps }));
    }
    await ui.close();
  }
});
