import assert from "node:assert/strict";
import { existsSync, readdirSync } from "node:fs";
import { text } from "node:stream/consumers";
import { test } from "node:test";
import { setTimeout } from "node:timers/promises";
import fc from "fast-check";
import { ROOT } from "../../scripts/hosts.js";
import { CLI, copyPackage, currentOnly, role, startPi, working } from "../support/pi.ts";

const json = async (pi, ...args) => {
  const result = await pi.bin([...args, "--json"]);
  return { status: result.status, ...JSON.parse(result.stdout) };
};

test("over random roles, show matches the next real request", async (t) => {
  const skills = ["lint", "lark-doc", "lark-task", "deploy"];
  const list = (...items) => fc.option(fc.array(fc.constantFrom(...items), { maxLength: 3 }), { freq: 3 });
  const file = fc.record({
    tools: list(
      "read",
      "bash(git *)",
      "edit(docs/**)",
      "group:read",
      "!bash",
      "*",
      "write",
      "delegate",
      "propose_role",
    ),
    skills: list(...skills, "lark-*", "!lark-doc", "*"),
    model: fc.option(fc.constantFrom("second", "test/third", "inherit"), { freq: 2 }),
    roles: fc.shuffledSubarray([0, 1, 2, 3, 4, 5, 6, 7], { maxLength: 3 }),
  });
  const pi = await startPi(t, { skills });
  for (const [index, { roles, ...fields }] of fc.sample(file, { seed: 11, numRuns: 12 }).entries()) {
    const header = Object.entries({
      ...fields,
      roles: roles.filter((part) => part < index).map((part) => `r${part}`),
    }).filter(([, value]) => value);
    pi.setRole(`r${index}`, header.map(([key, value]) => `${key}: ${JSON.stringify(value)}`).join("\n"));
    const [shown, sent] = await Promise.all([json(pi, "show", `r${index}`), pi.ask(`r${index}`)]);
    const tools = [...new Set(shown.tools.map((name) => name.split("(")[0]))].sort();
    assert.deepEqual(
      [shown.parts, shown.skills, tools, shown.model ?? "test/first"],
      [sent.roles, sent.skills, working(sent), `test/${sent.model}`],
    );
    assert.ok(sent.system.includes(`<roles>\n${shown.instructions}\n</roles>`));
  }
});

test("show gives people the tree, who gave what, and the cost", async (t) => {
  const pi = await startPi(t, {
    skills: ["lint", "a", "b", "c"],
    roles: { part: "skills: lint\ntools: read", lead: "roles: part\ntools: edit(docs/**)" },
  });
  const { stdout, requests } = await pi.bin(["show", "lead"]);
  assert.match(stdout, /about \d+ tokens a request, \d+ fewer than stock Pi/);
  assert.match(
    stdout,
    /lead\n {2}└─ part\n\nTools\n {2}from part {2}read\n {2}from lead {2}edit\(docs\/\*\*\)\n\nSkills\n {2}from part {2}lint\n/,
  );
  assert.equal(requests.length, 0);
});

test("check is clean on the shipped roles", async (t) => {
  const pi = await startPi(t);
  assert.deepEqual(await json(pi, "check"), { status: 0, problems: [] });
});

test("check reports each fault with file and line", async (t) => {
  const pi = await startPi(t);
  const faults = {
    cycle: ["\nroles: cycle", "error ROLE_CYCLE 3"],
    part: ["roles: nobody", "error UNKNOWN_ROLE 2"],
    value: ["name: value\ngate: always", "error INVALID_ROLE 3"],
    needs: ["requires: {env: ROLES_UNSET}", "error ROLE_CONFIG_REQUIRED 2"],
    skill: ["skills: absent", "warning NO_MATCH 2"],
    tool: ["tools: teleport", "warning NO_MATCH 2"],
    flow: ["tools: [read, bash]", "warning LIST_SYNTAX 2"],
    flush: ["tools:\n- read", "warning LIST_SYNTAX 2"],
    template: ["parameters: {team: {}}", "warning ROLE_CONFIG_REQUIRED 2"],
  };
  for (const [name, [header]] of Object.entries(faults)) pi.setRole(name, header);
  const { status, problems } = await json(pi, "check");
  const found = problems.map(({ level, code, path, line }) => [/(\w+)\.md$/.exec(path)[1], `${level} ${code} ${line}`]);
  assert.deepEqual(
    [status, found.sort()],
    [
      1,
      Object.entries(faults)
        .map(([name, [, expected]]) => [name, expected])
        .sort(),
    ],
  );
});

