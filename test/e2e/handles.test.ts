import assert from "node:assert/strict";
import { EventEmitter, once } from "node:events";
import { readdirSync, rmSync, statSync } from "node:fs";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { call, currentOnly, role, startPi, tool, working } from "../support/pi.ts";
import { held, startTeam, until } from "../support/team.ts";

const delegate = (task, more = {}) => call("delegate", { role: "r", task, handle: "h", ...more });
const roles = { r: "tools: read, write\nskills: lint\nmodel: test/second" };

function stored(pi, ending = ".json") {
  const folder = `${pi.agentDir}/pi-roles/handles`;
  return readdirSync(folder, { recursive: true })
    .filter((name) => name.endsWith(ending))
    .map((name) => `${folder}/${name}`);
}

const runCommand = (args) =>
  `/roles run --json ${args.map((word) => (word.includes(" ") ? `"${word}"` : word)).join(" ")}`;
/** `run` without the bin in between, so that a kill reaches Pi itself. */
const runArgs = (...args) => ["--no-session", "-p", runCommand(args)];
async function run(pi, args, flags = []) {
  const result = await pi.run([...flags, ...runArgs(...args)]);
  return { ...result, ...JSON.parse(result.stdout) };
}

test("after a restart a handle continues with its saved configuration, whatever became of the role file", async (t) => {
  const pi = await startPi(t, { roles, skills: ["lint", "deploy"] });
  const existsByThen = () => `saved: ${stored(pi).length}`;
  const first = await pi.ask(null, { replies: [delegate("one"), existsByThen] });
  assert.deepEqual(first.results, ['saved: 1\n\n["h" is a new handle, so it knew of no earlier task.]']);
  for (const path of [...stored(pi), ...stored(pi, ".jsonl")]) assert.equal(statSync(path).mode & 0o077, 0);

  for (const change of [() => pi.setRole("r", "tools: bash"), () => rmSync(`${pi.agentDir}/agents/r.md`)]) {
    change();
    const child = (await pi.ask(null, { args: ["-c"], replies: [delegate("more")] })).requests[1];
    assert.deepEqual(
      [child.system, child.tools, child.model],
      [first.requests[1].system, first.requests[1].tools, "second"],
    );
    assert.deepEqual(child.prompts.slice(0, 2), ["one", "more"]);
  }
});

test("in one conversation", async (t) => {
  const pi = await startPi(t, { roles, skills: ["lint"] });
  const ui = await pi.open();
  await t.test("calls for one handle queue", async () => {
    await ui.ask("one", { calls: ["a", "b"].flatMap((task) => delegate(task).calls) });
    assert.deepEqual(pi.requests[2].prompts, ["a", "b"]);
  });
  await t.test("another role or model conflicts with a handle, and a path is no name for one", async () => {
    const calls = [{ role: "planner" }, { model: "first" }, { handle: "../x" }].map((more) => delegate("c", more));
    const { results } = await ui.ask("two", ...calls);
    assert.deepEqual(
      results.slice(2).map((text) => text.split(":")[0]),
      ["HANDLE_CONFLICT", "HANDLE_CONFLICT", "NOT_ALLOWED"],
    );
  });
  await t.test("a fork starts with no handles", async () => {
    await ui.send({ type: "fork", entryId: await ui.entryOf("two") });
    await ui.ask("forked", delegate("fresh"));
    assert.deepEqual(pi.requests.at(-2).prompts, ["fresh"]);
  });
});

