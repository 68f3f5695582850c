// `allow`: the user's way out of a refusal, without leaving the role.
import { refuseMistypedNames } from "../prepare/unmatched.ts";
import { type ToolRule, writeRule } from "../role/rules.ts";
import { parseTools } from "../role/tools.ts";
import type { Refusal } from "../session/permissions.ts";
import { type Problem, UsageError } from "../util/errors.ts";
import { oneLine, revealed } from "../util/text.ts";
import { defineCommand, type Report, type Uses } from "./command.ts";

const write = (rules: readonly ToolRule[]): string => revealed(rules.map(writeRule).join(", ")).replaceAll("\n", "\\n");

export const allow = defineCommand({
  name: "allow",
  takes: "[RULE…]",
  isVerbatim: true,
  does: "Allow a refused call, or a rule, until you choose another role",
  async run(call) {
    const { main, permissions, inShell, args, ctx } = call;
    if (inShell) throw new UsageError("`allow` is for a conversation. Use /roles allow in Pi, or `edit` the role.");
    const written = args[0]?.trim();
    const chosen = written ? { role: main.role.name, rules: parse(written, call) } : await offer(call);
    if (!chosen) return listing(permissions.refusals(), ctx.hasUI);
    permissions.allow(chosen.role, chosen.rules);
    const text = `Allowed ${write(chosen.rules)} for ${chosen.role}, until you choose another role.`;
    return { json: { ok: true, role: chosen.role, rules: chosen.rules.map(writeRule) }, text };
  },
});

function parse(written: string, { main, library }: Uses): ToolRule[] {
  if (!main.role.policy())
    throw new UsageError("no role is active, so nothing is held back. For a subagent's call, leave the rule out.");
  const problems: Problem[] = [];
  const rules = parseTools(written, { from: "you" }, problems);
  if (rules.some(({ allow: grants }) => !grants))
    throw new UsageError("`allow` takes rules that allow, without ! or ?.");
  if (problems[0]) throw new UsageError(problems[0].message);
  refuseMistypedNames(rules, library.tools());
  return rules;
}

const describe = ({ role, rules, inSandbox }: Refusal): string =>
  `${write(rules)} for ${oneLine(role, 60)}${inSandbox ? ", outside the sandbox" : ""}`;

async function offer({ permissions, dialogs }: Uses): Promise<Refusal | undefined> {
  const refusals = permissions.refusals();
  const choices = refusals.map(describe);
  const title = "Allow until you choose another role";
  const choice = choices.length ? await dialogs.show(undefined, (ui) => ui.select(title, choices)) : undefined;
  return refusals[choices.indexOf(choice ?? "")];
}

function listing(refusals: Refusal[], wasOffered: boolean): Report {
  const json = { ok: true, refused: refusals.map(({ role, rules }) => ({ role, rules: rules.map(writeRule) })) };
  if (!refusals.length)
    return { json, text: "No call has been refused. To add a rule, write it: /roles allow bash(npm test *)" };
  return { json, text: wasOffered ? "Nothing was allowed." : refusals.map(describe).join("\n") };
}
