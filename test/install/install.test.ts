// Each way of installing, from a fresh clone of the working tree. These use the npm registry, so `npm test` leaves
// them to `npm run test:install`.
import assert from "node:assert/strict";
import { execFile } from "node:child_process";
import { cpSync, existsSync, readdirSync } from "node:fs";
import { test } from "node:test";
import { promisify } from "node:util";
import { ROOT } from "../../scripts/hosts.js";
import { CLI, call, startPi, working } from "../support/pi.ts";
import { extensionsShown, needsTmux, openTerminal } from "../support/terminal.ts";

// What npm needs to reach the user's registry, and no model's key.
const PASSED_ON = /^(PATH|HOME|TMPDIR|NODE_EXTRA_CA_CERTS|(https?|no)_proxy|npm_config_(registry|userconfig|cache))$/i;
const SHELL = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => PASSED_ON.test(name))),
  PI_SKIP_VERSION_CHECK: "1",
  PI_TELEMETRY: "0",
};

async function sh(cwd, [program, ...args], env = {}) {
  const running = promisify(execFile)(program, args, { cwd, env: { ...SHELL, ...env } });
  running.child.stdin.end();
  return (await running).stdout.trim();
}

async function commit(repository) {
  await sh(repository, ["git", "add", "--all"]);
  await sh(repository, [
    "git",
    "-c",
    "user.name=Test",
    "-c",
    "user.email=test@example.invalid",
    "commit",
    "-m",
    "Work",
  ]);
}

async function setUp(t) {
  const pi = await startPi(t, { roles: { lead: "tools: read, delegate" }, packages: [] });
  const [origin, clone] = [`${pi.top}/server/team/pi-roles`, `${pi.top}/my clone`];
  const files = await sh(ROOT, ["git", "ls-files", "--cached", "--others", "--exclude-standard"]);
  for (const file of files.split("\n"))
    if (existsSync(`${ROOT}/${file}`)) cpSync(`${ROOT}/${file}`, `${origin}/${file}`);
  await sh(origin, ["git", "init"]);
  await commit(origin);
  await sh(pi.top, ["git", "clone", origin, clone]);
  const runPi = (args, env = {}) =>
    sh(pi.cwd, [process.execPath, CLI, ...args], { PI_CODING_AGENT_DIR: pi.agentDir, ...env });
  return { pi, origin, clone, runPi };
}

/** A role of the user's, a shipped one as a subagent with a handle, and the name on the start screen. */
async function assertWorks(t, pi, name = "pi-roles") {
  const replies = [call("delegate", { role: "planner", task: "plan", handle: "h" }), "the plan"];
  const { requests, results, stderr } = await pi.ask("lead", { replies });
  assert.deepEqual([working(requests[0]), requests[1].roles.at(-1)], [["delegate", "read"], "planner"]);
  assert.match(results[0], /^the plan/);
  assert.equal(stderr, "");
  await t.test("the start screen names it", needsTmux, async () => {
    const shown = await extensionsShown(await openTerminal(pi));
    assert.ok(shown.includes(name), shown.join());
  });
}

async function pushEdit(pi, origin) {
  const entry = `${origin}/src/index.ts`;
  pi.write({ [entry]: `${pi.read(entry)}\nprocess.stderr.write("the newer code");\n` });
  await commit(origin);
}

test("a tarball that is packed in a fresh clone gives the extension and the command", async (t) => {
  const { pi, clone, runPi } = await setUp(t);
  const prefix = `${pi.top}/global`;
  await sh(clone, ["npm", "install", "--global", "--prefix", prefix, await sh(clone, ["npm", "pack", "--silent"])]);
  const installed = `${prefix}/lib/node_modules/pi-roles`;
  await runPi(["install", installed]);
  await assertWorks(t, pi);
  const listed = await pi.run(["list"], { program: `${prefix}/bin/pi-roles`, env: { PI_ROLES_PI: CLI } });
  assert.match(listed.stdout, /lead/);
  assert.deepEqual(readdirSync(`${installed}/dist`), ["packed"]);
});

test("a git URL gives the extension, and `pi update` its newer code", async (t) => {
  const { pi, origin, runPi } = await setUp(t);
  const url = "https://localhost/team/pi-roles";
  // Git reads that address as the scratch repository.
  const redirect = {
    GIT_CONFIG_COUNT: "1",
    GIT_CONFIG_KEY_0: `url.file://${pi.top}/server/.insteadOf`,
    GIT_CONFIG_VALUE_0: "https://localhost/",
  };
  await runPi(["install", `git:${url}`], redirect);
  await assertWorks(t, pi, "team/pi-roles:pi-roles");
  await pushEdit(pi, origin);
  await runPi(["update", "--extensions"], redirect);
  assert.equal((await pi.ask("lead")).stderr, "the newer code");
});

test("a clone gives the extension, and `git pull` its newer code", async (t) => {
  const { pi, origin, clone, runPi } = await setUp(t);
  await sh(clone, ["npm", "run", "prepare"]);
  await runPi(["install", clone]);
  await assertWorks(t, pi);
  await pushEdit(pi, origin);
  await sh(clone, ["git", "pull"]);
  assert.equal((await pi.ask("lead")).stderr, "the newer code");
});

test("`npm start` in a fresh clone answers without the development tools, and leaves git nothing to commit", async (t) => {
  const { clone } = await setUp(t);
  assert.match(await sh(clone, ["npm", "start", "--", "--role", "tech-lead", "-p", "hi"]), /Role: tech-lead/);
  for (const name of ["typescript", "@biomejs/biome", "@mariozechner/pi-coding-agent", "pi-subagents"])
    assert.ok(!existsSync(`${clone}/node_modules/${name}`), name);
  assert.equal(await sh(clone, ["git", "status", "--porcelain"]), "");
  t.diagnostic(await sh(clone, ["du", "-sm", "node_modules", ".cache"]));
});
