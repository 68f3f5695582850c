// What the sandbox adds to one command: node --import tsx bench/sandbox.ts
import { execFileSync } from "node:child_process";
import { mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { Sandbox } from "../src/policy/sandbox/index.ts";
import { buildRepository } from "../test/support/shell-lines.ts";

const ROUNDS = 200;
const root = buildRepository(mkdtempSync(join(tmpdir(), "roles-")));
const sandbox = new Sandbox();
const run = (line) => execFileSync("/bin/bash", ["-c", line], { cwd: root, stdio: "ignore" });
const confined = (writable) => () => {
  const readOnly = [join(root, ".git"), join(root, ".pi")];
  const { command, done } = sandbox.confine("/bin/true", { cwd: root, root, writable, readOnly });
  run(command);
  done();
};
const jobs = Object.entries({
  unconfined: () => run("/bin/true"),
  "read-only": confined([]),
  "project writable": confined([root]),
}).map(([name, job]) => ({ name, job, times: [] }));

try {
  for (let round = 0; round < ROUNDS; round++) {
    for (const { job, times } of jobs) {
      const start = performance.now();
      job();
      times.push(performance.now() - start);
    }
  }
} finally {
  sandbox.dispose();
  rmSync(root, { recursive: true });
}
for (const { name, times } of jobs) {
  times.sort((a, b) => a - b);
  console.log(`${name}: median ${times[ROUNDS / 2].toFixed(1)} ms, fastest ${times[0].toFixed(1)} ms`);
}
