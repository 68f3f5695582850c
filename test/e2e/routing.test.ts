import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { cpSync, existsSync, readdirSync, rmSync, statSync } from "node:fs";
import { test } from "node:test";
import { ROOT } from "../../scripts/hosts.js";
import { call, role, startPi } from "../support/pi.ts";

const LOG = ".pi/agent/pi-roles/routing.jsonl";
const lens = (more = "") =>
  role(`lens:\n  keywords: [JWT]\n  checklist: [No secret is logged]\n${more}`, "You are a security expert.");
const added = (request) => (request.prompts.at(-1).startsWith("[Added") ? request.prompts.at(-1) : undefined);
const json = async (pi, ...args) => JSON.parse((await pi.bin([...args, "--json"])).stdout);

async function withSamples(t, options) {
  const pi = await startPi(t, options);
  cpSync(`${ROOT}/examples/skills`, `${pi.agentDir}/skills`, { recursive: true });
  return pi;
}

test("a lens adds its checklist after the prompt, and changes neither system prompt nor tools", async (t) => {
  const pi = await startPi(t, { roles: { security: lens() } });
  const { requests } = await pi.run(["-p", "write a poem", "rotate the JWTs"]);
  assert.deepEqual(requests[0].prompts, ["write a poem"]);
  assert.deepEqual(requests[1].prompts.slice(1), [
    "rotate the JWTs",
    "[Added automatically] Lens security:\n- No secret is logged",
  ]);
  assert.deepEqual([requests[1].system, requests[1].body.tools], [requests[0].system, requests[0].body.tools]);
});

test("`route` prints what a prompt would get, and which signals fired", async (t) => {
  const pi = await startPi(t, { roles: { security: lens() } });
  const sent = added(await pi.ask(null, { prompt: "rotate the JWTs" }));
  assert.equal((await pi.bin(["route", "rotate the JWTs"])).stdout, `${sent}\nsecurity fired on keyword "JWT"\n`);
});

test("`route --json` gives the decision and the signals", async (t) => {
  const pi = await startPi(t, { roles: { security: lens() } });
  assert.deepEqual(await json(pi, "route", "rotate the JWTs"), {
    lenses: ["security"],
    mode: "augment",
    lines: [],
    skills: [],
    fired: [{ name: "security", score: 1, shown: true, signals: [{ kind: "keywords", value: "JWT" }] }],
    warnings: [],
  });
});

test("the message in the conversation keeps the signals, for the expanded notice", async (t) => {
  const ui = await (await startPi(t, { roles: { security: lens() } })).open();
  await ui.ask("rotate the JWTs");
  const { messages } = await ui.send({ type: "get_messages" });
  const { details } = messages.find(({ customType }) => customType === "pi-roles:route");
  assert.deepEqual(details.reasons, ['security fired on keyword "JWT"']);
});

test("a lens that is added, changed or removed takes effect at the next prompt", async (t) => {
  const pi = await startPi(t);
  const ui = await pi.open();
  const ask = async () =>
    added(await ui.ask("rotate the JWT"))
      ?.split("\n")
      .at(-1);
  pi.setRole("security", lens());
  assert.equal(await ask(), "- No secret is logged");
  pi.setRole("security", lens().replace("No secret is logged", "Keys expire"));
  assert.equal(await ask(), "- Keys expire");
  rmSync(`${pi.agentDir}/agents/security.md`);
  assert.equal(await ask(), undefined);
});

test("with .pi in a subfolder of the repository, a lens's paths fit the changed files there", async (t) => {
  const pi = await startPi(t, {
    files: {
      "web/.pi/agents/ui.md": role('lens: {paths: ["src/**"], checklist: [It fits a phone]}'),
      "web/src/a.ts": "",
    },
  });
  execFileSync("git", ["init", "-q"], { cwd: pi.cwd });
  assert.match(added(await pi.ask(null, { cwd: `${pi.cwd}/web`, args: ["--approve"] })), /It fits a phone/);
});