test("the user and the model share handles", currentOnly, async (t) => {
  const pi = await startTeam(t);
  const ui = await pi.open();

  await t.test("the model continues one that the user started here", async () => {
    const working = held();
    pi.script("mine", working);
    await ui.command("/roles run r mine --handle job");
    assert.match(ui.notices.at(-1), /new handle "job"/);
    await working.reached;
    await ui.command("/roles runs job --stop");
    await until(() => ui.events.some(({ message }) => message?.customType === "pi-roles:result"));
    await pi.say(ui, call("delegate", { handle: "job", task: "more" }));
    assert.deepEqual(pi.requestsOf("mine").at(-1).prompts, ["mine", "more"]);
  });

  await t.test("the user continues one of the model's", async () => {
    pi.script("its");
    await pi.say(ui, delegate("its"));
    await ui.command("/roles run r further --handle h");
    assert.match(ui.notices.at(-1), /^Continuing "h"/);
    await pi.ended("further");
    assert.deepEqual(pi.requestsOf("its").at(-1).prompts, ["its", "further"]);
  });

  await t.test("a saved answer joins the conversation again, and the model is not asked", async () => {
    const results = () =>
      ui.events.filter(({ type, message }) => type === "message_end" && /report of once/.test(message.content));
    pi.script("once");
    for (const count of [1, 2]) {
      await ui.command("/roles run r once --handle ci --request-id 1");
      await until(() => results().length === count);
    }
    assert.equal(pi.requestsOf("once").length, 1);
    assert.doesNotMatch(results()[1].message.content, /new handle/);
  });

  await t.test("a call that steers can add the gate, but not change the model", async () => {
    const working = held();
    pi.script("busy", working);
    await pi.say(ui, delegate("busy", { handle: "b", background: true }));
    await working.reached;
    const steer = (more) => delegate("also", { handle: "b", ...more });
    const { results } = await pi.say(ui, steer({ model: "test/third" }), steer({ gate: "operator" }));
    assert.match(results.at(-2), /^HANDLE_CONFLICT.*model/);
    ui.answers.push("Accept");
    working.release("Done.");
    await pi.woken(ui, /The user accepted this answer/);
  });

  await t.test("another conversation's model does not get the project's", async () => {
    await ui.send({ type: "new_session" });
    const { results } = await pi.say(ui, call("delegate", { handle: "job", task: "more" }));
    assert.match(results.at(-1), /"job" is new/);
  });

  await t.test("the model is not told that it can continue another conversation's", async () => {
    pi.script("begun", "Fine.", { status: 400, error: "no such thing" });
    await pi.say(ui, delegate("begun"));
    const { sessionId } = await ui.send({ type: "get_state" });
    await ui.send({ type: "new_session" });
    await ui.command(`/roles run r elsewhere --handle ${sessionId}/h`);
    const { message } = await until(() => ui.events.find(({ message }) => /no such thing/.test(message?.content)));
    assert.doesNotMatch(message.content, /can continue/);
  });
});

test("a lower ceiling makes a handle incompatible, until it is raised again", async (t) => {
  const pi = await startPi(t, { roles: { ...roles, boss: "tools: read, delegate" }, skills: ["lint"] });
  const ui = await pi.open();
  await ui.ask("one", delegate("a"));
  await ui.command("/role boss");
  assert.match((await ui.ask("two", delegate("b"))).results[1], /RESUME_INCOMPATIBLE.*write is now above the ceiling/);
  await ui.command("/role off");
  await ui.ask("three", delegate("c"));
  assert.deepEqual(
    [pi.requests.at(-2).prompts, working(pi.requests.at(-2))],
    [
      ["a", "c"],
      ["read", "write"],
    ],
  );
});

test("whatever is gone or damaged gives RESUME_INCOMPATIBLE with the cause, and the record survives", async (t) => {
  const pi = await startPi(t, {
    skills: ["lint"],
    files: { ".pi/agents/r.md": role("tools: read, notes\nskills: lint\nmodel: test/second") },
  });
  const notes = pi.extension("notes", tool("notes"));
  const flags = ["-e", notes, "--approve"];
  const args = ["r", "task", "--handle", "h"];
  assert.equal((await run(pi, args, flags)).replayed, false);
  const [[record], [transcript]] = [stored(pi), stored(pi, ".jsonl")];

  const changes = [
    [/skill lint/, flags, `${pi.agentDir}/skills/lint/SKILL.md`, () => ""],
    [/tool notes/, flags, notes, () => "export default () => {};"],
    [/tool read/, [...flags, "--no-builtin-tools"]],
    [/extension .*notes\.ts/, ["--approve"]],
    [/model test\/second/, flags, `${pi.agentDir}/models.json`, (text) => text.replace("second", "other")],
    [/no longer trusted/, ["-e", notes]],
    [/record is damaged/, flags, record, (text) => text.slice(0, 200)],
    [/newer pi-roles/, flags, record, (text) => text.replace('"version":1', '"version":2')],
    [/conversation is damaged or gone/, flags, transcript, () => ""],
  ];
  for (const [cause, given, path = record, change = (text) => text] of changes) {
    await t.test(cause.source, async () => {
      const before = pi.read(path);
      pi.write({ [path]: change(before) });
      const kept = pi.read(record);
      const { status, error, requests } = await run(pi, args, given);
      assert.deepEqual([status, error?.code, requests.length, pi.read(record)], [1, "RESUME_INCOMPATIBLE", 0, kept]);
      assert.match(error.message, cause);
      pi.write({ [path]: before });
    });
  }
  const again = await run(pi, args, flags);
  assert.deepEqual([again.replayed, again.prompts], [true, ["task", "task"]]);
});

