// Preparing a role as a subagent. Every way of dispatching starts here.
import type { ExtensionAPI, ExtensionContext } from "@mariozechner/pi-coding-agent";
import { modelName } from "../host/host.ts";
import { writeAccess } from "../policy/access.ts";
import type { Surroundings } from "../policy/surroundings.ts";
import type { PreparedAgent, RoleCeiling } from "../prepare/agent.ts";
import { withAllowedAccess } from "../prepare/consent.ts";
import type { ModelChoice } from "../prepare/model.ts";
import { type AgentOptions, prepareAgent } from "../prepare/prepare.ts";
import type { ConversationRole } from "../session/conversation-role.ts";
import type { Library } from "../session/library.ts";
import { formatProblem } from "../util/errors.ts";
import { someOf } from "../util/text.ts";
import type { Run } from "./run.ts";

/** Who asks for a subagent, and what holds them. */
export interface Caller {
  ceilings: RoleCeiling[];
  /** For a role that names none. */
  model: Pick<ModelChoice, "model" | "thinking">;
  place: Pick<Surroundings, "cwd" | "root" | "worktree">;
  /** Absent for the main agent and the user. */
  run?: Run;
}

export async function prepareSubagent(library: Library, caller: Caller, options: AgentOptions): Promise<PreparedAgent> {
  const { inventory } = library;
  await inventory.toolsSettled();
  const { ceilings, model } = caller;
  const given = { catalog: library.current(), subagent: true, extensions: inventory.extensions(), ceilings };
  const context = library.context({ ...given, currentModel: model.model });
  const agent = withAllowedAccess(prepareAgent(options, context), context);
  return { ...agent, model: agent.model ?? model.model, thinking: agent.thinking ?? model.thinking };
}

/** What the parent is told of a preparation. */
export function notesOn({ role, cut, tools, warnings }: PreparedAgent): string[] {
  const limited = tools.filter(({ name, scopes }) => scopes && cut.includes(name));
  const lost = cut.filter((name) => !limited.some((tool) => tool.name === name));
  const cuts = [
    lost.length && `without ${someOf(lost)}`,
    limited.length && `with only ${someOf(limited.flatMap(writeAccess))}`,
  ].filter(Boolean);
  const above = cuts.length ? [`"${role}" ran ${cuts.join(", and ")}: more is above what the user chose.`] : [];
  return [...above, ...warnings.slice(0, 3).map(formatProblem)];
}

/** The model of the conversation of `pi`, as it is now, calls a subagent. */
export const callerIn = (
  pi: Pick<ExtensionAPI, "getThinkingLevel">,
  { model }: Pick<ExtensionContext, "model">,
  role: ConversationRole,
  place: Caller["place"],
  run?: Run,
): Caller => ({
  ceilings: role.ceilings(),
  model: { model: model && modelName(model), thinking: pi.getThinkingLevel() },
  place,
  run,
});
