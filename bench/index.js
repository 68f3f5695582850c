// npm run bench -- [SECTION…] [--skills FOLDER] [--runs N] [--tuned-on REPO,…] [--chart FILE]
import { existsSync } from "node:fs";
import { availableParallelism, cpus, totalmem } from "node:os";
import { join, resolve } from "node:path";
import { parseArgs } from "node:util";
import { IS_CURRENT } from "../test/support/pi.ts";
import { dispatch } from "./dispatch.js";
import { init } from "./init.js";
import { jsonLines, readSkills, shuffled } from "./input.js";
import { guard, routing, sandbox, session } from "./interaction.js";
import { cleanUp } from "./measure.js";
import { quality } from "./quality.js";
import { commands, limits, startup } from "./startup.js";
import { prefix, tokens } from "./tokens.js";
import { typing } from "./typing.js";
import { worktree } from "./worktree.js";

const SECTIONS = {
  tokens,
  prefix,
  startup,
  dispatch,
  worktree,
  guard,
  sandbox,
  session,
  typing,
  routing,
  quality,
  commands,
  init,
  limits,
};
const text = { type: "string" };
const { values, positionals } = parseArgs({
  options: { skills: text, runs: text, "tuned-on": text, chart: text },
  allowPositionals: true,
});
const unknown = positionals.find((name) => !Object.hasOwn(SECTIONS, name));
if (unknown || !IS_CURRENT) {
  console.error(
    unknown
      ? `There is no section "${unknown}". There are: ${Object.keys(SECTIONS).join(", ")}.`
      : "The benchmarks need current Pi, and so Node 22.19 or later.",
  );
  process.exit(2);
}

const folder = values.skills && resolve(process.env.INIT_CWD ?? "", values.skills);
const queries =
  folder && existsSync(join(folder, "queries.jsonl"))
    ? jsonLines(join(folder, "queries.jsonl")).filter((row) => row.should_trigger)
    : undefined;
const input = {
  skills: readSkills(folder),
  queries,
  prompts: queries && shuffled(queries).map(({ query }) => query),
  tunedOn: values["tuned-on"]?.split(",") ?? [],
  runs: Number(values.runs ?? 15),
  chartPath: values.chart,
};

console.log(
  `${cpus()[0].model}, ${availableParallelism()} cores, ${Math.round(totalmem() / 2 ** 30)} GB, Node ${process.version}, ${folder ? "real" : "generated"} skills`,
);
for (const name of positionals.length ? positionals : Object.keys(SECTIONS)) {
  try {
    await SECTIONS[name](input);
  } finally {
    await cleanUp();
  }
}
