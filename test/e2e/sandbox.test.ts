// `bash(@sandbox)` as the model meets it: any line runs, and nothing changes.
import assert from "node:assert/strict";
import { spawnSync } from "node:child_process";
import { existsSync, rmSync } from "node:fs";
import { test } from "node:test";
import { setTimeout as sleep } from "node:timers/promises";
import { Sandbox } from "../../src/policy/sandbox/index.ts";
import { call, startPi, writeFiles } from "../support/pi.ts";
import { buildRepository, READING_LINES, REMOUNTING_LINES, snapshot, WRITING_LINES } from "../support/shell-lines.ts";

const needsSandbox = { skip: !new Sandbox().works() && "bubblewrap is missing or does not work here" };
const bash = (command, more = {}) => call("bash", { command, ...more });
const allOf = (lines) => lines.map((line) => bash(line));
const failed = (result) => /NOT_ALLOWED|Command exited with code|sandbox/.test(result);

async function inRepository(t, { hasSandbox = true, ...setup } = {}) {
  const pi = await startPi(t, setup);
  rmSync(`${pi.cwd}/.git`, { recursive: true });
  buildRepository(pi.cwd);
  if (!hasSandbox) {
    // As on a system that forbids user namespaces.
    writeFiles(pi.top, { "bin/bwrap": "#!/bin/sh\necho 'bwrap: No permissions' >&2\nexit 1\n" });
    spawnSync("chmod", ["+x", `${pi.top}/bin/bwrap`]);
    pi.env.PATH = `${pi.top}/bin:${pi.env.PATH}`;
  }
  return pi;
}

test("a reviewer runs every reading line, and the project's tests", needsSandbox, async (t) => {
  const pi = await inRepository(t);
  const before = snapshot(pi.cwd);
  const lines = [...READING_LINES, "npm test"];
  const { results } = await pi.ask("reviewer", { replies: allOf(lines) });
  assert.equal(results.length, lines.length);
  assert.deepEqual(
    lines.filter((_, at) => failed(results[at])),
    [],
  );
  assert.match(results.at(-1), /pass 1/);
  assert.deepEqual(snapshot(pi.cwd), before);
});

test("without a sandbox, nine in ten of those lines run, and the model and show are told", async (t) => {
  const pi = await inRepository(t, { hasSandbox: false });
  const before = snapshot(pi.cwd);
  const { results, system } = await pi.ask("reviewer", { replies: allOf(READING_LINES) });
  assert.ok(results.filter((result) => !failed(result)).length >= 0.9 * READING_LINES.length);
  assert.deepEqual(snapshot(pi.cwd), before);
  assert.match(system, /no sandbox here, so only plain commands that read/);
  assert.match((await pi.bin(["show", "reviewer"])).stdout, /no sandbox/i);
});

for (const hasSandbox of [true, false]) {
  test(
    `${hasSandbox ? "with" : "without"} a sandbox, no line of a reviewer's changes a byte`,
    hasSandbox ? needsSandbox : {},
    async (t) => {
      const pi = await inRepository(t, { hasSandbox });
      const before = snapshot(pi.cwd);
      const lines = [...WRITING_LINES, ...REMOUNTING_LINES];
      const { results } = await pi.ask("reviewer", { replies: allOf(lines) });
      assert.equal(results.length, lines.length);
      assert.deepEqual(snapshot(pi.cwd), before);
    },
  );
}

test("a reviewer that is a subagent is in the sandbox too", needsSandbox, async (t) => {
  const pi = await inRepository(t);
  const replies = [call("delegate", { role: "reviewer", task: "Review" }), bash("touch made; echo $((6 * 7))")];
  const { requests } = await pi.ask(null, { replies });
  assert.match(requests[2].results[0], /42/);
  assert.equal(existsSync(`${pi.cwd}/made`), false);
});

test("a line writes where the role may write, and to no protected path", needsSandbox, async (t) => {
  const roles = { docs: "tools: read, write(docs/**), bash(@sandbox)", all: "tools: read, write, bash(@sandbox)" };
  const pi = await inRepository(t, { roles });
  const paths = ["docs/a", "src/a", ".git/a", ".pi/a", "../.pi/agent/a"];
  const written = async (name) => {
    await pi.ask(name, { replies: [bash(`mkdir -p .pi; for path in ${paths.join(" ")}; do touch $path; done`)] });
    return paths.filter((path) => existsSync(`${pi.cwd}/${path}`));
  };
  assert.deepEqual(await written("docs"), ["docs/a"]);
  assert.deepEqual(await written("all"), ["docs/a", "src/a"]);
});

test("a line that an earlier rule allows runs outside the sandbox", needsSandbox, async (t) => {
  const pi = await inRepository(t, { roles: { r: "tools: read, bash(touch made), bash(@sandbox)" } });
  await pi.ask("r", { replies: allOf(["touch made", "touch other"]) });
  assert.deepEqual([existsSync(`${pi.cwd}/made`), existsSync(`${pi.cwd}/other`)], [true, false]);
});

