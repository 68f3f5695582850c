// What a command says of a role is what happens when the role is used.
import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { addMcpServer, call, currentOnly, role, skill, startPi, working } from "../support/pi.ts";

const json = async (pi, ...args) => {
  const result = await pi.bin([...args, "--json"]);
  return { status: result.status, ...JSON.parse(result.stdout) };
};

async function startWithDirectTool(t) {
  const pi = await startPi(t, { roles: { r: "tools: mcp__ops__lookup" } });
  addMcpServer(pi, "direct");
  return pi;
}

test("run has an MCP server's direct tools", currentOnly, async (t) => {
  const pi = await startWithDirectTool(t);
  const request = await pi.bin(["run", "r", "Look"], { replies: [call("mcp__ops__lookup")] });
  assert.deepEqual([working(request), request.results], [["mcp__ops__lookup"], ["lookup ran"]]);
});

test("show lists an MCP server's direct tools", currentOnly, async (t) => {
  assert.deepEqual((await json(await startWithDirectTool(t), "show", "r")).tools, ["mcp__ops__lookup"]);
});

test("check knows an MCP server's direct tools", currentOnly, async (t) => {
  assert.deepEqual(await json(await startWithDirectTool(t), "check"), { status: 0, problems: [] });
});

test("an MCP server that cannot start is not waited for", currentOnly, async (t) => {
  const mcpServers = { ops: { command: process.execPath, args: ["-e", ""], exposure: "direct" } };
  const pi = await startPi(t, { home: { "mcp.json": { mcpServers } } });
  const began = Date.now();
  assert.equal((await pi.bin(["list"])).status, 0);
  assert.ok(Date.now() - began < 10_000);
});

test("check passes a model that Pi knows, with no credentials", async (t) => {
  const pi = await startPi(t, { roles: { full: "model: openai/gpt-4o", loose: "model: sonnet" } });
  assert.deepEqual(await json(pi, "check", "--strict"), { status: 0, problems: [] });
});

test("check fails a model that Pi does not know", async (t) => {
  const { status, problems } = await json(await startPi(t, { roles: { r: "model: openai/gtp-4o" } }), "check");
  assert.deepEqual([status, /Did you mean "openai\/gpt-4o"/.test(problems[0].message)], [1, true]);
});

test("add installs a role whose provider has no login, and says so", async (t) => {
  const pi = await startPi(t, { files: { "r.md": role("model: openai/gpt-4o") } });
  const { status, problems } = await json(pi, "add", "r.md");
  assert.deepEqual([status, problems.map(({ code }) => code)], [0, ["NOT_LOGGED_IN"]]);
});

test("check --strict fails on a warning", async (t) => {
  const pi = await startPi(t, { roles: { r: "skills: absent" } });
  assert.deepEqual([(await pi.bin(["check"])).status, (await pi.bin(["check", "--strict"])).status], [0, 1]);
});

const USER_ONLY = {
  skills: ["lint"],
  home: { "skills/deploy/SKILL.md": skill("deploy", "Deploys", "Steps.", "disable-model-invocation: true\n") },
  roles: { named: "skills: deploy, lint", wide: 'skills: "*"', without: 'skills: "!deploy"' },
};

test("check warns of a named skill that the model may not see", async (t) => {
  const { problems } = await json(await startPi(t, USER_ONLY), "check");
  assert.deepEqual(
    problems.map(({ code, path }) => [code, path.split("/").at(-1)]),
    [["SKILL_HIDDEN", "named.md"]],
  );
});

test("choosing a role warns of a named skill that the model may not see", async (t) => {
  const pi = await startPi(t, USER_ONLY);
  for (const args of [
    ["-p", "/role named"],
    ["--role", "named", "-p", "hello"],
  ])
    assert.match((await pi.run(args)).stderr, /"deploy" has `disable-model-invocation`/);
});

test("new refuses a name that would not load as that role", async (t) => {
  const pi = await startPi(t);
  for (const name of ["README", "_index", "x.chain", "worker.agent", "x.chatmode", "_meta", "off"]) {
    const { status } = await pi.bin(["new", name]);
    assert.deepEqual([status > 0, existsSync(`${pi.agentDir}/agents`)], [true, false], name);
  }
});

test("propose_role refuses a name that would never load", async (t) => {
  const pi = await startPi(t);
  const ui = await pi.open("--role", "role-builder");
  const { results } = await ui.ask("go", call("propose_role", { name: "readme", content: role("tools: read") }));
  assert.deepEqual([/never loaded/.test(results[0]), ui.questions], [true, []]);
});

test("add refuses a role whose folder would not load as that role, and installs none beside it", async (t) => {
  const files = { "in/a.md": "Text.", "in/base.md": role("files: guide.txt"), "in/guide.txt": "The guide." };
  const pi = await startPi(t, { files });
  assert.deepEqual([(await pi.bin(["add", "in"])).status, existsSync(`${pi.agentDir}/agents`)], [2, false]);
});

const NOT_ROLES = {
  "ask.yaml": "customModes:\n  - slug: ask\n    groups: [read]\n",
  "README.md": "About.",
  "a.txt": "Hi.",
};

for (const command of ["add", "check"]) {
  test(`${command} refuses a file that is not a role`, async (t) => {
    const pi = await startPi(t, { files: NOT_ROLES });
    for (const name of Object.keys(NOT_ROLES)) {
      const { status, stdout, stderr } = await pi.bin([command, name]);
      assert.deepEqual([status, /is not a role/.test(stdout + stderr)], [1, true], name);
    }
    assert.ok(!existsSync(`${pi.agentDir}/agents`));
  });
}

test("check does not pass a folder that holds no role", async (t) => {
  const pi = await startPi(t, { files: { "modes/ask.yaml": NOT_ROLES["ask.yaml"] } });
  assert.equal((await pi.bin(["check", "modes"])).status, 2);
});

test("run continues a handle under the name that handles prints", async (t) => {
  const pi = await startPi(t, { roles: { lead: "tools: delegate, group:read", r: "tools: read" } });
  await pi.ask("lead", { replies: [call("delegate", { role: "r", task: "one", handle: "h" })] });
  const [{ name }] = (await json(pi, "handles")).handles;
  assert.deepEqual((await pi.bin(["run", "r", "two", "--handle", name])).prompts, ["one", "two"]);
});
