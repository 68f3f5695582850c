// Runs the unit tests once, and the end-to-end tests on the newest Pi that this Node can start, or on those in PI_HOST.
// With the name of a folder in test/, it runs only that one on them.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { currentBundle } from "./bundle.cjs";
import { bundleHost } from "./bundled-host.js";
import { BUNDLED, hostNamed, NEWEST, ROOT, RUN_TYPESCRIPT } from "./hosts.js";
import { installHost } from "./install.js";

function run(title, folder, env = {}) {
  console.log(`\n${title}`);
  const files = readdirSync(`${ROOT}/test/${folder}`).map((name) => `test/${folder}/${name}`);
  // Two more than there are cores, since a test also waits: for a pipe, a timer or a terminal.
  const concurrency = `--test-concurrency=${availableParallelism() + 2}`;
  const { status } = spawnSync(
    process.execPath,
    [...RUN_TYPESCRIPT, "--test", "--test-reporter=spec", concurrency, ...files],
    { cwd: ROOT, stdio: "inherit", env: { ...process.env, ...env } },
  );
  if (status !== 0) process.exitCode = 1;
}

// Otherwise the first Pi of each test file would build it.
await currentBundle();
const [only] = process.argv.slice(2);
if (!only) run("Unit and property tests", "unit");
for (const name of process.env.PI_HOST?.split(",") ?? [NEWEST === "0.73.1" && !only ? BUNDLED : NEWEST]) {
  const host = hostNamed(name);
  if (!host.runs) {
    console.log(`\nPi ${host.version} was skipped: it needs Node 22.19 or later, and this is ${process.version}.`);
    if (process.env.PI_HOST) process.exitCode = 1;
    continue;
  }
  if (name === BUNDLED) await bundleHost(host);
  else if (host.folder !== ROOT) installHost(host);
  run(`test/${only ?? "e2e"} on Pi ${name === BUNDLED ? name : host.version}`, only ?? "e2e", { PI_HOST: name });
}
