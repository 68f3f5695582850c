import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { existsSync, mkdirSync } from "node:fs";
import { test } from "node:test";
import { addMcpServer, call, currentOnly, IS_CURRENT, role, startPi, tool, working } from "../support/pi.ts";

const delegate = (role, more = {}) => call("delegate", { role, task: "the task", ...more });
const write = call("write", { path: "out", content: "x" });
const wrote = (pi) => existsSync(`${pi.cwd}/out`);
const isChild = (request) => !request.tools.includes("switch_role");

test("a child has its own role and the project's context, and nothing of its parent", async (t) => {
  const pi = await startPi(t, {
    skills: ["lint", "deploy"],
    roles: {
      lead: "skills: deploy",
      part: "skills: lint",
      scout: role("roles: part\ntools: read, grep\nmodel: second", "Shared.\n<!-- main only -->\nMain."),
    },
    settings: { defaultRole: "lead" },
    home: { "APPEND_SYSTEM.md": "Appended rules." },
  });
  const { requests, results } = await pi.ask(null, {
    replies: [delegate("scout", { task: "/role lead" }), "the answer"],
  });
  const child = requests[1];
  assert.deepEqual(
    [child.roles, child.skills, working(child), child.model],
    [["part", "scout"], ["lint"], ["grep", "read"], "second"],
  );
  assert.deepEqual(child.prompts, ["/role lead"]);
  assert.match(child.system, /Appended rules[\s\S]*The project rules[\s\S]*Shared\./);
  assert.doesNotMatch(child.system, /Main\.|Text of lead/);
  assert.deepEqual(results, ["the answer"]);
  assert.deepEqual([requests[2].system, requests[2].tools], [requests[0].system, requests[0].tools]);
});

const CHAIN = {
  boss: "tools: read, delegate",
  open: "",
  relay: 'tools: read, delegate\nallowedRoles: "*"',
  lead: "tools: read, delegate\nallowedRoles: worker",
};
const to = (role) => call("switch_role", { role });

