// The `pi-roles` bin among other programs: what goes in, what comes out, and how it ends.
import assert from "node:assert/strict";
import { once } from "node:events";
import { existsSync, readFileSync } from "node:fs";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import { ROOT } from "../../scripts/hosts.js";
import { CLI, call, startPi } from "../support/pi.ts";

const startBin = (pi, args, options = {}) =>
  pi.spawn(args, { program: `${ROOT}/bin/pi-roles.js`, env: { PI_ROLES_PI: CLI }, ...options });

async function pipeInto(pi, args, input) {
  const child = startBin(pi, args, { stdin: "pipe" });
  child.stdin.on("error", () => {}).end(input);
  const [status] = await once(child, "exit");
  return { status, prompts: pi.requests.at(-1)?.prompts };
}

test("text piped into run reaches the model before the task", async (t) => {
  const diff = ' context\n+"added" 日本語\n/role off';
  const result = await pipeInto(await startPi(t), ["run", "reviewer", "Review this"], `${diff}\n`);
  assert.deepEqual(result, { status: 0, prompts: [`${diff}\n\nReview this`] });
});

test("megabytes of piped text are a whole task", async (t) => {
  const input = "é line\n".repeat(400_000).trimEnd();
  const { prompts } = await pipeInto(await startPi(t), ["--json", "run", "reviewer"], input);
  assert.ok(prompts?.[0] === input);
});

test("run with no task and an empty pipe is a wrong call", async (t) => {
  assert.deepEqual(await pipeInto(await startPi(t), ["run", "reviewer"], "\n"), { status: 2, prompts: undefined });
});

test("an open, idle stdin holds up no other command", async (t) => {
  const pi = await startPi(t);
  for (const args of [["list"], ["show", "run"], ["run", "--help"]]) {
    const [status] = await once(startBin(pi, args, { stdin: "pipe" }), "exit");
    assert.equal(status, args[0] === "show" ? 2 : 0);
  }
});

test("@file reaches the model", async (t) => {
  const pi = await startPi(t, { files: { "my plan.md": "The plan." } });
  const { prompts } = await pi.bin(["run", "reviewer", "@my plan.md", "Review this"]);
  assert.deepEqual(prompts, [`<file name="${pi.cwd}/my plan.md">\nThe plan.\n</file>\n\nReview this`]);
});

test("@file sends a picture as a picture", async (t) => {
  const png = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mP8z8BQDwAEhQGAhKmMIQAAAABJRU5ErkJggg==";
  const pi = await startPi(t, { files: { "dot.png": Buffer.from(png, "base64") } });
  const models = JSON.parse(pi.read(`${pi.agentDir}/models.json`));
  models.providers.test.models[0].input = ["text", "image"];
  pi.write({ [`${pi.agentDir}/models.json`]: models });
  const { body } = await pi.bin(["run", "reviewer", "@dot.png", "Describe it"]);
  assert.match(JSON.stringify(body.messages), /data:image\/png;base64,/);
});

test("an @file that cannot be sent stops the run", async (t) => {
  const pi = await startPi(t, { files: { "a.bin": Buffer.from([1, 0, 2]) } });
  for (const file of ["@absent.md", "@a.bin"]) {
    const { status, requests } = await pi.bin(["run", "reviewer", file, "Review this"]);
    assert.deepEqual([status, requests.length], [2, 0], file);
  }
});

test("a sentence that starts with @, and a word after --, stay text", async (t) => {
  const pi = await startPi(t);
  const { prompts } = await pi.bin(["run", "reviewer", "@alice asks about", "--", "@types/node"]);
  assert.deepEqual(prompts, ["@alice asks about @types/node"]);
});

test("--version prints the version, in a shell without Pi and in Pi", async (t) => {
  const pi = await startPi(t);
  const { version } = JSON.parse(readFileSync(`${ROOT}/package.json`, "utf8"));
  assert.equal((await pi.bin(["--version"], { env: { PI_ROLES_PI: "", PATH: pi.top } })).stdout, `${version}\n`);
  assert.equal((await pi.run(["-p", "/roles --version"])).stdout, `${version}\n`);
});

test("under pi --mode json, every line of /roles and /role is one JSON event", async (t) => {
  const pi = await startPi(t);
  const commands = ["/roles list", "/roles list --json", "/roles show nobody", "/role"];
  const { stdout } = await pi.run(["--mode", "json", ...commands]);
  const events = stdout
    .trimEnd()
    .split("\n")
    .map((line) => JSON.parse(line));
  const [list, asJson, failure, picker] = events.filter(({ type }) => type === "roles_output");
  assert.ok(list.data.roles.some(({ name }) => name === "worker"));
  assert.deepEqual([asJson, failure.data.error.code], [list, "UNKNOWN_ROLE"]);
  assert.match(picker.text, /worker/);
});

for (const signal of ["SIGINT", "SIGTERM", "SIGHUP", "SIGQUIT", "SIGKILL"]) {
  test(`after ${signal} to the bin, neither Pi nor its command goes on`, async (t) => {
    const pi = await startPi(t);
    pi.replies.push(call("bash", { command: "touch started; sleep 2; touch finished" }));
    const bin = startBin(pi, ["run", "worker", "Work"]);
    while (!existsSync(`${pi.cwd}/started`)) await setTimeout(20);
    bin.kill(signal);
    // Pi shares this pipe, so it ends when Pi does.
    await Promise.all([text(bin.stdout), setTimeout(2500)]);
    assert.deepEqual([existsSync(`${pi.cwd}/finished`), pi.requests.length], [false, 1]);
  });
}

test("a Pi that is still starting when the bin is killed does nothing", async (t) => {
  const slow = `fs.writeFileSync("starting", ""); return new Promise((done) => setTimeout(done, 1000));`;
  const pi = await startPi(t, { extensions: { slow } });
  const bin = startBin(pi, ["run", "worker", "Work"]);
  while (!existsSync(`${pi.cwd}/starting`)) await setTimeout(20);
  bin.kill("SIGKILL");
  await text(bin.stdout);
  assert.equal(pi.requests.length, 0);
});
