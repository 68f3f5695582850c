import assert from "node:assert/strict";
import { cpSync, existsSync, statSync } from "node:fs";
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
  assert.equal((await pi.bin(["route", "rotate the JWTs"])).stdout, `${added(requests[1])}\n`);
  assert.deepEqual(await json(pi, "route", "rotate the JWTs"), {
    lenses: ["security"],
    mode: "augment",
    lines: [],
    skills: [],
  });
});

test("a hint names a hidden skill that fits, at most twice, and load_skill finds it by its body", async (t) => {
  const pi = await withSamples(t, { roles: { bare: "", lists: "skills: sql-tuning", mute: 'tools: "!load_skill"' } });
  const prompt = "This slow SQL query needs an index";
  const { requests } = await pi.run([
    "--role",
    "bare",
    "-p",
    prompt,
    "ok",
    "continue",
    "run the tests again",
    "write a poem about autumn",
    prompt,
    prompt,
  ]);
  const hint = "[Added automatically] Unlisted skills that may fit (load_skill): sql-tuning";
  assert.deepEqual(requests.map(added), [hint, ...Array(4).fill(undefined), hint, undefined]);
  for (const name of [null, "lists", "mute"]) assert.equal(added(await pi.ask(name, { prompt })), undefined);

  const { results } = await pi.ask("bare", { replies: [call("load_skill", { skill: "real row counts" })] });
  assert.match(results[0], /\n- sql-tuning: /);
  pi.setSettings({ roles: { hints: false } });
  assert.equal(added(await pi.ask("bare", { prompt })), undefined);
});

test("shadow mode and candidates are logged and not shown; off does neither", async (t) => {
  const pi = await startPi(t, { roles: { security: lens() }, settings: { roles: { routing: "off" } } });
  const ask = async () => added(await pi.ask(null, { prompt: "rotate the JWT" }));
  assert.deepEqual([await ask(), existsSync(`${pi.top}/${LOG}`)], [undefined, false]);
  pi.setSettings({ roles: { routing: "shadow" } });
  assert.equal(await ask(), undefined);
  pi.setSettings({});
  pi.setRole("security", lens("  status: candidate"));
  assert.equal(await ask(), undefined);
  const fired = pi
    .read(`../${LOG}`)
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line).fired);
  assert.deepEqual(fired, Array(2).fill([{ name: "security", score: 1, shown: false }]));
});

test("the log is owner-only and holds no prompt text, whatever a project sets", async (t) => {
  const pi = await startPi(t, {
    roles: { security: lens() },
    files: { ".pi/settings.json": { roles: { capture: true } } },
  });
  await pi.ask(null, { prompt: "rotate the zanzibar JWT", args: ["--approve"] });
  assert.doesNotMatch(pi.read(`../${LOG}`), /zanzibar|rotat|jwt/i);
  assert.equal(statSync(`${pi.top}/${LOG}`).mode & 0o077, 0);
});

test("stats reports fire rates, idle lenses, ready candidates, loaded skills and proposals", async (t) => {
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
  assert.deepEqual([lenses[0].rate, idle, ready], [0.5, ["sleepy"], ["security"]]);
  assert.deepEqual(
    [loads, proposed],
    [[{ role: "bare", skill: "lint", times: 3 }], [{ keywords: ["consumer", "kafka"], prompts: 3 }]],
  );
  assert.doesNotMatch(pi.read(`../${LOG}`), /9f8e7d/);
});

test("lenses that have stopped firing are mentioned at start, once a day", async (t) => {
  const pi = await startPi(t, { roles: { security: lens() } });
  assert.equal((await pi.run(["-p", "the JWT", ...Array(30).fill("hello")])).stderr, "");
  assert.match((await pi.ask()).stderr, /No lens has fitted/);
  assert.equal((await pi.ask()).stderr, "");
});

test("the example lenses pass their evals, and a miss or a false fire exits 1", async (t) => {
  const pi = await startPi(t);
  assert.equal((await pi.bin(["add", `${ROOT}/examples/lenses`])).status, 0);
  const passed = await pi.bin(["eval"]);
  assert.deepEqual(
    [passed.status, passed.stdout.match(/recall (\d)\/\1 +false fires 0/g)?.length],
    [0, 3],
    passed.stdout,
  );
  pi.write({
    [`${pi.agentDir}/agents/security.eval.yaml`]:
      "should_fire: [hello, a JWT]\nshould_not_fire:\n  - note: the password",
  });
  const failed = await pi.bin(["eval", "security"]);
  assert.equal(failed.status, 1);
  assert.match(failed.stdout, /recall 1\/2.*\nsecurity missed: hello\nsecurity fired on: note: the password/);
});