test("one damaged line in the middle of a transcript gives RESUME_INCOMPATIBLE", async (t) => {
  const pi = await startPi(t, { roles, skills: ["lint"] });
  await pi.ask(null, { replies: [delegate("one"), "first", delegate("two")] });
  const [transcript] = stored(pi, ".jsonl");
  pi.write({ [transcript]: pi.read(transcript).replace('"text":"two"', '"text":"two') });
  const { results, requests } = await pi.ask(null, { args: ["-c"], replies: [delegate("three")] });
  assert.match(results.at(-1), /^RESUME_INCOMPATIBLE.*conversation is damaged/);
  assert.equal(requests.length, 2);
});

test("a request id calls the model once, also when the process died before it could record the answer", async (t) => {
  const pi = await startPi(t, { roles, skills: ["lint"] });
  const args = ["r", "task", "--handle", "h", "--request-id", "1"];
  let beforeAnswer = "";
  pi.replies.push(() => {
    beforeAnswer = pi.read(stored(pi)[0]);
    return "the answer";
  });
  const answers = [await run(pi, args), await run(pi, args)];
  pi.write({
    [stored(pi)[0]]: beforeAnswer,
    [stored(pi, ".jsonl")[0]]: `${pi.read(stored(pi, ".jsonl")[0])}{"type":"mess`,
  });
  answers.push(await run(pi, args));
  // An older record does not name the run.
  pi.write({ [stored(pi)[0]]: pi.read(stored(pi)[0]).replace(/,"run":"\w+"/, "") });
  answers.push(await run(pi, args));
  assert.deepEqual([answers.map(({ text }) => text), pi.requests.length], [Array(4).fill("the answer"), 1]);
  assert.equal((await run(pi, args.with(1, "another task"))).error.code, "HANDLE_CONFLICT");
  assert.deepEqual((await run(pi, ["r", "next", "--handle", "h"])).prompts, ["task", "next"]);
});

test("SIGKILL at 50 random moments of a dispatch never leaves a handle that cannot be resumed", async (t) => {
  const marker = `pi.on("session_start", () => void process.stderr.write("started"));`;
  const pi = await startPi(t, { roles, skills: ["lint"], extensions: { marker } });
  pi.model = ({ messages }) => (messages.at(-1).role === "tool" ? "finished" : call("read", { path: "AGENTS.md" }));
  const start = async (args) => {
    const child = pi.spawn(runArgs(...args));
    const exited = once(child, "exit");
    await once(child.stderr, "data");
    return { child, exited, at: performance.now() };
  };
  await run(pi, ["r", "task", "--handle", "warm"]);
  const whole = await start(["r", "task", "--handle", "timed"]);
  await once(whole.child.stdout, "data");
  const duration = performance.now() - whole.at;

  // Each of 25 handles is killed twice. After each round, one new process resumes them all.
  const percents = fc.sample(fc.noBias(fc.nat(100)), { seed: 5, numRuns: 50 });
  let interrupted = 0;
  for (const round of [0, 1]) {
    const calls = Array.from({ length: 25 }, (_, at) => [
      "r",
      "task",
      "--handle",
      `h${at}`,
      "--request-id",
      `${round}`,
    ]);
    for (const args of calls) {
      const { child, exited } = await start(args);
      await setTimeout((duration * percents.shift()) / 100);
      child.kill("SIGKILL");
      await exited;
    }
    const { stdout, requests } = await pi.run(["--no-session", "-p", ...calls.map(runCommand)]);
    const resumed = stdout.split(/^(?=\{)/m).map((json) => JSON.parse(json));
    assert.deepEqual(
      resumed.map(({ ok, text }) => [ok, text]),
      Array(25).fill([true, "finished"]),
      stdout,
    );
    const openings = requests.filter(({ messages }) => messages.at(-1).role === "user");
    interrupted += openings.filter(({ prompts }) => prompts.at(-1).includes("interrupted")).length;
  }
  t.diagnostic(`${interrupted} of 50 were resumed from an interrupted request`);
  assert.ok(interrupted > 0);
});

test("of eight processes that race for a handle with a dead owner, one runs and seven get HANDLE_BUSY", async (t) => {
  const pi = await startPi(t, { roles, skills: ["lint"] });
  const args = ["r", "task", "--handle", "h"];
  const doomed = pi.spawn(runArgs(...args));
  pi.replies.push(() => new Promise(() => doomed.kill("SIGKILL")));
  await once(doomed, "exit");

  const race = new EventEmitter();
  const othersDone = once(race, "done");
  let [ended, running] = [0, 0];
  pi.model = async () => {
    if (++running > 1) race.emit("done");
    await othersDone;
    return "won";
  };
  const results = await Promise.all(
    Array.from({ length: 8 }, () => run(pi, args).finally(() => ++ended === 7 && race.emit("done"))),
  );
  assert.deepEqual(results.map(({ error, text }) => error?.code ?? text).sort(), [
    ...Array(7).fill("HANDLE_BUSY"),
    "won",
  ]);
});
