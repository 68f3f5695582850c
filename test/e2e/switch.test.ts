import assert from "node:assert/strict";
import { test } from "node:test";
import { call, currentOnly, IS_CURRENT, startPi, tool, working } from "../support/pi.ts";

const roles = {
  a: "skills: lint\ntools: read, ls",
  b: "skills: deploy\ntools: read, write\nmodel: test/second",
  bare: "tools: bash",
};
const skills = ["lint", "deploy", "other"];
const to = (role) => call("switch_role", { role });
const read = call("read", { path: "AGENTS.md" });

function assertKeepsPrefix(requests) {
  requests.slice(1).forEach((request, index) => {
    const earlier = requests[index].body.messages;
    assert.deepEqual(request.body.messages.slice(0, earlier.length), earlier, `request ${index + 2}`);
  });
}

test("a switch is whole on the next request of the same run", async (t) => {
  const pi = await startPi(t, { roles, skills });
  const { requests } = await pi.ask(null, {
    replies: [to("b"), call("write", { path: "out", content: "x" }), to("a"), to("off")],
  });
  assert.deepEqual(
    requests.map((request) => request.roles),
    [[], ["b"], ["b"], ["a"], []],
  );
  assert.deepEqual(
    requests.map((request) => request.skills.length),
    [3, 1, 1, 1, 3],
  );
  assert.equal(requests[2].system, requests[1].system);
  assert.equal(pi.read("out"), "x");
  assert.match(requests[1].results[0], /^Role: b\. Tools: read, write\. Skills: deploy\./);
  if (!IS_CURRENT) return assert.match(requests[3].results[2], /come with the user's next prompt: ls/);
  assert.deepEqual([working(requests[1]), requests[1].model], [["read", "write"], "second"]);
  assert.deepEqual([working(requests[3]), requests[3].model], [["ls", "read"], "first"]);
  assert.equal(requests[4].system, requests[0].system);
});

const FORCERS = {
  appends: `pi.on("before_agent_start", (event) => ({ systemPrompt: event.systemPrompt + "\\n\\nForced text." }));`,
  replaces: `pi.on("before_agent_start", () => ({ systemPrompt: "Forced text." }));`,
};
for (const [manner, source] of Object.entries(FORCERS)) {
  for (const order of ["before", "after"]) {
    test(`a role and a switch hold when an extension loaded ${order} us ${manner} the prompt`, async (t) => {
      const pi = await startPi(t, {
        roles: { ...roles, a: `${roles.a}\nallowedRoles: b` },
        skills,
        extensions: order === "after" ? { source } : {},
      });
      const args = order === "before" ? ["-e", pi.extension("forcer", source)] : [];
      const { requests } = await pi.run([...args, "--role", "a", "-p", "one", "two"], { replies: [to("b"), read] });
      assert.deepEqual(
        requests.map((request) => [request.roles, request.skills].join()),
        ["a,lint", "b,deploy", "b,deploy", "b,deploy"],
      );
      for (const { system } of requests) assert.match(system, /Forced text\./);
      assert.equal(requests[2].system, requests[1].system);
    });
  }
}

test("on a model that takes later system messages, switches append and rewrite nothing", currentOnly, async (t) => {
  const pi = await startPi(t, {
    roles: { ...roles, b: "skills: deploy\ntools: read, write" },
    skills,
    settings: { defaultModel: "patching" },
  });
  const ui = await pi.open();
  await ui.ask("one", to("a"), read, to("bare"), to("b"));
  const second = await ui.ask("two");
  assert.equal(JSON.stringify(second.body.messages).split("Text of b.").length, 2);
  await ui.ask("three", to("a"));
  await ui.command("/role b");
  await ui.ask("four");
  await ui.close();
  await pi.ask(null, { args: ["-c"] });
  const seen = pi.requests.map((request) => [request.roles, request.skills.length].join());
  assert.deepEqual(seen, [",3", "a,1", "a,1", "bare,0", "b,1", "b,1", "b,1", "a,1", "b,1", "b,1"]);
  assertKeepsPrefix(pi.requests);
});

test("the user's /role in the middle of a run holds from the next request", async (t) => {
  const pi = await startPi(t, { roles, skills });
  const ui = await pi.open("--role", "b");
  const request = await ui.ask("one", async () => {
    await ui.command("/role a");
    return call("write", { path: "out", content: "x" });
  });
  assert.deepEqual([request.roles, request.skills], [["a"], ["lint"]]);
  assert.match(request.results[0], /NOT_ALLOWED: write is outside your role/);
});

test("calls after a switch in the same message are judged by the new role", async (t) => {
  const pi = await startPi(t, { roles });
  const calls = [
    ["switch_role", { role: "a" }],
    ["write", { path: "out", content: "x" }],
  ];
  assert.match((await pi.ask(null, { replies: [{ calls }] })).results[1], /NOT_ALLOWED/);
});

for (const reload of [false, true]) {
  test(`A, B and off give back exactly the first tools and model${reload ? ", with /reload between" : ""}`, async (t) => {
    const pi = await startPi(t, {
      roles: { a: "tools: read\nmodel: test/second\nthinking: high", b: "tools: grep" },
      extensions: { notes: tool("notes") },
    });
    const settings = pi.read(`${pi.agentDir}/settings.json`);
    const ui = await pi.open("--tools", "read,grep,notes");
    const first = await ui.ask();
    await ui.command("/role a");
    const inA = await ui.ask();
    assert.deepEqual([inA.tools, inA.model, inA.body.reasoning_effort], [["read"], "second", "high"]);
    if (reload) await ui.reload();
    await ui.command("/role b");
    const inB = await ui.ask();
    assert.deepEqual(
      [inB.tools, inB.model, inB.body.reasoning_effort],
      [["grep"], "first", first.body.reasoning_effort],
    );
    if (reload) await ui.reload();
    await ui.command("/role off");
    const last = await ui.ask();
    assert.deepEqual(
      [last.tools.toSorted(), last.model, last.system],
      [["grep", "notes", "read"], "first", first.system],
    );
    assert.equal(pi.read(`${pi.agentDir}/settings.json`), settings);
  });
}

test("off undoes our changes and nobody else's", async (t) => {
  const other = `pi.registerCommand("meddle", { handler: async () => { ${tool("late")} pi.setActiveTools(pi.getActiveTools().filter((name) => name !== "write")); } });`;
  const pi = await startPi(t, { roles: { a: "tools: read, write, ls" }, extensions: { other } });
  const ui = await pi.open();
  const stock = working(await ui.ask());
  await ui.command("/role a");
  await ui.command("/meddle");
  assert.deepEqual(working(await ui.ask()), ["ls", "read"]);
  await ui.command("/role off");
  assert.deepEqual(working(await ui.ask()), [...stock.filter((name) => name !== "write"), "late"].sort());
});

test("a failed switch changes nothing", async (t) => {
  const pi = await startPi(t, { roles: { ...roles, far: "model: test/none" }, skills });
  const ui = await pi.open("--role", "a");
  const before = await ui.ask();
  await ui.command("/role typo");
  await ui.command("/role far");
  const after = await ui.ask("again", to("typo"));
  assert.deepEqual([after.system, after.tools, ui.footer], [before.system, before.tools, "◆ a"]);
  assert.match(after.results[0], /UNKNOWN_ROLE/);
});

const withModels = { roles: { ...roles, c: "tools: read\nmodel: test/second\nthinking: high" } };

test("--model and --thinking win over the role's", async (t) => {
  const pi = await startPi(t, withModels);
  const flagged = await pi.ask("c", { args: ["--model", "test/third", "--thinking", "low"] });
  assert.deepEqual([flagged.model, flagged.body.reasoning_effort], ["third", "low"]);
});

test("a model picked by hand wins until the user chooses a role that names one", async (t) => {
  const pi = await startPi(t, withModels);
  const ui = await pi.open("--role", "b");
  await ui.send({ type: "set_model", provider: "test", modelId: "third" });
  await ui.reload();
  await ui.ask("one", to("c"));
  assert.equal((await ui.ask()).model, "third");
  await ui.command("/role c");
  assert.equal((await ui.ask()).model, "second");
  await ui.command("/role off");
  assert.equal((await ui.ask()).model, "third");
});
