// A role's section of the prompt: its text, and then one line that tells the model its scopes before it meets them.
import { workingTools, writeAccess } from "../policy/access.ts";
import type { Policy } from "../policy/policy.ts";
import { defuse } from "../prepare/instructions.ts";
import { SANDBOX } from "../role/rules.ts";
import { oneLine, someOf } from "../util/text.ts";

const MOST_RULES = 40;

export function roleSection(instructions: string, { lists, tools, surroundings }: Policy): string {
  const rules = workingTools(lists, tools())
    .filter(({ scopes }) => scopes)
    .flatMap(writeAccess);
  if (!rules.length) return instructions;

  const mentions = (text: string) => rules.some((rule) => rule.startsWith(text));
  const sandbox = () =>
    surroundings.hasSandbox()
      ? `${SANDBOX}: any command, offline, writing only to $TMPDIR and where you may write`
      : `${SANDBOX}: no sandbox here, so only plain commands that read`;
  const legend = [
    mentions("?") && "?: asks the user",
    mentions("!") && "!: refused",
    rules.some((rule) => rule.includes(SANDBOX)) && sandbox(),
  ].filter(Boolean);
  const line = `Tool limits: ${oneLine(someOf(rules, MOST_RULES), 2000)}${legend.length ? ` (${legend.join("; ")})` : ""}`;
  return [instructions, defuse(line)].filter(Boolean).join("\n");
}
