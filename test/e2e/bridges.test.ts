import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { ROOT } from "../../scripts/hosts.js";
import { call, currentOnly, startPi, tool, working } from "../support/pi.ts";

const SUBAGENTS = `${ROOT}/node_modules/pi-subagents`;
const TINTINWEB = `${ROOT}/node_modules/@tintinweb/pi-subagents`;
const PI_EXAMPLE = `${ROOT}/node_modules/@earendil-works/pi-coding-agent/examples/extensions/subagent/index.ts`;
const WORKFLOWS = `${ROOT}/test/support/workflows.ts`;
const EXAMPLE = `${ROOT}/examples/extension/index.ts`;

const skills = ["lint", "deploy"];
const named = (name, header) => `name: ${name}\ndescription: The ${name}\n${header}`;
const roles = {
  part: named("part", "skills: lint\ntools: read"),
  whole: named("whole", "roles: part\ntools: write, notes"),
  scout: named("scout", "tools: read"),
  boss: "tools: read, subagent, Agent, workflow",
};
const blocks = (text) => text.match(/<role name="[\s\S]*<\/role>/)?.[0];

/** Makes one call as the parent, and gives the first request of the child that it starts, if it starts one. */
async function launch(pi, ui, name, input, { starts = true, child = [] } = {}) {
  const from = pi.requests.length;
  const isChild = (request) => request.prompts[0].includes("CHILD TASK");
  const calls = [call(name, input)];
  pi.model = (request) => (isChild(request) ? child : calls).shift() ?? "done";
  await ui.ask("go");
  const result = ui.events
    .findLast(({ type }) => type === "tool_execution_end")
    .result.content.map(({ text }) => text)
    .join("");
  const first = () => pi.requests.slice(from).find(isChild);
  for (let waited = 0; starts && !first() && waited < 300; waited++) await setTimeout(100);
  assert.equal(Boolean(first()), starts, result);
  return { ...first(), result };
}
const task = "CHILD TASK";

test(
  "one composed role is the same as the main agent, through delegate, pi-subagents and the event",
  currentOnly,
  async (t) => {
    const pi = await startPi(t, {
      roles,
      skills,
      packages: [ROOT, SUBAGENTS, EXAMPLE],
      extensions: { notes: tool("notes") },
    });
    const facts = (request) => [
      blocks(request.system),
      request.skills,
      working(request).filter((name) => name !== "contact_supervisor"),
    ];
    const main = facts(await pi.ask("whole"));
    assert.deepEqual(main.slice(1), [["lint"], ["notes", "read", "write"]]);

    const ui = await pi.open();
    for (const [name, input] of [
      ["delegate", { role: "whole", task }],
      ["subagent", { agent: "whole", task, async: false }],
      ["subagent", { role: "whole", task, async: false }],
      ["subagent", { options: { role: "whole" }, task, async: true }],
    ]) {
      const child = await launch(pi, ui, name, input);
      assert.deepEqual(facts(child), main, JSON.stringify(input));
      assert.match(child.system, /The project rules/);
    }
    await ui.command("/brief whole");
    assert.ok(ui.notices.includes(`whole\ntools: read, write, notes\nskills: lint\n${main[0]}`), ui.notices.join("\n"));
    await ui.close();
  },
);

test(
  "pi-subagents keeps its built-in agents, and takes a shipped role of that name by `role`",
  currentOnly,
  async (t) => {
    const pi = await startPi(t, { packages: [ROOT, SUBAGENTS] });
    const ui = await pi.open();
    assert.deepEqual((await launch(pi, ui, "subagent", { agent: "reviewer", task, async: false })).roles, []);
    const ours = await launch(pi, ui, "subagent", { role: "reviewer", task, async: false });
    assert.ok(ours.roles.includes("reviewer") && !ours.tools.includes("bash"));
    assert.match(ours.result, /ran without bash, which only delegate/);
  },
);

test("under a role that limits tools, other packages' launches are held to it or refused", currentOnly, async (t) => {
  const pi = await startPi(t, {
    roles: { ...roles, lead: `${roles.boss}\nallowedRoles: worker` },
    skills,
    packages: [ROOT, SUBAGENTS, TINTINWEB],
  });
  const ui = await pi.open("--role", "boss");
  const child = [call("write", { path: "out", content: "x" })];
  const cut = await launch(pi, ui, "subagent", { agent: "whole", task, async: false }, { child });
  assert.ok(!cut.tools.includes("write"));
  assert.match(cut.result, /ran without write/);
  for (const [name, input] of [
    ["subagent", { agent: "worker", task, async: false }],
    ["subagent", { role: "scout", task, async: false, output: "out" }],
    ["subagent", { role: "scout", task, async: false, options: { gate: "touch out" } }],
    ["subagent", { role: "scout", task, async: false, options: { context: "fork" } }],
    ["subagent", { workflow: true }],
    ["subagent", { action: "create", options: { config: { name: "x" } } }],
    ["Agent", { subagent_type: "general-purpose", prompt: task, description: "x" }],
  ]) {
    assert.match((await launch(pi, ui, name, input, { starts: false })).result, /NOT_ALLOWED/, JSON.stringify(input));
  }
  assert.ok(!existsSync(`${pi.cwd}/out`));
  await ui.command("/role lead");
  assert.ok((await launch(pi, ui, "subagent", { agent: "worker", task, async: false })).tools.includes("write"));
});

for (const [name, source, toolName, input] of [
  ["pi-subagents", SUBAGENTS, "subagent", { agent: "scout", task, async: true }],
  [
    "@tintinweb/pi-subagents",
    TINTINWEB,
    "Agent",
    { subagent_type: "scout", prompt: task, description: "x", run_in_background: false },
  ],
  ["Pi's example extension", PI_EXAMPLE, "subagent", { agent: "scout", task }],
]) {
  test(`defaultRole stays out of a child of ${name}`, currentOnly, async (t) => {
    const pi = await startPi(t, {
      roles: { ...roles, lead: "" },
      settings: { defaultRole: "lead" },
      packages: [ROOT, source],
    });
    const ui = await pi.open();
    const child = await launch(pi, ui, toolName, input);
    assert.deepEqual([pi.requests[0].roles, child.roles], [["lead"], []]);
    assert.match(child.system, /Text of scout/);
    await ui.close();
  });
}

test("the example extension contributes a role", async (t) => {
  const pi = await startPi(t, { packages: [ROOT, EXAMPLE] });
  assert.deepEqual((await pi.ask("release-notes")).roles, ["release-notes"]);
});

const brief = async (pi, args) => (await pi.ask(null, { prompt: `/brief ${args}` })).stderr;

test("the example extension's handle replays a preparation", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: read" }, packages: [ROOT, EXAMPLE] });
  const first = await brief(pi, "r mine");
  pi.setRole("r", "tools: bash");
  assert.equal(await brief(pi, "r mine"), first);
  assert.match(await brief(pi, "r"), /tools: bash/);
  assert.match(await brief(pi, "planner mine"), /^HANDLE_CONFLICT/);
});