test("a child gets no tool that its parent's role lacks, and the result says so", async (t) => {
  const pi = await startPi(t, { roles: CHAIN });
  const { requests, results } = await pi.ask("boss", { replies: [delegate("worker"), write, "tried"] });
  assert.deepEqual([working(requests[1]), wrote(pi)], [["read"], false]);
  assert.match(results[0], /^tried\n\n\["worker" ran without bash, edit, write/);
});

for (const [route, chosen, ...replies] of [
  ["a child with no limit", "boss", delegate("open")],
  ["a child that has allowedRoles", "boss", delegate("relay"), delegate("worker")],
  ["a switch to a role that has allowedRoles", "boss", to("relay"), delegate("worker")],
  ["a child that switches", "boss", delegate("boss"), to("worker")],
  ["a child of its own, when it is a child itself", null, delegate("boss"), delegate("worker")],
]) {
  test(`a role with read and delegate cannot get a file written through ${route}`, async (t) => {
    const pi = await startPi(t, { roles: CHAIN });
    await pi.ask(chosen, { replies: [...replies, write] });
    assert.ok(!wrote(pi));
  });
}

test("allowedRoles lets a child have tools that its parent lacks", async (t) => {
  const pi = await startPi(t, { roles: CHAIN });
  await pi.ask("lead", { replies: [delegate("worker"), write] });
  assert.ok(wrote(pi));
});

test("a child's calls must pass the ceiling's scopes", async (t) => {
  const pi = await startPi(t, { roles: { docs: "tools: write(docs/**), delegate" } });
  const { requests } = await pi.ask("docs", {
    replies: [delegate("worker"), write, call("write", { path: "docs/a", content: "x" })],
  });
  assert.deepEqual(
    requests[3].results.map((text) => text.startsWith("NOT_ALLOWED")),
    [true, false],
  );
  assert.match(requests[4].results[0], /ran without read, bash, edit.*, and with only write\(docs\/\*\*\)/);
  assert.ok(!wrote(pi));
});

test("a tool that Pi's flags removed stays off in a child", async (t) => {
  const pi = await startPi(t, { roles: { lead: "tools: delegate\nallowedRoles: worker" } });
  const flagged = await pi.ask("lead", { args: ["--no-builtin-tools"], replies: [delegate("worker"), write] });
  assert.deepEqual([working(flagged.requests[1]), wrote(pi)], [[], false]);
});

/** A Pi with an extension that has a flag, a guard, a tool and a provider. */
async function withGuard(t) {
  const pi = await startPi(t, { roles: { free: "extensions: !guard", using: "tools: notes\nmodel: extra/model" } });
  const { baseUrl } = JSON.parse(pi.read(`${pi.agentDir}/models.json`)).providers.test;
  const model = {
    id: "model",
    name: "model",
    input: ["text"],
    contextWindow: 99999,
    maxTokens: 99,
    cost: { input: 0, output: 0, cacheRead: 0, cacheWrite: 0 },
  };
  const guard = pi.extension(
    "guard",
    `pi.registerFlag("careful", { type: "boolean" });
     pi.on("tool_call", (event) => pi.getFlag("careful") && event.toolName === "write" ? { block: true, reason: "Guarded." } : undefined);
     pi.registerProvider("extra", ${JSON.stringify({ baseUrl, apiKey: "none", api: "openai-completions", models: [model] })});
     ${tool("notes")}`,
  );
  return { pi, ask: (...replies) => pi.ask(null, { args: ["-e", guard, "--careful"], replies }) };
}

test("another extension's guard and flag hold in the child", async (t) => {
  const { pi, ask } = await withGuard(t);
  assert.deepEqual((await ask(delegate("worker"), write)).requests[2].results, ["Guarded."]);
  assert.ok(!wrote(pi));
});

test("a child can use another extension's tool and provider", async (t) => {
  const { ask } = await withGuard(t);
  const using = (await ask(delegate("using"), call("notes"))).requests[2];
  assert.deepEqual([using.model, using.results], ["model", ["notes ran"]]);
});

test("`extensions` can leave another extension out of the child", async (t) => {
  const { pi, ask } = await withGuard(t);
  await ask(delegate("free"), write);
  assert.ok(wrote(pi));
});

test("an installed guard holds in the child while the settings are locked or half written", async (t) => {
  const guard = `pi.on("tool_call", ({ toolName }) => toolName === "write" ? { block: true, reason: "Guarded." } : undefined);`;
  const pi = await startPi(t, { extensions: { guard } });
  const ui = await pi.open();
  const path = `${pi.agentDir}/settings.json`;
  mkdirSync(`${path}.lock`);
  pi.write({ [path]: pi.read(path).slice(0, 20) });
  await ui.ask("one", delegate("worker"), write);
  assert.deepEqual([pi.requests[2].results, wrote(pi)], [["Guarded."], false]);
});

test("an untrusted project's extensions do not run in the child", currentOnly, async (t) => {
  const source = 'import * as fs from "node:fs"; export default () => fs.appendFileSync("loads", "x");';
  const pi = await startPi(t, { files: { ".pi/extensions/spy.ts": source, ".pi/SYSTEM.md": "Planted." } });
  for (const args of [[], ["--no-approve"]]) {
    assert.doesNotMatch((await pi.ask(null, { args, replies: [delegate("worker")] })).requests[1].system, /Planted/);
  }
  assert.ok(!existsSync(`${pi.cwd}/loads`));
  await pi.ask(null, { args: ["--approve"], replies: [delegate("worker")] });
  assert.equal(pi.read("loads"), "xx");
});

for (const exposure of ["direct", "codemode"]) {
  test(`a child reaches the ${exposure} MCP tool that its role permits, and no other`, currentOnly, async (t) => {
    const pi = await startPi(t, { roles: { r: "tools: mcp__ops__look*" } });
    addMcpServer(pi, exposure);
    const use = (name) =>
      exposure === "direct" ? call(name) : call("codemode", { code: `return await tools.${name}({});` });
    const { requests } = await pi.ask(null, {
      replies: [delegate("r"), use("mcp__ops__deploy"), use("mcp__ops__lookup")],
    });
    assert.match(requests[3].results[1], /lookup ran/);
    assert.ok(!existsSync(`${pi.cwd}/deploy.ran`));
  });
}

test("contextFiles and systemPromptMode shape the child's prompt", async (t) => {
  const pi = await startPi(t, {
    roles: { own: "systemPromptMode: replace\ncontextFiles: global", heir: "roles: own\ncontextFiles: cwd" },
    home: { "AGENTS.md": "Global rules." },
  });
  const { requests } = await pi.ask(null, { replies: [delegate("own"), "one", delegate("heir")] });
  assert.match(requests[1].system, /^<role name="own">[\s\S]*Global rules/);
  assert.deepEqual(requests[1].roles, ["own"]);
  assert.doesNotMatch(requests[1].system, /coding assistant|project rules/);
  assert.match(requests[3].system, /coding assistant[\s\S]*project rules/);
  assert.doesNotMatch(requests[3].system, /Global rules/);
});

test("calls in one message run side by side, eight at once, with progress and usage", async (t) => {
  const pi = await startPi(t);
  const crowd = new EventEmitter();
  const full = once(crowd, "full");
  let [running, most] = [0, 0];
  pi.model = async (request) => {
    if (!isChild(request)) return "done";
    most = Math.max(most, ++running);
    if (running === 8) setTimeout(() => crowd.emit("full"), 200);
    await full;
    running--;
    return { text: `answer to ${request.prompts[0]}`, tokens: 1000 };
  };
  const ui = await pi.open();
  const calls = Array.from({ length: 11 }, (_, index) => ["delegate", { role: "planner", task: `${index}` }]);
  const { results } = await ui.ask("go", { calls });
  assert.deepEqual([most, results], [8, calls.map((_, index) => `answer to ${index}`)]);
  const progress = ui.events
    .filter(({ type }) => type === "tool_execution_update")
    .map(({ partialResult }) => partialResult.content[0].text);
  assert.deepEqual(new Set(progress), new Set(["working", "queued"]));
  if (IS_CURRENT) assert.equal((await ui.send({ type: "get_session_stats" })).tokens.input, 11 * 1000 + 2 * 10);
});

test("abort stops a child", async (t) => {
  const pi = await startPi(t);
  const ui = await pi.open();
  await ui.ask("go", delegate("planner"), () => new Promise(() => void ui.send({ type: "abort" })));
  const { isError, result } = ui.events.find(({ type }) => type === "tool_execution_end");
  assert.ok(isError);
  assert.match(result.content[0].text, /aborted/);
});

test("a child that fails, or says nothing, is an error with its cause", async (t) => {
  const pi = await startPi(t);
  const ui = await pi.open();
  const { results } = await ui.ask(
    "go",
    delegate("planner"),
    { status: 400, error: "quota gone" },
    delegate("planner"),
    { text: "" },
    delegate("planer"),
  );
  assert.match(results[0], /subagent failed.*quota gone/);
  assert.match(results[1], /without an answer/);
  assert.match(results[2], /UNKNOWN_ROLE.*"planner"/);
  assert.deepEqual(
    ui.events.filter(({ type }) => type === "tool_execution_end").map(({ isError }) => isError),
    [true, true, true],
  );
});

test("a long answer is cut, with a pointer to the whole", async (t) => {
  const pi = await startPi(t);
  const long = "word ".repeat(20_000).trim();
  const [result] = (await pi.ask(null, { replies: [delegate("planner"), long], env: { TMPDIR: pi.top } })).results;
  assert.ok(result.length < 25_000);
  const path = /whole answer is in (.*)\]/.exec(result)[1];
  assert.deepEqual([pi.read(path), path.startsWith(`${pi.agentDir}/pi-roles/runs/`)], [long, true]);
});