test("check judges the files that it is given as if they were installed", async (t) => {
  const pi = await startPi(t);
  pi.write({ "draft/a.md": role("roles: b"), "draft/b.md": role("tools: read") });
  assert.deepEqual(await json(pi, "check", "draft"), { status: 0, problems: [] });
  assert.match((await pi.bin(["check", "draft/a.md"])).stdout, /a\.md:2: error: unknown role "b"/);
});

test("list gives a broken role no tools", async (t) => {
  const pi = await startPi(t, { roles: { cycle: "roles: cycle" } });
  const { roles } = await json(pi, "list");
  assert.deepEqual(roles.find(({ name }) => name === "cycle").tools, []);
});

test("check does not pass on a project's roles that it was not allowed to read", currentOnly, async (t) => {
  const pi = await startPi(t, { files: { ".pi/settings.json": {}, ".pi/agents/r.md": role("tools: read") } });
  assert.deepEqual([(await pi.bin(["check"])).status, (await pi.bin(["check", "--approve"])).status], [1, 0]);
});

test("a wrong call exits 2", async (t) => {
  const pi = await startPi(t);
  for (const args of [
    ["lsit"],
    ["show"],
    ["show", "nobody"],
    ["list", "--nope"],
    ["new", "../x"],
    ["run", "worker", "t", "--request-id", "1"],
  ]) {
    const { status, stdout, stderr } = await pi.bin(args);
    assert.deepEqual([status, stdout, stderr.includes("pi-roles: ")], [2, "", true], args.join(" "));
  }
});

test("every command has help", async (t) => {
  const pi = await startPi(t);
  const ui = await pi.open();
  for (const { name } of (await json(pi, "--help")).commands) {
    await ui.command(`/roles ${name} --help`);
    assert.match(ui.notices.at(-1), new RegExp(`^Usage: /roles ${name}[\\s\\S]*--json`));
  }
});

test("the bin works without the package in Pi, and passes arguments unchanged", async (t) => {
  const pi = await startPi(t, { packages: [] });
  const odd = `- it's "$(id)" \`x\` @file \\n\n/role off 日本語`;
  assert.deepEqual((await pi.bin(["run", "planner", odd])).prompts, [odd]);
});

test("what follows -- is text", async (t) => {
  const pi = await startPi(t, { packages: [] });
  const { prompts, stdout } = await pi.bin(["run", "planner", "--", "--approve", "--json"]);
  assert.deepEqual([prompts, stdout], [["--approve --json"], "done\n"]);
});

test("the bin explains a missing pi", async (t) => {
  const pi = await startPi(t);
  const missing = await pi.bin(["list"], { env: { PI_ROLES_PI: "", PATH: pi.top } });
  assert.deepEqual([missing.status, /cannot find `pi`\. Install Pi/.test(missing.stderr)], [2, true]);
});

test("long output reaches a slow pipe whole", async (t) => {
  const pi = await startPi(t, { roles: { big: role("", "word ".repeat(100_000)) } });
  const child = pi.spawn(["show", "big", "--json"], {
    program: `${ROOT}/bin/pi-roles.js`,
    env: { PI_ROLES_PI: CLI },
  });
  child.stdout.on("readable", () => {});
  await setTimeout(2000);
  assert.ok(JSON.parse(await text(child.stdout)).instructions.length > 500_000);
});

async function startWithParameter(t) {
  const pi = await startPi(t, {
    roles: { r: role("parameters: {team: {}}\nrequires: {env: TOKEN}", "For {{team}}, with {{TOKEN}} and $TOKEN.") },
  });
  pi.env.TOKEN = "hunter2";
  return pi;
}
const RUN = ["run", "r", "task", "--set", "team=a=b", "--handle", "dry", "--request-id", "1"];

test("run needs its parameters before any request", async (t) => {
  const pi = await startWithParameter(t);
  const refused = await json(pi, "run", "r", "task", "--handle", "h");
  assert.deepEqual(
    [refused.status, refused.ok, refused.handle, refused.error.code],
    [1, false, "h", "ROLE_CONFIG_REQUIRED"],
  );
});