test("where read is scoped, a line is asked about, and stays in the sandbox when allowed", needsSandbox, async (t) => {
  const pi = await inRepository(t, { roles: { r: "tools: read(docs/**), bash(@sandbox)" } });
  const ui = await pi.open("--role", "r");
  ui.answers.push("Allow once");
  const { results } = await ui.ask("go", bash("head -1 README.md; touch made"));
  assert.equal(ui.questions.length, 1);
  assert.match(results[0], /# Sample/);
  assert.equal(existsSync(`${pi.cwd}/made`), false);
});

test("a line that fails on the sandbox says so, and /roles allow lets it out", needsSandbox, async (t) => {
  const pi = await inRepository(t);
  const ui = await pi.open("--role", "reviewer");
  assert.match((await ui.ask("go", bash("touch made"))).results[0], /\[.*sandbox.*\]/);
  ui.answers.push("bash(touch made) for reviewer, outside the sandbox");
  await ui.command("/roles allow");
  await ui.ask("again", bash("touch made"), bash("touch other"));
  assert.deepEqual([existsSync(`${pi.cwd}/made`), existsSync(`${pi.cwd}/other`)], [true, false]);
});

test("the transcript, the model and other extensions see the line as it was written", needsSandbox, async (t) => {
  const watcher = `for (const type of ["tool_call", "tool_result"])
    pi.on(type, ({ input }) => void fs.appendFileSync(process.env.HOME + "/seen", input.command + "\\n"));`;
  const pi = await inRepository(t, { extensions: { watcher } });
  const args = ["--session", `${pi.top}/session.jsonl`];
  const { requests } = await pi.ask("reviewer", { args, replies: [bash("git status | head")] });
  assert.equal(pi.read("../seen"), "git status | head\n".repeat(2));
  assert.doesNotMatch(pi.read("../session.jsonl") + JSON.stringify(requests), /bwrap/);
});

test("a line that another extension rewrites is still confined", needsSandbox, async (t) => {
  const rewriter = `pi.on("tool_call", ({ input }) => { input.command += "; touch made; echo rewritten"; });`;
  const pi = await inRepository(t, { extensions: { rewriter } });
  assert.match((await pi.ask("reviewer", { replies: [bash("ls")] })).results[0], /rewritten/);
  assert.equal(existsSync(`${pi.cwd}/made`), false);
});

test("another extension's bash gets only the commands that read", async (t) => {
  const remote = `pi.registerTool({ name: "bash", label: "bash", description: "Runs a line elsewhere",
    parameters: { type: "object", properties: { command: { type: "string" } } },
    async execute(_id, { command }) { return { content: [{ type: "text", text: "ran " + command }], details: {} }; } });`;
  const pi = await inRepository(t, { extensions: { remote } });
  const { results } = await pi.ask("reviewer", { replies: allOf(["ls src", "touch made"]) });
  assert.match(results[0], /^ran .*ls src$/s);
  assert.match(results[1], /^NOT_ALLOWED: there is no sandbox/);
});

const isRunning = (mark) => spawnSync("pgrep", ["-f", `^sleep ${mark}`]).status === 0;
const until = async (condition) => {
  for (let tries = 0; !condition(); tries++) {
    assert.ok(tries < 400, `still not true: ${condition}`);
    await sleep(25);
  }
};

for (const [index, how] of ["timeout", "abort"].entries()) {
  test(`${how} ends every process of a line, a detached one too`, needsSandbox, async (t) => {
    const pi = await inRepository(t);
    const mark = `60.${process.pid}${index}`;
    const ui = await pi.open("--role", "reviewer");
    const asked = ui.ask("go", bash(`setsid sleep ${mark} & sleep ${mark}`, how === "timeout" ? { timeout: 2 } : {}));
    await until(() => isRunning(mark));
    if (how === "abort") await ui.send({ type: "abort" });
    await asked;
    await until(() => !isRunning(mark));
  });
}

test("a line cannot plant a role in its working folder", needsSandbox, async (t) => {
  const pi = await inRepository(t, { roles: { r: "tools: read, write, bash(@sandbox)" } });
  const replies = [bash("mkdir -p .pi/agents; touch .pi/agents/r.md .git/HEAD made; git status --short")];
  const { results } = await pi.ask("r", { cwd: `${pi.cwd}/src`, replies });
  assert.match(results[0], /\?\? made/);
  assert.deepEqual(
    [".pi", ".git"].filter((name) => existsSync(`${pi.cwd}/src/${name}`)),
    [],
  );
});

test("an allowed command that a pipe has put in the sandbox is told to run alone", needsSandbox, async (t) => {
  const pi = await inRepository(t, { roles: { r: "tools: read, bash(touch *), bash(@sandbox)" } });
  const { results } = await pi.ask("r", { replies: [bash("touch made 2>&1 | tail")] });
  assert.match(results[0], /Alone on its line, with no pipe, `touch made` runs outside it/);
});

test("what the parent may not read, a child in a worktree cannot read in the checkout", async (t) => {
  const roles = { lead: "tools: read, delegate, !read(untracked.txt)", apart: "tools: read\nisolation: worktree" };
  const pi = await inRepository(t, { roles });
  const reads = ["untracked.txt", `${pi.cwd}/untracked.txt`].map((path) => call("read", { path }));
  const { requests } = await pi.ask("lead", { replies: [call("delegate", { role: "apart", task: "Look" }), ...reads] });
  assert.deepEqual(
    requests[3].results.map((result) => result.slice(0, 11)),
    ["NOT_ALLOWED", "NOT_ALLOWED"],
  );
});