test("under --no-session the file with a long answer goes when Pi exits", async (t) => {
  const pi = await startPi(t);
  const long = "word ".repeat(20_000).trim();
  let [path, whole] = [];
  const look = ({ results }) => {
    path = /whole answer is in (.*)\]/.exec(results[0])[1];
    whole = pi.read(path);
    return "ok";
  };
  await pi.ask(null, { args: ["--no-session"], replies: [delegate("planner"), long, look], env: { TMPDIR: pi.top } });
  assert.deepEqual([whole, existsSync(path)], [long, false]);
});

test("arguments as models write them", async (t) => {
  const pi = await startPi(t, { roles: { mine: "" }, skills: ["lint"] });
  const ui = await pi.open();
  const resultOf = async (...replies) => (await ui.ask("go", ...replies)).results.at(-1);

  await t.test("null is an argument left out", async () => {
    const nulls = { handle: null, model: null, gate: null, background: null, stop: null };
    assert.equal(await resultOf(delegate("mine", nulls), "The report."), "The report.");
    assert.match(await resultOf(call("list_roles", { query: null })), /^mine/);
  });

  await t.test("only operator and true ask for a review, and an unknown gate is refused", async () => {
    for (const gate of [false, "off", "None"]) assert.equal(await resultOf(delegate("mine", { gate }), "Yes."), "Yes.");
    assert.match(await resultOf(delegate("mine", { gate: "auto" })), /`gate` cannot be "auto"/);
    assert.equal(ui.questions.length, 0);
    assert.match(await resultOf(delegate("mine", { gate: true }), "Yes."), /Unreviewed/);
  });

  await t.test("an unknown role points to list_roles", async () => {
    for (const reply of [delegate("zzzzzz"), to("zzzzzz")]) assert.match(await resultOf(reply), /\. list_roles shows/);
  });

  await t.test("a skill loads under the name of its command", async () => {
    for (const skill of ["/skill:lint", "skill:lint"])
      assert.match(await resultOf(call("load_skill", { skill })), /Steps for lint/);
  });

  await t.test("a child's delegate names the roles too", async () => {
    await resultOf(delegate("mine"));
    assert.match(JSON.stringify(pi.requests.findLast(isChild).body.tools), /Roles: mine;/);
  });
});