test("a dry run changes nothing and calls no model", async (t) => {
  const pi = await startWithParameter(t);
  // Pi makes files of its own when it first starts.
  await pi.bin(["list"]);
  const files = () => readdirSync(pi.top, { recursive: true }).sort();
  const before = files();
  assert.match((await json(pi, ...RUN, "--dry-run")).text, /^Would run r on test\/first/);
  assert.deepEqual([files(), pi.requests.length], [before, 0]);
});

test("run fills in parameters, and gives its answer as JSON", async (t) => {
  const pi = await startWithParameter(t);
  const { usage, transcript, ...result } = await json(pi, ...RUN);
  assert.deepEqual(result, {
    status: 0,
    ok: true,
    handle: "dry",
    replayed: false,
    text: "done",
    error: null,
    model: "test/first",
    turns: 1,
    files: [],
    refused: [],
    branch: null,
  });
  assert.equal(usage.totalTokens, 11);
  assert.match(pi.read(transcript), /"done"/);
  assert.match(pi.requests[0].system, /For a=b, with \{\{TOKEN\}\} and \$TOKEN\./);
});

test("a required variable's value is neither sent nor saved", async (t) => {
  const pi = await startWithParameter(t);
  await json(pi, ...RUN);
  const [{ path }] = (await json(pi, "handles")).handles;
  assert.doesNotMatch(JSON.stringify(pi.requests) + pi.read(path) + pi.read(`${path}l`), /hunter2/);
});

test("a handle refuses another value for its parameter", async (t) => {
  const pi = await startWithParameter(t);
  await json(pi, ...RUN);
  assert.equal((await json(pi, ...RUN.with(4, "team=c"))).error.code, "HANDLE_CONFLICT");
});

test("handles --forget deletes a handle with its conversation", async (t) => {
  const pi = await startWithParameter(t);
  await json(pi, ...RUN);
  const [{ path }] = (await json(pi, "handles")).handles;
  await pi.bin(["handles", "--forget", "dry"]);
  assert.deepEqual([(await json(pi, "handles")).handles, existsSync(`${path}l`)], [[], false]);
});

test("control characters in a role cannot reach the terminal", async (t) => {
  const pi = await startPi(t, {
    roles: { r: role('description: "a\\e[2J\\e]0;x\\a\\x9b1m\\u202eb\\nc"\nglyph: "\\e[5m"', "Text\x1b[31m\r.") },
  });
  for (const args of [["list"], ["show", "r"], ["show", "r", "--json"]]) {
    const { stdout, status } = await pi.bin(args);
    assert.equal(status, 0);
    assert.doesNotMatch(stdout.replaceAll("\n", ""), /[\p{Cc}\u202e]/u);
  }
});

test("run takes nothing from defaultRole", async (t) => {
  const pi = await startPi(t, { roles: { lead: "model: second" }, settings: { defaultRole: "lead" }, packages: [] });
  pi.setSettings({ defaultRole: "lead", packages: [copyPackage(pi)] });
  assert.equal((await pi.bin(["run", "planner", "one", "--handle", "h"])).model, "first");
});

test("a handle continues in another copy of the package, with the task as it was typed", async (t) => {
  const pi = await startPi(t, { packages: [] });
  pi.setSettings({ packages: [copyPackage(pi)] });
  await pi.bin(["run", "planner", "one", "--handle", "h"]);
  const task = 'Fix this:\n  if x:\n    print "a  b" now';
  assert.deepEqual((await pi.ask(null, { prompt: `/roles run planner --handle h ${task}` })).prompts, ["one", task]);
});

test("the manual names every command and option", async (t) => {
  const pi = await startPi(t);
  const manual = pi.read(`${ROOT}/docs/commands.md`);
  const ui = await pi.open();
  const jsonOf = async (line) => {
    await ui.command(`/roles ${line} --json`);
    return JSON.parse(ui.notices.at(-1));
  };
  for (const { name } of (await jsonOf("--help")).commands) {
    const options = Object.keys((await jsonOf(`${name} --help`)).options).map((option) => option.split(" ")[0]);
    for (const word of [`\`${name}`, ...options]) assert.ok(manual.includes(word), word);
  }
});
