import assert from "node:assert/strict";
import { existsSync } from "node:fs";
import { test } from "node:test";
import { addMcpServer, call, currentOnly, role, startPi, tool, working } from "../support/pi.ts";

const write = (path) => call("write", { path, content: "x" });
const bash = (command) => call("bash", { command });
const exists = (pi, ...paths) => paths.map((path) => existsSync(`${pi.cwd}/${path}`));

test("a Claude Code hook on `Edit, Write` gives neither tool, and takes both from a role that has them", async (t) => {
  const hook = 'hooks:\n  PreToolUse:\n    - matcher: "Edit, Write"';
  const pi = await startPi(t, { roles: { reader: `tools: Read, Grep\n${hook}`, open: hook } });
  const reader = await pi.ask("reader", { replies: [write("out")] });
  assert.deepEqual(working(reader), ["grep", "read"]);
  assert.deepEqual(exists(pi, "out"), [false]);
  assert.deepEqual(working(await pi.ask("open")), ["bash", "delegate", "read"]);
});

test("Claude Code's command and path patterns hold as they do there", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: Bash(touch tmp-*), Write(/docs/**)" } });
  await pi.ask("r", { replies: [bash("touch tmp-a"), bash("touch other"), write("docs/a.md"), write("a.md")] });
  assert.deepEqual(exists(pi, "tmp-a", "other", "docs/a.md", "a.md"), [true, false, true, false]);
});

for (const header of ['tools: {"ops_dep*": false}', 'permission: {"ops_*": deny, ops_lookup: allow}']) {
  test(`OpenCode's ${header} refuses that MCP tool and runs the other`, currentOnly, async (t) => {
    const pi = await startPi(t, { roles: { r: header } });
    addMcpServer(pi, "direct");
    const run = await pi.ask("r", { replies: [call("mcp__ops__deploy"), call("mcp__ops__lookup")] });
    assert.deepEqual(exists(pi, "deploy.ran", "lookup.ran"), [false, true]);
    assert.ok(!run.tools.includes("mcp__ops__deploy"));
    assert.equal(run.stderr, "");
  });
}

test("an OpenCode denial that matches no tool is reported, and one of OpenCode's own tools is not", async (t) => {
  const pi = await startPi(t, { roles: { r: 'permission: {"tracker_*": deny, todowrite: deny, bash: ask}' } });
  const { stdout, stderr } = await pi.bin(["check"]);
  assert.match(stdout + stderr, /no installed tool matches "tracker_\*"/);
  assert.doesNotMatch(stdout + stderr, /todowrite/);
});

test("an OpenCode map takes write with edit, and switches on what it marks true", async (t) => {
  const pi = await startPi(t, { roles: { r: "tools: {edit: false, grep: true, glob: true}" } });
  assert.deepEqual(working(await pi.ask("r")), ["bash", "delegate", "find", "grep", "read"]);
});

test("an OpenCode 2 file runs on its model's variant, within its ordered permissions", async (t) => {
  const header = `model: test/second#high
permissions:
  - {action: edit, resource: "*", effect: deny}
  - {action: edit, resource: "docs/*", effect: allow}
  - {action: shell, resource: "*", effect: ask}
  - {action: shell, resource: "touch *", effect: allow}
  - {action: shell, resource: "touch *.env", effect: deny}`;
  const pi = await startPi(t, { roles: { r: header } });
  const replies = [write("docs/api/a.md"), write("a.md"), bash("touch ok"), bash("touch a.env"), bash("mkdir asked")];
  const run = await pi.ask("r", { replies });
  assert.deepEqual(exists(pi, "docs/api/a.md", "a.md", "ok", "a.env", "asked"), [true, false, true, false, false]);
  assert.deepEqual([run.model, run.body.reasoning_effort], ["second", "high"]);
});

test("a disabled OpenCode agent sends no request", async (t) => {
  const pi = await startPi(t, { roles: { r: "disabled: true" } });
  const { requests, stderr } = await pi.ask("r");
  assert.deepEqual(requests, []);
  assert.match(stderr, /`disabled` switches this role off/);
});

test("ext: gives the built-in tools and the named extension's, and no other extension's", async (t) => {
  const pi = await startPi(t, {
    roles: { one: 'tools: "*, ext:x/search"', whole: "tools: read, ext:x", wrong: "tools: read, ext:y/search" },
    extensions: { x: tool("search") + tool("index"), y: tool("deploy") },
  });
  assert.deepEqual(working(await pi.ask("one")), ["bash", "edit", "find", "grep", "ls", "read", "search", "write"]);
  const whole = await pi.ask("whole", { replies: [call("index"), call("deploy")] });
  assert.deepEqual(working(whole), ["index", "read", "search"]);
  assert.deepEqual(exists(pi, "index.ran", "deploy.ran"), [true, false]);
  assert.deepEqual(working(await pi.ask("wrong")), ["read"]);
});

test("Copilot's edit can create a file, and ours cannot", async (t) => {
  const home = { "agents/theirs.agent.md": role("tools: [edit]") };
  const pi = await startPi(t, { home, roles: { ours: "tools: [edit]" } });
  assert.deepEqual(working(await pi.ask("theirs")), ["edit", "write"]);
  assert.deepEqual(working(await pi.ask("ours")), ["edit"]);
});

test("a Roo mode keeps only its groups, and edits only the files of its fileRegex", async (t) => {
  const pi = await startPi(t, { roles: { r: "groups: [read, [edit, {fileRegex: '\\.(md|txt)$'}]]" } });
  const run = await pi.ask("r", { replies: [write("docs/a.md"), write("a.ts")] });
  assert.deepEqual(working(run), ["delegate", "edit", "find", "grep", "ls", "read", "write"]);
  assert.deepEqual(exists(pi, "docs/a.md", "a.ts"), [true, false]);
});
