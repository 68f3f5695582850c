// Random roles, and the calls that tell them apart.
import assert from "node:assert/strict";
import fc from "fast-check";
import { confinementOf } from "../../src/policy/confinement.ts";
import { decide } from "../../src/policy/decide.ts";
import { isStricter } from "../../src/policy/policy.ts";

export const SEED = { seed: Number(process.env.SEED ?? 7), numRuns: Number(process.env.RUNS ?? 150) };

const TARGETS = [
  ..."* read grep bash edit write deploy delegate group:read group:write".split(" "),
  ...["read", "write", "edit"].flatMap((tool) =>
    ["docs/**", "**/*.env", "**", ".pi/**"].map((path) => `${tool}(${path})`),
  ),
  ...["git *", "git push *", "npm test", "rm *"].map((line) => `bash(${line})`),
];
const rule = fc.oneof(
  {
    weight: 8,
    arbitrary: fc.tuple(fc.constantFrom("", "", "?", "!"), fc.constantFrom(...TARGETS)).map((parts) => parts.join("")),
  },
  fc.constant("bash(@sandbox)"),
);
export const rules = fc.array(rule, { minLength: 1, maxLength: 5 });
export const denials = fc.array(
  fc.constantFrom(...TARGETS).map((target) => `!${target}`),
  { minLength: 1, maxLength: 3 },
);

export const fields = fc.record(
  {
    tools: rules,
    skills: fc.subarray(["lint", "lark-*", "!lark-doc", "deploy"], { minLength: 1 }),
    extensions: fc.subarray(["guard", "other"], { minLength: 1 }),
    gate: fc.constantFrom("operator", "none"),
    isolation: fc.constantFrom("worktree", "none"),
    model: fc.constantFrom("test/first", "test/second"),
    contextFiles: fc.subarray(["global", "project"]),
    maxTurns: fc.integer({ min: 1, max: 9 }),
    timeout: fc.integer({ min: 1, max: 9 }),
    maxCost: fc.integer({ min: 1, max: 9 }),
  },
  { requiredKeys: [] },
);

export const header = (values) =>
  Object.entries({ description: "A role", ...values })
    .map(([key, value]) => `${key}: ${JSON.stringify(value)}`)
    .join("\n");

const PATHS = ["a.md", "docs/a.md", "docs/a.env", ".pi/settings.json", ".git/config", "/etc/hosts"];
const LINES = [
  "git status",
  "git push origin",
  "npm test",
  "rm a",
  "cd docs && git diff | head",
  "sh -c 'rm a'",
  "ls > a",
];
export const CALLS = [
  ...["read", "grep", "write", "edit"].flatMap((tool) => PATHS.map((path) => ({ tool, input: { path } }))),
  ...LINES.map((command) => ({ tool: "bash", input: { command } })),
  ...["deploy", "delegate"].map((tool) => ({ tool, input: {} })),
];

/** The calls on which `after` is more lenient than every one of `before`. */
export function gainedCalls(before, after, calls = CALLS) {
  return calls.flatMap((call) => {
    const { verdict } = decide(after, call);
    const hadIt = (policy) => {
      const had = decide(policy, call).verdict;
      if (had !== "sandbox" || verdict !== "sandbox") return !isStricter(had, verdict);
      const folders = confinementOf(policy).writable;
      return confinementOf(after).writable.every((folder) => folders.some((each) => folder.startsWith(each)));
    };
    return before.some(hadIt) ? [] : `${call.tool} ${Object.values(call.input)}: ${verdict}`;
  });
}

/** Two preparations, of which `after` may have nothing that `before` has not. */
export function assertNoMore(ws, before, after) {
  assert.deepEqual(gainedCalls([ws.policy(before.limits)], ws.policy(after.limits)), []);
  const names = ({ tools }) => tools.map(({ name }) => name);
  // A role that is kept to reading gets Pi's search tools in place of its shell. They show no more than `read` did.
  const reads = CALLS.filter(({ tool }) => tool === "read");
  const shownBy = (agent, tool) => reads.map(({ input }) => decide(ws.policy(agent.limits), { tool, input }).verdict);
  const showsNoMore = (name) =>
    ["grep", "find", "ls"].includes(name) &&
    names(before).includes("read") &&
    shownBy(after, name === "grep" ? name : "read").every(
      (verdict, at) => !isStricter(shownBy(before, "read")[at], verdict),
    );
  for (const name of names(after))
    assert.ok(names(before).includes(name) || showsNoMore(name), `${name} is switched on`);
  for (const budget of ["maxTurns", "timeout", "maxCost"])
    assert.ok((after[budget] ?? Infinity) <= (before[budget] ?? Infinity), budget);
  if (before.gate === "operator") assert.equal(after.gate, "operator");
  if (before.isolation === "worktree") assert.equal(after.isolation, "worktree");
  if (before.model) assert.equal(after.model, before.model);
  for (const path of after.extensions ?? []) assert.ok(before.extensions.includes(path), path);
}
