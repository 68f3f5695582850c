// From starting Pi to the model's first request; each command; and how quickly oversized input is refused.
import { mkdtempSync, rmSync } from "node:fs";
import { ROOT } from "../scripts/hosts.js";
import { OVERSIZE } from "../test/support/oversize.ts";
import { writeFiles } from "../test/support/pi.ts";
import { rolesOf, skillFiles, skillsOf } from "./input.js";
import { cleanUp, expect, interleaved, PI_SUBAGENTS, ratio, scratchPi, TINTINWEB, table, timed } from "./measure.js";

const PROMPT = "Look at the failing build and tell me which change broke the release";

const launch =
  (pi, role, options = () => ({})) =>
  async () => {
    const start = performance.now();
    const { requests, roles } = await pi.ask(role, { prompt: PROMPT, args: ["--no-session"], ...options() });
    expect(requests.length === 1 && (roles.at(-1) ?? null) === role, "no request in the role");
    return { ms: requests[0].at - start, peak: pi.peak() };
  };

export async function startup({ skills: all, runs }) {
  const rows = [];
  // Starts vary by about as much as we add, so the headline rows get more of them.
  for (const [roleCount, skillCount, times = 1] of [
    [10, 40, 5],
    [1000, 40, 5],
    [10_000, 40],
    [10, 0],
    [10, 200],
    [10, 2000],
  ]) {
    const skills = skillsOf(all, skillCount);
    const given = { roles: rolesOf(roleCount, skills), home: skillFiles(skills) };
    const [stock, ours] = [await scratchPi({ ...given, packages: [] }), await scratchPi(given)];
    const [theirs, empty, idle, active, checkout] = await interleaved(times * runs, [
      launch(stock, null),
      launch(await scratchPi({ ...given, packages: [], extensions: { empty: "" } }), null),
      launch(ours, null),
      launch(ours, "role-4"),
      launch(await scratchPi({ ...given, packages: [ROOT] }), "role-4"),
    ]);
    rows.push([
      roleCount,
      skillCount,
      theirs.ms,
      ratio(empty.ms, theirs.ms),
      ratio(idle.ms, theirs.ms),
      ratio(active.ms, theirs.ms),
      ratio(checkout.ms, theirs.ms),
      theirs.peak,
      active.peak,
    ]);
    await cleanUp();
  }
  table(
    "Start-up to the first request",
    [
      "Roles",
      "Skills",
      "Stock Pi, ms",
      "An empty extension",
      "No role active",
      "A composed role",
      "The same from a checkout",
      "Stock Pi, MB",
      "With the role, MB",
    ],
    rows,
  );

  const roles = rolesOf(10, []);
  const others = [
    ["Stock Pi", []],
    ["An empty extension", [], { empty: "" }],
    ["pi-roles"],
    ["pi-subagents", [PI_SUBAGENTS]],
    ["@tintinweb/pi-subagents", [TINTINWEB]],
  ];
  const pis = [];
  for (const [, packages, extensions] of others) pis.push(await scratchPi({ roles, packages, extensions }));
  const start = (options) => pis.map((pi, index) => launch(pi, others[index][1] ? null : "role-4", () => options(pi)));
  const warm = await interleaved(
    runs,
    start(() => ({})),
  );
  // Pi compiles TypeScript extensions once, into the temporary folder.
  const cold = await interleaved(
    3,
    start((pi) => ({ env: { TMPDIR: mkdtempSync(`${pi.top}/tmp-`) } })),
  );
  table(
    "Start-up beside other packages, 10 roles",
    ["Package", "Warm, ms", "Against stock Pi", "First launch, ms"],
    others.map(([name], index) => [name, warm[index].ms, ratio(warm[index].ms, warm[0].ms), cold[index].ms]),
  );
}

export async function commands({ skills: all }) {
  const sizes = [
    [10, 40],
    [1000, 200],
    [9990, 2000],
  ];
  const calls = [
    ["list"],
    ["show", "role-4"],
    ["check"],
    ["can", "role-4", "bash", "git status"],
    ["skills"],
    ["init"],
    ["new", "fresh"],
    ["edit", "fresh"],
    ["reset", "fresh", "--remove"],
    ["add", "given.md"],
    ["note", "--add", "A fact."],
    ["run", "role-4", "task", "--handle", "h"],
    ["runs"],
    ["handles"],
    ["route", PROMPT, "--role", "role-4"],
    ["eval"],
    ["stats"],
  ];
  const results = [];
  for (const [roleCount, skillCount] of sizes) {
    const skills = skillsOf(all, skillCount);
    const pi = await scratchPi({
      roles: rolesOf(roleCount, skills),
      home: skillFiles(skills),
      files: { "given.md": "Text." },
    });
    const job = (args) => async () => {
      const ms = await timed(async () => expect((await pi.bin(args)).status === 0, args.join(" ")));
      return { ms, peak: pi.peak() };
    };
    // Some commands work on what an earlier one made.
    results.push(await interleaved(3, [["--help"], ...calls].map(job), { inOrder: true }));
    await cleanUp();
  }
  const cell = ({ ms, peak }) => `${Math.round(ms)} ms, ${Math.round(peak)} MB`;
  table(
    "Each command through the bin, Pi's own start-up included",
    ["Command", ...sizes.map(([roles, skills]) => `${roles} roles, ${skills} skills`)],
    [["--help"], ...calls].map(([name], index) => [`\`${name}\``, ...results.map((figures) => cell(figures[index]))]),
  );
}

export async function limits() {
  const pi = await scratchPi();
  pi.env.NODE_OPTIONS += " --max-old-space-size=512";
  const rows = [];
  for (const [name, files] of Object.entries(OVERSIZE)) {
    rmSync(`${pi.agentDir}/agents`, { recursive: true, force: true });
    writeFiles(`${pi.agentDir}/agents`, files());
    const refuse = async () => ({
      ms: await timed(async () => expect((await pi.ask("r")).stderr.includes("LIMIT_EXCEEDED"), name)),
      peak: pi.peak(),
    });
    const [{ ms, peak }] = await interleaved(3, [refuse]);
    rows.push([name, ms, peak]);
  }
  table("Refusing oversized input under a 512 MB heap, the whole process", ["Input", "ms", "MB"], rows);
}
