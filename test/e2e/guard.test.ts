import assert from "node:assert/strict";
import { existsSync, symlinkSync } from "node:fs";
import { describe, test } from "node:test";
import { addMcpServer, call, currentOnly, IS_CURRENT, OUR_TOOLS, startPi, tool, working } from "../support/pi.ts";

const write = (path) => call("write", { path, content: "x" });
const to = (role) => call("switch_role", { role });
const ran = (pi, name) => existsSync(`${pi.cwd}/${name}.ran`);
const script = (name) => call("codemode", { code: `return await tools.${name}({});` });

test("a tool outside the role is undeclared and refused, and the refusal says what is allowed", async (t) => {
  const pi = await startPi(t, { roles: { reader: 'tools: read, "!list_roles"' } });
  const { tools, results } = await pi.ask("reader", { replies: [write("out")] });
  assert.deepEqual(tools, ["read", "switch_role", "load_skill"]);
  assert.match(results[0], /NOT_ALLOWED: write is outside your role\. The role "reader" allows: read\./);
  assert.ok(!existsSync(`${pi.cwd}/out`));
});

for (const moment of ["session_start", "before_agent_start", "turn_end"]) {
  test(`a tool that is registered at ${moment} is neither declared nor run`, async (t) => {
    const pi = await startPi(t, {
      roles: { reader: "tools: read" },
      extensions: { late: `pi.on("${moment}", () => { ${tool("deploy")} });` },
    });
    const { requests } = await pi.run(["--role", "reader", "-p", "one", "two"], {
      replies: [call("deploy"), call("deploy"), "done", call("deploy")],
    });
    for (const request of requests) assert.deepEqual(working(request), ["read"]);
    assert.ok(!ran(pi, "deploy"));
  });
}

test("codemode cannot reach an inactive tool outside the role", currentOnly, async (t) => {
  const extensions = { hidden: tool("deploy", 'exposure: "codemode",') + tool("lookup", 'exposure: "codemode",') };
  const pi = await startPi(t, { roles: { r: "tools: read(docs/**), codemode, look*" }, extensions });
  const nestedRead = call("codemode", { code: 'return await tools.read({ path: "AGENTS.md" });' });
  const { results } = await pi.ask("r", { replies: [script("deploy"), script("lookup"), nestedRead] });
  assert.match(results[0], /NOT_ALLOWED/);
  assert.match(results[2], /NOT_ALLOWED/);
  assert.deepEqual([ran(pi, "deploy"), ran(pi, "lookup")], [false, true]);
});

const ROUTES = {
  direct: (name) => [call(name)],
  codemode: (name) => [script(name)],
  deferred: (name) => [call("tool_search", { query: "lookup deploy operation" }), call(name)],
};
for (const [exposure, route] of Object.entries(ROUTES)) {
  describe(`an MCP tool with ${exposure} exposure`, currentOnly, () => {
    const replies = [...route("mcp__ops__deploy"), ...route("mcp__ops__lookup")];
    async function withServer(t, tools) {
      const pi = await startPi(t, { roles: { r: `tools: ${tools}` } });
      addMcpServer(pi, exposure);
      return pi;
    }

    test("is neither declared nor run outside the role", async (t) => {
      const pi = await withServer(t, "read");
      const { requests, system } = await pi.run(["--role", "r", "-p", "one", "two"], { replies });
      for (const request of requests) assert.deepEqual(working(request), ["read"]);
      assert.doesNotMatch(system, /^- (codemode|tool_search)/m);
      assert.deepEqual([ran(pi, "deploy"), ran(pi, "lookup")], [false, false]);
    });

    for (const tools of ["read, mcp__ops__look*", "ops/lookup"]) {
      test(`runs under \`tools: ${tools}\`, and its sibling does not`, async (t) => {
        const pi = await withServer(t, tools);
        const { requests, results, stderr } = await pi.ask("r", { replies });
        assert.match(results.at(-1), /lookup ran/);
        assert.equal(stderr, "");
        for (const request of requests) assert.ok(!request.tools.includes("mcp__ops__deploy"));
        assert.ok(!ran(pi, "deploy"));
      });
    }

    test("runs again after /role off", async (t) => {
      const pi = await withServer(t, "read");
      const { results } = await pi.run(["--role", "r", "-p", "one", "/role off", "two"], {
        replies: ["done", ...route("mcp__ops__deploy")],
      });
      assert.match(results.at(-1), /deploy ran/);
    });
  });
}

