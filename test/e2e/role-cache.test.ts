// Parsed roles are kept on disk. None of that may show in what the model gets.
import assert from "node:assert/strict";
import { readdirSync, statSync, utimesSync } from "node:fs";
import { test } from "node:test";
import { call, copyPackage, startPi, working } from "../support/pi.ts";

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
