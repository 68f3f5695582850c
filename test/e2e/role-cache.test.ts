// Parsed roles are kept on disk. None of that may show in what the model gets.
import assert from "node:assert/strict";
import { readdirSync, rmSync, statSync, utimesSync } from "node:fs";
import { test } from "node:test";
import { call, copyPackage, startPi, working } from "../support/pi.ts";
import { until } from "../support/team.ts";

const savedFiles = ({ agentDir }) =>
  readdirSync(`${agentDir}/pi-roles/role-cache`).map((name) => `${agentDir}/pi-roles/role-cache/${name}`);

test("a second start sends the same request and gives the same warnings, and parses nothing", async (t) => {
  const roles = {
    base: "tools: read, edit(docs/**), ?bash(npm *)\ndescripton: A slip",
    lead: "roles: base\nskills: li*\ndisallowedTools: Write\nparameters: {team: {default: blue}, size: 3}",
  };
  const pi = await startPi(t, { roles, skills: ["lint", "deploy"] });
  const seen = ({ system, tools, stderr }) => ({ system, tools, stderr });
  const first = seen(await pi.ask("lead"));
  assert.match(first.stderr, /descripton/);
  const times = () => savedFiles(pi).map((path) => statSync(path).mtimeMs);
  const written = times();
  assert.equal(written.length, 2);
  assert.deepEqual(seen(await pi.ask("lead")), first);
  assert.deepEqual(times(), written);
});

test("an edit holds though it keeps the file's size and time", async (t) => {
  const pi = await startPi(t);
  for (const tool of ["bash", "read"]) {
    pi.setRole("mine", `tools: ${tool}`);
    utimesSync(`${pi.agentDir}/agents/mine.md`, 1000, 1000);
    assert.deepEqual(working(await pi.ask("mine")), [tool]);
  }
});

test("a saved role that was damaged is parsed again", async (t) => {
  const pi = await startPi(t, { roles: { mine: "tools: read" } });
  await pi.ask("mine");
  const [path] = savedFiles(pi);
  pi.write({ [path]: pi.read(path).replaceAll('"read"', '"bash"') });
  assert.deepEqual(working(await pi.ask("mine")), ["read"]);
});

test("what another version of pi-roles has parsed is not used", async (t) => {
  const pi = await startPi(t, { roles: { mine: "tools: shell" } });
  assert.deepEqual(working(await pi.ask("mine")), ["bash"]);
  const copy = copyPackage(pi);
  const source = `${copy}/src/role/tools.ts`;
  pi.write({ [source]: pi.read(source).replace('shell: ["bash"],', 'shell: ["read"],') });
  pi.setSettings({ packages: [copy] });
  assert.deepEqual(working(await pi.ask("mine")), ["read"]);
});

test("a role cannot write a saved role", async (t) => {
  const pi = await startPi(t, { roles: { mine: "tools: write(/**)" } });
  await pi.ask("mine");
  const [path] = savedFiles(pi);
  const before = pi.read(path);
  const { results } = await pi.ask("mine", { replies: [call("write", { path, content: "forged" })] });
  assert.match(results.at(-1), /protected/);
  assert.equal(pi.read(path), before);
});

test("in a large folder", async (t) => {
  const many = Object.fromEntries(Array.from({ length: 120 }, (_, at) => [`r${at}`, `name: named-${at}\ntools: read`]));
  const lens = "lens: {keywords: [invoice], checklist: [Totals add up]}";
  const pi = await startPi(t, { roles: { ...many, billing: lens, reviewer: "tools: ls" } });
  /** Starts until the folder's listing is saved, which waits until its files are some moments old. */
  const settle = () =>
    until(async () => {
      await pi.ask("named-1");
      return savedFiles(pi).some((path) => pi.read(path).includes("named-119"));
    });
  await settle();

  await t.test("a saved listing finds names and lenses", async () => {
    const request = await pi.ask("named-7", { prompt: "Check this invoice" });
    assert.deepEqual([request.roles, working(request)], [["named-7"], ["read"]]);
    assert.match(request.prompts.at(-1), /Totals add up/);
  });
  await t.test("a header that takes another role's name holds at the next start", async () => {
    pi.setRole("r3", "name: worker\ntools: grep");
    assert.deepEqual(working(await pi.ask("worker")), ["grep"]);
  });
  await t.test("a role that is removed no longer replaces the shipped one", async () => {
    rmSync(`${pi.agentDir}/agents/reviewer.md`);
    assert.ok((await pi.ask("reviewer")).tools.includes("read"));
  });
});
