// From the model's tool call to the child's first request, less what a plain tool call takes to the next request.
import { setTimeout } from "node:timers/promises";
import { call } from "../test/support/pi.ts";
import { rolesOf, skillFiles, skillsOf } from "./input.js";
import { expect, interleaved, median, PI_SUBAGENTS, ratio, scratchPi, TINTINWEB, table } from "./measure.js";

const TASK = "the child's task";
const LATER_CALLS = 4;

/** The time from each reply that holds the call to the request that follows it: the first in a process, and later ones. */
const measure = (pi, input, startsChild, modelMs, role) => async () => {
  const gaps = [];
  let sentAt;
  pi.model = async ({ at, prompts }) => {
    const isChild = prompts[0].includes(TASK);
    if (sentAt) {
      expect(isChild === startsChild, "the call started no child");
      gaps.push(at - sentAt);
    }
    sentAt = undefined;
    if (isChild || gaps.length > LATER_CALLS) return "done";
    if (modelMs) await setTimeout(modelMs);
    sentAt = performance.now();
    return input;
  };
  await pi.ask(role, { args: ["--no-session"] });
  return { first: gaps[0], later: median(gaps.slice(1)), peak: pi.peak() };
};

export async function dispatch({ skills: all, runs }) {
  // A model that answers at once leaves a package no idle time to get ready in.
  for (const [roleCount, skillCount, modelMs, role] of [
    [10, 40, 0, "lean"],
    [10, 0, 0, null],
    [1000, 200, 100, "lean"],
  ]) {
    const skills = skillsOf(all, skillCount);
    const given = { roles: rolesOf(roleCount, skills), home: skillFiles(skills) };
    const ours = await scratchPi(given);
    const contenders = [
      ["`delegate`", ours, call("delegate", { role: "role-0", task: TASK })],
      [
        "`delegate` with a handle: saved, then replayed",
        ours,
        call("delegate", { role: "role-0", task: TASK, handle: "h" }),
      ],
      [
        "pi-subagents",
        await scratchPi({ ...given, packages: [PI_SUBAGENTS] }),
        call("subagent", { agent: "role-0", task: TASK, async: false }),
      ],
      [
        "@tintinweb/pi-subagents",
        await scratchPi({ ...given, packages: [TINTINWEB] }),
        call("Agent", { subagent_type: "role-0", prompt: TASK, description: "d", run_in_background: false }),
      ],
    ];
    const [plain, ...results] = await interleaved(runs, [
      measure(await scratchPi({ ...given, packages: [] }), call("read", { path: "AGENTS.md" }), false, modelMs),
      ...contenders.map(([, pi, input]) => measure(pi, input, true, modelMs, pi === ours ? role : null)),
    ]);
    const cells = (figures, key) => [
      figures[key] - plain[key],
      ratio(figures[key] - plain[key], results.at(-1)[key] - plain[key]),
    ];
    table(
      `Dispatch at ${roleCount} roles and ${skillCount} skills, under ${role ?? "no role"}, the model taking ${modelMs} ms, beyond a plain call (first ${plain.first.toFixed(1)} ms, later ${plain.later.toFixed(1)} ms)`,
      ["Tool", "First call, ms", "Against the last row", "Later calls, ms", "Against the last row", "Peak MB"],
      results.map((figures, index) => [
        contenders[index][0],
        ...cells(figures, "first"),
        ...cells(figures, "later"),
        figures.peak,
      ]),
    );
  }
}
