// The shim and the bundle, in a checkout that changes. test/install has the ways of installing.
import assert from "node:assert/strict";
import { mkdirSync, readdirSync, rmSync, utimesSync } from "node:fs";
import { test } from "node:test";
import { copyPackage, OUR_TOOLS, startPi } from "../support/pi.ts";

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
  export default (pi, entry) => pi.registerCommand("probe", { handler: async (_, ctx) => ctx.ui.notify(String(${expression})) });`;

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

test("a build removes the bundles that were replaced over a week ago", async (t) => {
  const { pi, checkout } = await withCheckout(t);
  for (const days of [30, 20, 2]) {
    const [folder, built] = [`${checkout}/dist/days-${days}`, new Date(Date.now() - days * 86_400_000)];
    mkdirSync(folder, { recursive: true });
    utimesSync(folder, built, built);
  }
  await pi.ask();
  assert.deepEqual(
    readdirSync(`${checkout}/dist`)
      .filter((name) => name.startsWith("days"))
      .sort(),
    ["days-2", "days-20"],
  );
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