test("the example extension gets the code of a failed preparation", async (t) => {
  const pi = await startPi(t, { packages: [ROOT, EXAMPLE] });
  assert.match(await brief(pi, "nobody"), /^UNKNOWN_ROLE/);
});

for (const packages of [
  [ROOT, WORKFLOWS],
  [WORKFLOWS, ROOT],
]) {
  test(`the workflows hook prepares a role when we load ${packages[0] === ROOT ? "first" : "last"}`, async (t) => {
    const pi = await startPi(t, {
      roles: { ...roles, part: `${roles.part}\nmodel: second:low`, docs: "tools: read, write(docs/**), workflow" },
      skills,
      packages,
    });
    const calls = [
      { role: "whole" },
      { role: "whole", tools: ["!write", "bash"], skills: ["deploy"], model: "test/first:off" },
      { role: "nobody" },
      {},
    ];
    const { results } = await pi.ask(null, { replies: calls.map((input) => call("workflow", input)) });
    const [plain, narrowed, , untouched] = results.map((text) => text.startsWith("{") && JSON.parse(text));
    assert.deepEqual(
      [plain.tools, plain.skills, plain.model],
      [["!*", "read", "write"], ["!*", "lint"], "test/second:low"],
    );
    assert.equal(plain.systemPromptAppend, blocks((await pi.ask("whole")).system));
    assert.deepEqual(
      [narrowed.tools, narrowed.skills, narrowed.model],
      [["!*", "read"], ["!*", "lint", "deploy"], "test/first:off"],
    );
    assert.match(results[2], /^INVALID_METADATA UNKNOWN_ROLE/);
    assert.deepEqual(untouched.tools, []);
    assert.deepEqual(JSON.parse((await pi.ask("docs", { replies: [call("workflow")] })).results[0]).tools, [
      "!*",
      "read",
    ]);
  });
}

test("a workflow's default tools are no ceiling, and its call's text follows the role's", async (t) => {
  const pi = await startPi(t, { roles: { ...roles, open: "" }, skills, packages: [ROOT, WORKFLOWS] });
  const defaults = ["!*", "read"];
  const calls = ["whole", "open"].map((name) =>
    call("workflow", { role: name, defaults, systemPromptAppend: "Be brief." }),
  );
  const [whole, open] = (await pi.ask(null, { replies: calls })).results.map((text) => JSON.parse(text));
  assert.deepEqual([whole.tools, open.tools], [["!*", "read", "write"], defaults]);
  assert.match(whole.systemPromptAppend, /<\/role>\n\nBe brief\.$/);
});

test("when another extension has the workflows hook, we stand down and refuse what we cannot hold", async (t) => {
  const pi = await startPi(t, { roles: { boss: "tools: workflow" }, packages: [WORKFLOWS, ROOT] });
  const { results, stderr } = await pi.ask("boss", { replies: [call("workflow")], env: { ROLES_HOOK_TAKEN: "1" } });
  assert.match(stderr, /another extension already/);
  assert.match(results[0], /NOT_ALLOWED/);
});

test(
  "a restriction or gate that pi-subagents would not read holds when the role is named as `agent`",
  currentOnly,
  async (t) => {
    const pi = await startPi(t, {
      roles: { careful: named("careful", "readonly: true\ngate: operator") },
      packages: [ROOT, SUBAGENTS],
    });
    const child = await launch(pi, await pi.open(), "subagent", { agent: "careful", task, async: false });
    assert.deepEqual(working(child), ["contact_supervisor", "read"]);
    assert.match(child.result, /Unreviewed/);
  },
);
