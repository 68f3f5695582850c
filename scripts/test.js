// Runs the unit tests once, and the end-to-end tests on each Pi that this Node can start.
import { spawnSync } from "node:child_process";
import { readdirSync } from "node:fs";
import { availableParallelism } from "node:os";
import { HOSTS, ROOT } from "./hosts.js";

function run(title, folder, env = {}) {
  console.log(`\n${title}`);
  const files = readdirSync(`${ROOT}/test/${folder}`).map((name) => `test/${folder}/${name}`);
  const options = ["--import", "tsx", "--test", "--test-reporter=spec", `--test-concurrency=${availableParallelism()}`];
  const { status } = spawnSync(process.execPath, [...options, ...files], {
    cwd: ROOT,
    stdio: "inherit",
    env: { ...process.env, ...env },
  });
  if (status !== 0) process.exitCode = 1;
}

run("Unit and property tests", "unit");
for (const [name, { runs }] of Object.entries(HOSTS)) {
  if (process.env.PI_HOST && process.env.PI_HOST !== name) continue;
  if (runs) run(`End-to-end tests on Pi ${name}`, "e2e", { PI_HOST: name });
}
if (!HOSTS.current.runs)
  console.log(`\nCurrent Pi was skipped: it needs Node 22.19 or later, and this is ${process.version}.`);
