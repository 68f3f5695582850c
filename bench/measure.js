// What the benchmarks share: scratch Pis, interleaved runs, and tables.
import { cpSync, readFileSync } from "node:fs";
import { currentBundle } from "../scripts/bundle.cjs";
import { ROOT } from "../scripts/hosts.js";
import { scratch, startPi } from "../test/support/pi.ts";
import { shuffled } from "./input.js";

export const PI_SUBAGENTS = `${ROOT}/node_modules/pi-subagents`;
export const TINTINWEB = `${ROOT}/node_modules/@tintinweb/pi-subagents`;

const cleanups = [];
export const context = { after: (job) => cleanups.push(job) };
export async function cleanUp() {
  for (const job of cleanups.splice(0)) await job();
}

/** pi-roles as a tarball installs it. A checkout also checks its bundle against the source at each start. */
async function packedCopy() {
  const folder = `${scratch(context)}/pi-roles`;
  for (const name of ["agents", "bin", "extensions", "package.json"])
    cpSync(`${ROOT}/${name}`, `${folder}/${name}`, { recursive: true });
  cpSync(await currentBundle(), `${folder}/dist/packed/index.js`);
  return folder;
}

/** A scratch Pi whose `peak()` gives the last process's peak memory in MB. */
export async function scratchPi(options = {}) {
  const pi = await startPi(context, { ...options, packages: options.packages ?? [await packedCopy()] });
  const file = `${pi.top}/peak`;
  pi.write({
    [`${file}.cjs`]: `if (!process.argv[1].endsWith("pi-roles.js")) process.on("exit", () => require("fs").writeFileSync(${JSON.stringify(file)}, "" + process.resourceUsage().maxRSS));`,
  });
  // This also drops the V8 flags of the tests, which a user's Pi does not have.
  pi.env.NODE_OPTIONS = `--require ${file}.cjs`;
  return Object.assign(pi, { peak: () => Number(readFileSync(file, "utf8")) / 1024 });
}

export const percentile = (values, share) =>
  values.toSorted((a, b) => a - b)[Math.min(values.length - 1, Math.floor(values.length * share))];
export const median = (values) => percentile(values, 0.5);

export async function timed(job) {
  const start = performance.now();
  await job();
  return performance.now() - start;
}

/**
 * Runs the jobs in turns, once unmeasured and then `runs` times, shuffled unless `inOrder`. Each gives figures by name; so
 * do their medians.
 */
export async function interleaved(runs, jobs, { inOrder = false } = {}) {
  const samples = jobs.map(() => []);
  for (let round = -1; round < runs; round++) {
    for (const [index, job] of inOrder ? jobs.entries() : shuffled([...jobs.entries()])) {
      const figures = await job();
      if (round >= 0) samples[index].push(figures);
    }
  }
  return samples.map((all) =>
    Object.fromEntries(Object.keys(all[0]).map((key) => [key, median(all.map((figures) => figures[key]))])),
  );
}

/** Throws unless the run did what is being timed. */
export function expect(holds, what) {
  if (!holds) throw new Error(`The benchmark went wrong: ${what}`);
}

const number = (value) =>
  value.toLocaleString("en", { maximumFractionDigits: Math.abs(value) < 1 ? 3 : Math.abs(value) < 20 ? 1 : 0 });
export const ratio = (a, b) => `${(a / b).toFixed(2)} ×`;
export const percent = (share) => `${(100 * share).toFixed(1)}%`;

export function table(title, head, rows) {
  const line = (cells) => `| ${cells.map((cell) => (typeof cell === "number" ? number(cell) : cell)).join(" | ")} |`;
  console.log([`\n### ${title}\n`, line(head), `|${"---|".repeat(head.length)}`, ...rows.map(line)].join("\n"));
}

/**
 * Puts one extension before pi-roles and one after it, which time from the first's `event` to the second's `until`. Gives the
 * arguments for Pi, and a function that reads the times once Pi has ended.
 */
export function stopwatch(pi, event, until = event) {
  const before = pi.extension("before", `pi.on("${event}", () => { globalThis.started = performance.now(); });`);
  const after = pi.extension(
    "after",
    `const times = [];
     pi.on("${until}", () => { times.push(performance.now() - globalThis.started); });
     pi.on("session_shutdown", () => fs.writeFileSync("times.json", JSON.stringify(times)));`,
  );
  return { args: ["-e", before, "-e", ROOT, "-e", after], times: () => JSON.parse(pi.read("times.json")) };
}
