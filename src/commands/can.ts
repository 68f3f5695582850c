// `can`: the verdict on one call under a role, and the rule that gave it. Nothing is run.
import { entryNamed } from "../catalog/lookup.ts";
import { decide } from "../policy/decide.ts";
import type { Decision } from "../policy/decision.ts";
import { isNamed, type Policy } from "../policy/policy.ts";
import { listedSkills, policyIn } from "../prepare/prepare.ts";
import { writeRule } from "../role/rules.ts";
import { BUILT_IN_TOOLS } from "../role/tools.ts";
import { problemLines, reviewer } from "../session/review.ts";
import { rulesFor, withRules } from "../session/state.ts";
import { didYouMean, nearest, UsageError } from "../util/errors.ts";
import { defineCommand } from "./command.ts";

const SENTENCES = {
  allow: "It would run.",
  sandbox: "It would run in the sandbox.",
  ask: "You would be asked; without a UI it is refused.",
  deny: "It would be refused",
};

export const can = defineCommand({
  name: "can",
  takes: "ROLE TOOL [ARGUMENT…]",
  isVerbatim: true,
  does: "Say whether a role may make one call, and which rule decides",
  async run({ main, library, inventory, args: [name = "", written = "", argument = ""] }) {
    const { context, validate } = await reviewer(library);
    const { agent, problems } = validate(entryNamed(name, context.catalog));
    if (!agent) return { json: { ok: false, problems }, text: problemLines(problems).join("\n"), failed: true };
    const names = [...new Set([...context.tools.map((each) => each.name), ...BUILT_IN_TOOLS])];
    const tool = names.find((each) => each.toLowerCase() === written.toLowerCase());
    if (!tool) throw new UsageError(`there is no tool "${written}" here.${didYouMean(nearest(written, names))}`);

    const skills = () => listedSkills(agent.skillSelectors, inventory.skills());
    const lists = withRules(agent.limits, rulesFor(main.role.state.allowed, agent.role));
    const policy = policyIn({ ...context, surroundings: { ...context.surroundings, skills } }, lists);
    const { verdict, rule, reason, confinement, isInDoubt } = judge(policy, tool, argument);
    const runsUnasked = verdict === "allow" || verdict === "sandbox";
    const json = {
      verdict: verdict === "sandbox" && confinement !== "sandbox" ? "allow" : verdict,
      rule: rule && !rule.within ? writeRule(rule) : null,
      part: rule?.from || null,
      path: rule?.path ?? null,
      line: rule?.line ?? null,
      reason: runsUnasked ? null : (reason ?? null),
    } as const;
    const file = json.path ? ` (${json.path}${json.line ? `:${json.line}` : ""})` : "";
    const lines = [
      `${json.verdict}: ${SENTENCES[json.verdict]}${verdict === "deny" ? `: ${reason}.` : ""}`,
      isInDoubt && `No rule asks about this line, but ${reason}.`,
      confinement === "reading commands" &&
        runsUnasked &&
        "There is no sandbox here, but this line is known only to read.",
      rule
        ? `Decided by ${json.rule ?? "a restriction"}, from ${json.part}${file}`
        : `No rule of ${agent.role} covers it.`,
    ];
    return { json, text: lines.filter(Boolean).join("\n"), failed: !runsUnasked };
  },
});

function judge(policy: Policy, tool: string, argument: string): Decision {
  const decision = decide(policy, { tool, input: { command: argument, path: argument } });
  const isOn = policy.tools().some(({ name, on }) => name === tool && (on || isNamed(policy.lists, name)));
  if (isOn || decision.verdict === "deny") return decision;
  return { verdict: "deny", reason: `Pi has ${tool} off, and the role does not switch it on by name` };
}