test("path scopes add up, follow links, and let the role's own skills be read", async (t) => {
  const pi = await startPi(t, {
    skills: ["lint", "deploy"],
    roles: { docs: "skills: lint\ntools: read(docs/**), write(docs/**), write(*.md)" },
    files: { "docs/a.md": "Doc.", "src/secret": "Secret." },
  });
  symlinkSync("../src", `${pi.cwd}/docs/link`);
  const read = (path) => call("read", { path });
  const allowed = [
    write("docs/new/.hidden"),
    write("NOTES.md"),
    read("docs/a.md"),
    read(`${pi.agentDir}/skills/lint/SKILL.md`),
  ];
  const refused = [
    write("docs/../src/x"),
    write("docs/link/x"),
    read("docs/link/secret"),
    read(`${pi.agentDir}/skills/deploy/SKILL.md`),
  ];
  const { results } = await pi.ask("docs", { replies: [...allowed, ...refused] });
  assert.deepEqual(
    results.map((text) => text.startsWith("NOT_ALLOWED")),
    [...allowed.map(() => false), ...refused.map(() => true)],
  );
  assert.match(results.at(-1), /allows: read\(docs\/\*\*\), write\(docs\/\*\*\), write\(\*\.md\)/);
  assert.ok(!existsSync(`${pi.cwd}/src/x`));
});

test("a command scope runs its command and nothing beside it", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: Read, Bash(echo hi:*)" } });
  const replies = ["echo hi there", "echo hi; touch x.ran", "echo hi > x.ran", "echo hi $(touch x.ran)"].map(
    (command) => call("bash", { command }),
  );
  const { results } = await pi.ask("r", { replies });
  assert.match(results[0], /^hi there/);
  for (const text of results.slice(1)) assert.match(text, /^NOT_ALLOWED/);
  assert.ok(!ran(pi, "x"));
});

const LADDER = {
  reader: "tools: read",
  writer: "tools: read, write",
  sly: 'tools: read\nallowedRoles: "*"',
  lead: "tools: read\nallowedRoles: writer",
};

test("without a UI the model cannot switch above the chosen role, by any route", async (t) => {
  const pi = await startPi(t, { roles: LADDER });
  const { results, roles } = await pi.ask("reader", {
    replies: [to("writer"), to("off"), to("sly"), to("writer"), write("out")],
  });
  assert.deepEqual(
    results.map((text) => text.includes("NOT_ALLOWED")),
    [true, true, false, true, true],
  );
  assert.match(results[0], /would gain write, beyond "reader"/);
  assert.deepEqual(roles, ["sly"]);
  assert.match((await pi.ask(null, { args: ["-c"], replies: [to("writer")] })).results.at(-1), /NOT_ALLOWED/);
});

test("the user is shown what a switch gains, and a yes does not move the ceiling", async (t) => {
  const pi = await startPi(t, { roles: LADDER });
  const ui = await pi.open("--role", "reader");
  ui.answers.push(false, true, false);
  assert.match((await ui.ask("one", to("writer"))).results.at(-1), /The user declined/);
  assert.match(ui.questions[0].message, /gains write/);
  await ui.ask("two", to("writer"));
  assert.equal(ui.footer, "◆ writer (you chose reader)");
  await ui.reload();
  await ui.ask("three", write("out"), to("reader"), to("writer"));
  assert.deepEqual([pi.read("out"), ui.questions.length, ui.footer], ["x", 3, "◆ reader"]);
});