test("a lens of a project that is not trusted brings one notice, in print mode too", async (t) => {
  const pi = await startPi(t, { files: { ".pi/agents/theirs.md": lens() } });
  const { stderr, requests } = await pi.run(["-p", "rotate the JWT", "and the other JWT"]);
  assert.match(added(requests[0]), /Lens theirs/);
  assert.equal(stderr.match(/UNTRUSTED_PROJECT: .*theirs\.md: .*--approve/g)?.length, 1, stderr);
});

test("a lens of a trusted project brings no notice", async (t) => {
  const pi = await startPi(t, { files: { ".pi/agents/theirs.md": lens() } });
  assert.equal((await pi.ask(null, { prompt: "rotate the JWT", args: ["--approve"] })).stderr, "");
});

test("a project's settings that break while Pi runs do not silence the user's lens", async (t) => {
  const pi = await startPi(t, { roles: { security: lens() } });
  const ui = await pi.open("--approve");
  pi.write({ ".pi/settings.json": { roles: { routing: 1 } } });
  assert.match(added(await ui.ask("rotate the JWT")), /Lens security/);
});

const SQL = "This slow SQL query needs an index";
const HINT = "[Added automatically] Unlisted skills that may fit (load_skill): sql-tuning";

test("a hint names a hidden skill that fits, from the first prompt on, at most twice", async (t) => {
  const pi = await withSamples(t, { roles: { bare: "" } });
  const { requests } = await pi.run(["--role", "bare", "-p", SQL, SQL, SQL]);
  assert.deepEqual(requests.map(added), [HINT, HINT, undefined]);
});

test("prompts that only steer, or fit no skill, get no hint", async (t) => {
  const pi = await withSamples(t, { roles: { bare: "" } });
  const prompts = ["ok", "continue", "run the tests again", "write a poem about autumn"];
  const { requests } = await pi.run(["--role", "bare", "-p", ...prompts]);
  assert.deepEqual(requests.map(added), Array(4).fill(undefined));
});

test("there is no hint without a role, for a listed skill, or without load_skill", async (t) => {
  const pi = await withSamples(t, { roles: { lists: "skills: sql-tuning", mute: 'tools: "!load_skill"' } });
  for (const name of [null, "lists", "mute"]) assert.equal(added(await pi.ask(name, { prompt: SQL })), undefined);
});

test("`roles.hints: false` turns hints off", async (t) => {
  const pi = await withSamples(t, { roles: { bare: "" }, settings: { roles: { hints: false } } });
  assert.equal(added(await pi.ask("bare", { prompt: SQL })), undefined);
});

test("a prompt that holds a skill's name gets a hint at it", async (t) => {
  const pi = await startPi(t, { roles: { bare: "" }, skills: ["commit", "lint"] });
  assert.match(added(await pi.ask("bare", { prompt: "commit my changes" })), /\(load_skill\): commit$/);
});

test("one run saves the skill index, and the next gives the same hint", async (t) => {
  const pi = await withSamples(t, { roles: { bare: "" } });
  await pi.ask("bare");
  assert.equal(readdirSync(`${pi.agentDir}/pi-roles/skill-index`).length, 1);
  assert.equal(added(await pi.ask("bare", { prompt: SQL })), HINT);
});

test("load_skill finds a skill by its body", async (t) => {
  const pi = await withSamples(t, { roles: { bare: "" } });
  const { results } = await pi.ask("bare", { replies: [call("load_skill", { skill: "real row counts" })] });
  assert.match(results[0], /\n- sql-tuning: /);
});

test("with routing off, a lens is neither shown nor logged", async (t) => {
  const pi = await startPi(t, { roles: { security: lens() }, settings: { roles: { routing: "off" } } });
  const request = await pi.ask(null, { prompt: "rotate the JWT" });
  assert.deepEqual([added(request), existsSync(`${pi.top}/${LOG}`)], [undefined, false]);
});

