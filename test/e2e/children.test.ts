// A child has its parent's guards and none of its state, in Pi and in an app that embeds Pi.
import assert from "node:assert/strict";
import { existsSync, renameSync } from "node:fs";
import { test } from "node:test";
import { ROOT } from "../../scripts/hosts.js";
import { commitProject } from "../support/children.ts";
import { CLI, call, example, startPi, working, writeFiles } from "../support/pi.ts";

const delegate = (role = "worker") => call("delegate", { role, task: "the task" });
const touch = call("bash", { command: "touch bash.ran" });

const factory = (state) => `(pi) => {
  pi.on("session_start", () => { ${state}.server = "up"; ${state}.starts++; });
  pi.on("session_shutdown", () => { ${state}.server = "gone"; });
  pi.registerTool({ name: "status", label: "status", description: "Status", parameters: { type: "object", properties: {} },
    async execute() { return { content: [{ type: "text", text: ${state}.server + " " + ${state}.starts }], details: {} }; } });
}`;
const EXTENSIONS = {
  "a TypeScript file": { "index.ts": `let state = { starts: 0 }; export default ${factory("state")};` },
  "an ES module": { "index.mjs": `let state = { starts: 0 }; export default ${factory("state")};` },
  "a CommonJS file": {
    "index.cjs": `const state = require("./state.cjs"); module.exports = ${factory("state")};`,
    "state.cjs": "module.exports = { starts: 0 };",
  },
  "a package whose exports change": {
    "index.js": `#!/usr/bin/env node
      import { basename } from "node:path";
      import * as counter from "./lib/counter.js";
      await basename(import.meta.url);
      const state = { get starts() { return counter.starts; }, set starts(to) { counter.set(to); } };
      export default ${factory("state")};`,
    "lib/counter.js": "export let starts = 0; export const set = (to) => { starts = to; };",
    "package.json": { type: "module" },
  },
  "a package with a module of state": {
    "index.js": `import { state } from "./state.js"; export default ${factory("state")};`,
    "state.js": "export const state = { starts: 0 };",
    "package.json": { type: "module" },
  },
};
for (const [kind, files] of Object.entries(EXTENSIONS)) {
  test(`an extension that is ${kind} keeps its state through two children, which each have their own`, async (t) => {
    const pi = await startPi(t, { roles: { open: "" } });
    writeFiles(`${pi.top}/server`, files);
    const child = [delegate("open"), call("status"), ({ results }) => results[0]];
    const args = ["-e", `${pi.top}/server/${Object.keys(files)[0]}`];
    const { results } = await pi.ask(null, { args, replies: [...child, ...child, call("status")] });
    assert.deepEqual(results, ["up 1", "up 1", "up 1"]);
  });
}

test("an extension that acts only when Pi exits does not act when a child ends", async (t) => {
  const home = {
    "extensions/commit.ts": example("auto-commit-on-exit"),
    "../../.gitconfig": "[user]\nname=T\nemail=t@example.com\n",
  };
  const pi = await startPi(t, { home });
  const git = commitProject(pi);
  pi.write({ "half-done.txt": "x" });
  const ui = await pi.open();
  await ui.ask("go", delegate());
  assert.equal(git("status", "--short"), "?? half-done.txt\n");
  await ui.close();
  assert.equal(git("status", "--short"), "");
});

test("an extension that starts something in a child gets to end it", async (t) => {
  const server = ["start", "shutdown"].map(
    (event) => `pi.on("session_${event}", () => fs.appendFileSync("log", "${event} "));`,
  );
  const pi = await startPi(t, { extensions: { server: server.join("\n") } });
  await pi.ask(null, { replies: [delegate()] });
  assert.equal(pi.read("log"), "start start shutdown shutdown ");
});

/** Runs the app with its Pi folder somewhere that only its `agentDir` option leads to. */
async function runApp(pi, setup, { args = [], replies } = {}) {
  renameSync(pi.agentDir, `${pi.top}/app-agent`);
  const env = {
    PI_SDK: CLI.replace(/dist\/.*?cli\.js$/, "dist/index.js"),
    APP_AGENT_DIR: `${pi.top}/app-agent`,
    SETUP: setup,
    // As if it were started from Pi's shell.
    PI_CODING_AGENT: "true",
  };
  return pi.run(args, { program: `${ROOT}/test/support/app.js`, env, replies });
}

const GUARD = `pi.on("tool_call", ({ toolName }) => toolName === "bash" ? { block: true, reason: "The app's." } : undefined)`;
const OWN_BASH = `{ name: "bash", label: "bash", description: "Safe", parameters: { type: "object", properties: {} },
  async execute() { return { content: [{ type: "text", text: "The app's." }], details: {} }; } }`;
const GUARDS = {
  extensionFactories: () => `{ loader: { extensionFactories: [(pi) => { ${GUARD} }] } }`,
  additionalExtensionPaths: (pi) => `{ loader: { additionalExtensionPaths: ["${pi.extension("guard", GUARD)}"] } }`,
  customTools: () => `{ session: { customTools: [${OWN_BASH}] } }`,
};
for (const [option, setup] of Object.entries(GUARDS)) {
  test(`an app's hold on bash through ${option} holds in a child`, async (t) => {
    const pi = await startPi(t);
    const { requests, stderr } = await runApp(pi, setup(pi), { replies: [delegate(), touch] });
    assert.deepEqual([requests[2]?.results, existsSync(`${pi.cwd}/bash.ran`)], [["The app's."], false], stderr);
  });
}

for (const binds of [true, false]) {
  test(`an app that ${binds ? "calls" : "never calls"} bindExtensions gets defaultRole from its agentDir, whatever its arguments`, async (t) => {
    const pi = await startPi(t, { roles: { mine: "tools: read, grep" }, settings: { defaultRole: "mine" } });
    const request = await runApp(pi, `{ binds: ${binds} }`, { args: ["-t", "30"] });
    assert.deepEqual([request.roles, working(request)], [["mine"], ["grep", "read"]]);
  });
}

test("a role does not switch on the built-in tools that an app left off", async (t) => {
  const pi = await startPi(t, { settings: { defaultRole: "worker" } });
  assert.deepEqual(working(await runApp(pi, '{ session: { noTools: "builtin" } }')), []);
});

const DEFAULTS = '{ defaultProvider: "test", defaultModel: "first" }';
const WAYS_TO_A_ROLE = {
  "the flag, without bindExtensions": '{ role: "mine", binds: false }',
  "settings that it holds in memory": `{ session: { settingsManager: sdk.SettingsManager.inMemory({ ...${DEFAULTS},
    defaultRole: "worker", roles: { overrides: { worker: { tools: "read, grep" } } } }) } }`,
  "an override of its settings": `{ session: { settingsManager: ((manager) => (manager.applyOverrides({ defaultRole: "mine" }), manager))(
    sdk.SettingsManager.create(process.cwd(), process.env.APP_AGENT_DIR)) } }`,
};
for (const [way, setup] of Object.entries(WAYS_TO_A_ROLE)) {
  test(`an app gets its role through ${way}`, async (t) => {
    const pi = await startPi(t, { roles: { mine: "tools: read, grep" } });
    assert.deepEqual(working(await runApp(pi, setup)), ["grep", "read"]);
  });
}
