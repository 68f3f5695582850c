// The shim and the bundle, in a checkout that changes. test/install has the ways of installing.
import assert from "node:assert/strict";
import { existsSync, mkdirSync, readdirSync, rmSync, statSync, truncateSync, utimesSync } from "node:fs";
import { test } from "node:test";
import { copyPackage, currentOnly, OUR_TOOLS, startPi } from "../support/pi.ts";

const roles = { reader: "tools: read" };

async function withCheckout(t) {
  const pi = await startPi(t, { roles, packages: [] });
  const checkout = copyPackage(pi);
  pi.setSettings({ packages: [checkout] });
  return { pi, checkout };
}

/** Source whose one command, `/probe`, shows the value of `expression`. */
const probe = (expression) => `import * as agent from "@mariozechner/pi-coding-agent";
  import { notInAnyPi } from "@mariozechner/pi-tui";
  export default (pi, { entry }) => pi.registerCommand("probe", { handler: async (_, ctx) => ctx.ui.notify(String(${expression})) });`;

async function probed(ui) {
  await ui.command("/probe");
  return ui.notices.at(-1);
}

test("a checkout with no bundle builds it, also when two Pis start at once", async (t) => {
  const { pi, checkout } = await withCheckout(t);
  for (const { roles, stderr } of await Promise.all([pi.ask("reader"), pi.ask("reader")]))
    assert.deepEqual([roles, stderr], [["reader"], ""]);
  assert.equal(readdirSync(`${checkout}/dist`).length, 1);
});

test("an edit of the source is in force after /reload", async (t) => {
  const { pi, checkout } = await withCheckout(t);
  pi.write({ [`${checkout}/src/index.ts`]: probe('"one"') });
  const ui = await pi.open();
  assert.equal(await probed(ui), "one");
  pi.write({ [`${checkout}/src/index.ts`]: probe('"two"') });
  await ui.reload();
  assert.equal(await probed(ui), "two");
});

test("a name that this Pi lacks is undefined, and the rest are the running Pi's own", async (t) => {
  const { pi, checkout } = await withCheckout(t);
  pi.write({
    [`${checkout}/src/index.ts`]: probe("[typeof notInAnyPi, agent.SettingsManager === globalThis.pisOwn]"),
    "own.ts": `import { SettingsManager } from "@mariozechner/pi-coding-agent";
      export default () => { globalThis.pisOwn = SettingsManager; };`,
  });
  assert.equal(await probed(await pi.open("-e", "own.ts")), "undefined,true");
});

test("a running Pi can still load a lazy part after a newer bundle was built", async (t) => {
  const { pi, checkout } = await withCheckout(t);
  const setLazy = (word) => pi.write({ [`${checkout}/src/lazy.ts`]: `export const word = "${word}";` });
  pi.write({ [`${checkout}/src/index.ts`]: probe('(await import("./lazy.ts")).word') });
  setLazy("older");
  const older = await pi.open();
  setLazy("newer");
  assert.deepEqual([await probed(await pi.open()), await probed(older)], ["newer", "older"]);
});

test("what is imported with import() is evaluated only on first use", async (t) => {
  const { pi, checkout } = await withCheckout(t);
  pi.write({
    [`${checkout}/src/index.ts`]: probe(
      '[globalThis.evaluated, (await import("./lazy.ts")).word, globalThis.evaluated]',
    ),
    [`${checkout}/src/lazy.ts`]: 'globalThis.evaluated = true; export const word = "word";',
  });
  assert.equal(await probed(await pi.open()), ",word,true");
});

test("a build removes old bundles, but not the packed one", async (t) => {
  const { pi, checkout } = await withCheckout(t);
  for (const name of ["old", "packed"]) {
    mkdirSync(`${checkout}/dist/${name}`, { recursive: true });
    utimesSync(`${checkout}/dist/${name}`, new Date(0), new Date(0));
  }
  await pi.ask();
  assert.deepEqual(
    ["old", "packed"].filter((name) => existsSync(`${checkout}/dist/${name}`)),
    ["packed"],
  );
});

/** Runs Pi with a compile cache of its own, and gives the paths of our bytecode in it. */
async function bytecodeAfterRun(pi, role = undefined) {
  pi.env.NODE_COMPILE_CACHE = `${pi.top}/compiled`;
  assert.equal((await pi.ask(role)).status, 0);
  return readdirSync(`${pi.top}/compiled`, { recursive: true })
    .filter((name) => name.includes("pi-roles-"))
    .map((name) => `${pi.top}/compiled/${name}`);
}

test("cached bytecode never stands in for an edit of the same length", currentOnly, async (t) => {
  const { pi, checkout } = await withCheckout(t);
  pi.write({ [`${checkout}/src/index.ts`]: probe('"one"') });
  assert.ok((await bytecodeAfterRun(pi)).length);
  pi.write({ [`${checkout}/src/index.ts`]: probe('"two"') });
  assert.equal(await probed(await pi.open()), "two");
});

test("a start in a role that has run before loads no lazy part", currentOnly, async (t) => {
  const pi = await startPi(t, { roles: { ...roles, lead: "roles: reader\nskills: lint" }, skills: ["lint", "deploy"] });
  await pi.ask("lead");
  // The entry, and the chunk that it shares with the lazy parts.
  assert.equal((await bytecodeAfterRun(pi, "lead")).length, 2);
});

test("cached bytecode that was cut short is replaced", currentOnly, async (t) => {
  const pi = await startPi(t);
  const [path] = await bytecodeAfterRun(pi);
  truncateSync(path, 100);
  await bytecodeAfterRun(pi);
  assert.ok(statSync(path).size > 100);
});

test("source that does not compile is named, and an older bundle does not run in its place", async (t) => {
  const { pi, checkout } = await withCheckout(t);
  await pi.ask();
  pi.write({ [`${checkout}/src/index.ts`]: "export default (;" });
  const { stderr, requests } = await pi.ask("reader");
  assert.match(stderr, /pi-roles cannot build itself[\s\S]*src\/index\.ts:1/);
  assert.equal(requests.length, 0);
});

test("a checkout without its libraries says what to run", async (t) => {
  const { pi, checkout } = await withCheckout(t);
  rmSync(`${checkout}/node_modules`);
  const { stderr, requests } = await pi.ask("reader");
  assert.ok(stderr.includes(`Run \`npm run prepare\` in ${checkout}`), stderr);
  assert.equal(requests.length, 0);
});

test("two copies in one process each run their own code, from their own entry", async (t) => {
  const pi = await startPi(t, { roles });
  const copy = copyPackage(pi);
  pi.write({ [`${copy}/src/index.ts`]: probe("entry") });
  const ui = await pi.open("-e", copy, "--role", "reader");
  assert.equal(await probed(ui), `file://${copy}/extensions/pi-roles/index.ts`);
  assert.deepEqual((await ui.ask()).tools, ["read", ...OUR_TOOLS]);
});