for (const [what, options] of [
  ["a lens in shadow mode", { roles: { security: lens() }, settings: { roles: { routing: "shadow" } } }],
  ["a candidate", { roles: { security: lens("  status: candidate") } }],
]) {
  test(`${what} is logged and not shown`, async (t) => {
    const pi = await startPi(t, options);
    assert.equal(added(await pi.ask(null, { prompt: "rotate the JWT" })), undefined);
    assert.deepEqual(JSON.parse(pi.read(`../${LOG}`)).fired, [{ name: "security", score: 1, shown: false }]);
  });
}

test("the log is owner-only and holds no prompt text, whatever a project sets", async (t) => {
  const pi = await startPi(t, {
    roles: { security: lens() },
    files: { ".pi/settings.json": { roles: { capture: true } } },
  });
  await pi.ask(null, { prompt: "rotate the zanzibar JWT", args: ["--approve"] });
  assert.doesNotMatch(pi.read(`../${LOG}`), /zanzibar|rotat|jwt/i);
  assert.equal(statSync(`${pi.top}/${LOG}`).mode & 0o077, 0);
});

test("stats, after six prompts", async (t) => {
  const pi = await startPi(t, {
    skills: ["lint"],
    roles: { security: lens("  status: candidate"), sleepy: "lens: {keywords: never}", bare: "" },
    settings: { roles: { capture: true } },
  });
  const prompts = [
    ...Array(3).fill("check the JWT"),
    "restart the kafka consumer",
    "kafka consumer lag",
    "scale a kafka consumer with key sk-9f8e7d",
  ];
  await pi.run(["--role", "bare", "-p", ...prompts], { replies: Array(3).fill(call("load_skill", { skill: "lint" })) });
  const { lenses, idle, ready, loads, proposed } = await json(pi, "stats");
  await t.test("gives fire rates", () => assert.equal(lenses[0].rate, 0.5));
  await t.test("names idle lenses", () => assert.deepEqual(idle, ["sleepy"]));
  await t.test("names candidates that are ready", () => assert.deepEqual(ready, ["security"]));
  await t.test("names skills that a role keeps loading", () =>
    assert.deepEqual(loads, [{ role: "bare", skill: "lint", times: 3 }]),
  );
  await t.test("proposes lenses", () => assert.deepEqual(proposed, [{ keywords: ["consumer", "kafka"], prompts: 3 }]));
  await t.test("has captured nothing that looks like a key", () => assert.doesNotMatch(pi.read(`../${LOG}`), /9f8e7d/));
});

test("lenses that have stopped firing are mentioned at start, once a day", async (t) => {
  const pi = await startPi(t, { roles: { security: lens() } });
  assert.equal((await pi.run(["-p", "the JWT", ...Array(30).fill("hello")])).stderr, "");
  assert.match((await pi.ask()).stderr, /No lens has fitted/);
  assert.equal((await pi.ask()).stderr, "");
});

test("the example lenses pass their evals", async (t) => {
  const pi = await startPi(t);
  assert.equal((await pi.bin(["add", `${ROOT}/examples/lenses`])).status, 0);
  const passed = await pi.bin(["eval"]);
  assert.deepEqual(
    [passed.status, passed.stdout.match(/recall (\d)\/\1 +false fires 0/g)?.length],
    [0, 3],
    passed.stdout,
  );
});

test("`eval` names a miss and a false fire, and exits 1", async (t) => {
  const pi = await startPi(t, { roles: { security: "lens: {keywords: [jwt, password]}" } });
  pi.write({
    [`${pi.agentDir}/agents/security.eval.yaml`]:
      "should_fire: [hello, a JWT]\nshould_not_fire:\n  - note: the password",
  });
  const failed = await pi.bin(["eval", "security"]);
  assert.equal(failed.status, 1);
  assert.match(failed.stdout, /recall 1\/2.*\nsecurity missed: hello\nsecurity fired on: note: the password/);
});