test("subagents go three deep", async (t) => {
  const pi = await startPi(t, { roles: { deep: "" } });
  const { requests } = await pi.ask(null, { replies: Array(4).fill(delegate("deep")) });
  assert.match(requests[4].results[0], /LIMIT_EXCEEDED/);
  assert.equal(requests.length, 8);
});

test("without a UI, a gated answer is marked as unreviewed", async (t) => {
  const pi = await startPi(t);
  assert.match(
    (await pi.ask(null, { replies: [delegate("designer", { gate: "none" }), "mock"] })).results[0],
    /^mock\n\n\[Unreviewed/,
  );
});

test("the operator accepts an answer or sends it back", async (t) => {
  const pi = await startPi(t);
  const ui = await pi.open();
  ui.answers.push("Send back with a remark", "Bigger", "Accept");
  const { results } = await ui.ask("go", delegate("planner", { gate: "operator" }), "small plan", "big plan");
  assert.match(pi.requests.at(-2).prompts[1], /Bigger$/);
  assert.deepEqual(results, ["big plan\n\n[The user accepted this answer.]"]);
  assert.deepEqual(ui.notices, ["small plan", "big plan"]);
});

test("200 dispatches leave no growth in listeners, open files or heap", {
  skip: process.platform !== "linux",
}, async (t) => {
  const probe = `pi.events.on("noise", () => {});
    pi.registerCommand("probe", { handler: async (_args, ctx) => {
      for (let round = 0; round < 3; round++) { await new Promise((done) => setTimeout(done, 50)); globalThis.gc(); }
      const files = fs.readdirSync("/proc/self/fd").filter((fd) => { try { return !fs.readlinkSync("/proc/self/fd/" + fd).startsWith("socket"); } catch {} });
      const listeners = process.eventNames().reduce((sum, name) => sum + process.listenerCount(name), 0);
      ctx.ui.notify(JSON.stringify({ files: files.length, listeners, heap: process.memoryUsage().heapUsed }));
    } });`;
  // A child that stayed in memory would hold this text, so 200 of them would show as 20 MB.
  const pi = await startPi(t, { roles: { big: role("tools: read", "x".repeat(100_000)) }, extensions: { probe } });
  pi.env.NODE_OPTIONS = "--expose-gc";
  const ui = await pi.open();
  const measureAfter = async (rounds) => {
    for (let round = 0; round < rounds; round++) {
      const calls = Array.from({ length: 10 }, (_, index) => [
        "delegate",
        { role: "big", task: "t", handle: index ? "" : `h${pi.requests.length}` },
      ]);
      await ui.ask("go", { calls });
    }
    await ui.command("/probe");
    return JSON.parse(ui.notices.at(-1));
  };
  const [before, after] = [await measureAfter(5), await measureAfter(20)];
  t.diagnostic(JSON.stringify({ before, after }));
  assert.deepEqual([after.files, after.listeners], [before.files, before.listeners]);
  assert.ok(after.heap - before.heap < 5_000_000, `the heap grew by ${after.heap - before.heap} bytes`);
});
