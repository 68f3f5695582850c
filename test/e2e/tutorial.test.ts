// Follows docs/tutorial.md as a reader would: its `sh` blocks in a shell, and its `pi` blocks typed into Pi.
import assert from "node:assert/strict";
import { existsSync, readFileSync } from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { ROOT } from "../../scripts/hosts.js";
import { call, currentOnly, IS_CURRENT, startPi, working } from "../support/pi.ts";

const PAGE = readFileSync(`${ROOT}/docs/tutorial.md`, "utf8");
const LINES = Array.from(PAGE.matchAll(/^```(?:sh|pi)\n([\s\S]*?)\n```/gm), ([, block]) => block.split("\n")).flat();

const PLANNERS = ["brainstorming", "writing-plans"];
const WORKERS = ["systematic-debugging", "test-driven-development"];
const family = (prefix, length) => Array.from({ length }, (_, index) => `${prefix}-${index + 1}`);
const SKILLS = [...PLANNERS, ...WORKERS, ...family("lark", 36), ...family("notion", 20)];
const READING = ["bash", "find", "grep", "ls", "read"];

const write = (path) => call("write", { path, content: "new" });
const roleOf = (request) => request.roles.at(-1);
const shown = (request) => [roleOf(request), request.skills.toSorted(), working(request)];

async function until(isSo) {
  for (const end = Date.now() + 30_000; !isSo(); await setTimeout(20)) assert.ok(Date.now() < end, `never: ${isSo}`);
}

test("the tutorial works as written", async (t) => {
  const pi = await startPi(t, { skills: SKILLS, files: { "greet.js": "old", "README.md": "old" } });
  const lines = [...LINES];
  const nextLine = () => lines.shift() ?? assert.fail("The page has no more commands.");
  const argumentsOf = (program) => {
    const [first, ...rest] = nextLine().split(" ");
    assert.equal(first, program);
    return rest;
  };
  const shell = async () => {
    const { status, stdout, stderr } = await pi.bin(argumentsOf("pi-roles"));
    assert.equal(status, 0, stderr);
    return stdout;
  };
  const defaultRole = () => JSON.parse(pi.read(`${pi.agentDir}/settings.json`)).defaultRole;
  const exists = (path) => existsSync(`${pi.cwd}/${path}`);

  await t.test("init shows the cost, and writes only with --yes", async () => {
    assert.match(await shell(), /^With no role, your 60 skills cost about [\d,]+ tokens on every request\./);
    assert.deepEqual([defaultRole(), existsSync(`${pi.agentDir}/agents`)], [undefined, false]);
    await shell();
    assert.deepEqual([defaultRole(), existsSync(`${pi.agentDir}/agents/lark.md`)], ["lean", true]);
  });

  await t.test("skills adds two skills to each of two shipped roles", async () => {
    assert.match(await shell(), /planner lists 2 skills/);
    assert.match(await shell(), /worker lists 2 skills/);
  });

  const ui = await pi.open(...argumentsOf("pi"));

  await t.test("the planner gets its two skills, the others' names, and nothing to write with", async () => {
    const request = await ui.ask(nextLine(), "The plan.");
    assert.deepEqual(shown(request), ["planner", PLANNERS, READING]);
    assert.equal(request.otherSkills.length, 58);
  });

  await t.test("the worker takes over the plan, with its own skills and tools", async () => {
    const request = await ui.ask(nextLine(), write("greet.js"));
    assert.deepEqual(shown(request), ["worker", WORKERS, [...READING, "edit", "write"].sort()]);
    assert.ok(request.messages.some(({ text }) => text === "The plan."));
    assert.ok(request.prompts.includes("Carry out the plan above."));
    assert.equal(pi.read("greet.js"), "new");
  });

  await t.test("the reviewer takes over the change, and can only read", async () => {
    const request = await ui.ask(nextLine(), call("bash", { command: "cat greet.js" }));
    assert.deepEqual(shown(request), ["reviewer", [], READING]);
    assert.equal(request.results.at(-1), "new");
  });

  await t.test("the reviewer writes its review only once that is allowed, and no other file", async () => {
    await ui.ask(nextLine(), call("bash", { command: "echo new > REVIEW.md" }), write("REVIEW.md"));
    assert.equal(exists("REVIEW.md"), false);
    await ui.command(nextLine());
    const request = await ui.ask(nextLine(), write("REVIEW.md"), write("OTHER.md"));
    assert.match(request.results.at(-1), /^NOT_ALLOWED/);
    assert.deepEqual([exists("REVIEW.md"), exists("OTHER.md")], [true, false]);
    assert.ok(PAGE.includes(`\n${ui.footer}\n`), ui.footer);
  });

  await t.test("the conductor's subagents have their roles' skills, show in the runs, and report", async () => {
    // Where they run in the background, they are still at work when the reader looks.
    let finish = () => {};
    const looked = IS_CURRENT && new Promise((resolve) => (finish = resolve));
    pi.model = async (request) => {
      if (roleOf(request) === "conductor") return "Noted.";
      if (roleOf(request) === "worker" && !request.results.length) return write("README.md");
      await looked;
      return `Report of ${roleOf(request)}.`;
    };
    const from = pi.requests.length;
    const latest = (role) => pi.requests.slice(from).findLast((request) => roleOf(request) === role);
    const calls = ["worker", "planner"].map((role) => ["delegate", { role, task: "A task.", background: true }]);

    await ui.command(nextLine());
    await ui.ask(nextLine(), { calls });
    await until(() => latest("worker")?.results.length && latest("planner"));
    assert.deepEqual(working(latest("conductor")), [...READING, "delegate"].sort());
    assert.deepEqual([latest("worker").skills.toSorted(), latest("planner").skills.toSorted()], [WORKERS, PLANNERS]);
    assert.equal(pi.read("README.md"), "new");

    await ui.command(nextLine());
    for (const role of ["worker", "planner"]) assert.match(ui.questions.at(-1).options.join(), new RegExp(role));

    finish();
    const heard = () => JSON.stringify(latest("conductor").messages);
    await until(() => heard().includes("Report of worker.") && heard().includes("Report of planner."));
    while ((await ui.send({ type: "get_state" })).isStreaming);
  });

  await t.test("a reviewer that the reader starts has not seen the conversation", async () => {
    const from = pi.requests.length;
    await ui.command(nextLine());
    await until(() => pi.requests.length > from);
    assert.deepEqual(shown(pi.requests[from]), ["reviewer", [], READING]);
    assert.deepEqual(pi.requests[from].prompts, ["Review the uncommitted changes."]);
  });

  await t.test("that reviewer's answer joins the conversation", currentOnly, async () => {
    await until(() => JSON.stringify(ui.events).includes("Report of reviewer."));
    assert.match(JSON.stringify((await ui.ask("And?")).messages), /Report of reviewer\./);
  });

  await t.test("the page ends in lean, which names all 60 skills and describes none", async () => {
    await ui.command(nextLine());
    const request = await ui.ask("hello", "done");
    assert.deepEqual([request.skills, request.otherSkills.length], [[], 60]);
    assert.deepEqual(working(request), ["bash", "delegate", "edit", "read", "write"]);
    assert.deepEqual(lines, []);
  });
});