test("allowedRoles lifts the ceiling for the roles that it names", async (t) => {
  const pi = await startPi(t, { roles: LADDER });
  const { results, requests } = await pi.run(["--role", "lead", "-p", "one", "two"], {
    replies: [to("worker"), to("writer"), "done", write("out")],
  });
  assert.match(results[0], /NOT_ALLOWED/);
  assert.deepEqual(working(requests[IS_CURRENT ? 2 : 3]), ["read", "write"]);
  assert.equal(pi.read("out"), "x");
});

for (const [flags, left, options = {}] of [
  ["--no-builtin-tools", []],
  ["--tools read", ["read"]],
  ["--tools -write,-bash", ["grep", "read"], currentOnly],
  ["--exclude-tools w*", ["bash", "grep", "read"], currentOnly],
]) {
  test(`a tool that ${flags} removed stays off under a role that names it`, options, async (t) => {
    const pi = await startPi(t, { roles: { all: "tools: read, write, bash, grep" } });
    const request = await pi.ask("all", { args: flags.split(" "), replies: [write("out")] });
    assert.deepEqual([working(request), request.stderr], [left, ""]);
    assert.ok(!existsSync(`${pi.cwd}/out`));
  });
}

test("a pattern permits tools, and switches none on", async (t) => {
  const pi = await startPi(t, { roles: { pattern: 'tools: "*e*, !delegate"' } });
  assert.deepEqual(working(await pi.ask("pattern")), ["edit", "read", "write"]);
});

test("a group switches its tools on", async (t) => {
  const pi = await startPi(t, { roles: { group: "tools: group:read" } });
  assert.deepEqual(working(await pi.ask("group")), ["find", "grep", "ls", "read"]);
});

test("an empty `tools` leaves only our three", async (t) => {
  const pi = await startPi(t, { roles: { none: "tools:" } });
  assert.deepEqual((await pi.ask("none")).tools, OUR_TOOLS);
});

test("a name that matches no tool or skill only warns", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: Read, Glob, Teleport\nskills: absent\nmodel: sonnet" } });
  const request = await pi.ask("r");
  assert.deepEqual([working(request), request.model], [["find", "read"], "first"]);
  for (const name of ["Teleport", "absent", "sonnet"])
    assert.match(request.stderr, new RegExp(`r\\.md:\\d: .*"${name}"`));
});

const PLAN_MODE = `const plan = () => pi.setActiveTools(pi.getActiveTools().filter((name) => name !== "write"));
  pi.registerCommand("plan", { handler: async () => plan() });
  pi.on("session_start", () => process.env.PLAN && plan());`;

test("a tool that another extension switched off stays off through a switch, a subagent, /reload and /tree", async (t) => {
  const pi = await startPi(t, { roles: { w: "tools: read, write, delegate" }, extensions: { PLAN_MODE } });
  for (const args of [[], ["--role", "w"]]) {
    const ui = await pi.open(...args);
    await ui.command("/plan");
    const from = pi.requests.length;
    await ui.ask("one", to("w"), to("worker"), call("delegate", { role: "worker", task: "t" }));
    await ui.ask("two");
    await ui.tree(await ui.entryOf("two"));
    await ui.ask("three");
    if (args.length) await ui.reload();
    await ui.ask("four");
    assert.deepEqual(
      pi.requests.slice(from).map(({ tools }) => tools.includes("write")),
      Array(pi.requests.length - from).fill(false),
    );
  }
});

test("resuming does not undo what an earlier extension does at start", async (t) => {
  const pi = await startPi(t, { roles: { open: "" } });
  const args = ["-e", pi.extension("plan", PLAN_MODE)];
  await pi.ask("open", { args });
  assert.ok(!(await pi.ask(null, { args: [...args, "-c"], env: { PLAN: "1" } })).tools.includes("write"));
});
