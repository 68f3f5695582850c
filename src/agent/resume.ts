// Takes up the role that a conversation recorded.
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { tell } from "../host/host.ts";
import { type PreparedAgent, prepareAgent } from "../prepare/prepare.ts";
import { holdToStored, isPreparation } from "../prepare/stored.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { oneLine, someOf } from "../util/text.ts";
import type { Standing } from "./conversation.ts";
import type { MainAgent } from "./main.ts";
import { unreadableRecord } from "./records.ts";

/** A standing that the user must agree to first. */
export interface Wider {
  standing: Standing;
  question: string;
}

/** Reads the recorded roles' files again. What they have lost goes at once; what they have gained waits. */
export async function resume(main: MainAgent, ctx: ExtensionContext, recorded: Standing): Promise<Wider | undefined> {
  if (![recorded.chosen, recorded.active].every((agent) => !agent || isPreparation(agent))) throw unreadableRecord();
  const { conversation } = main;
  const context = attempt(() => conversation.context(ctx, { skills: conversation.host.skillNames() }));
  const refresh = (
    stored: PreparedAgent | undefined,
  ): { agent?: PreparedAgent; fresh?: PreparedAgent; gains: string[] } => {
    if (!stored) return { gains: [] };
    const result = attempt(() => {
      if (context instanceof RoleError) throw context;
      const fresh = prepareAgent({ role: stored.role }, context);
      return { fresh, ...holdToStored(fresh, stored, context) };
    });
    if (!(result instanceof RoleError)) return result;
    tell(ctx, `Keeping "${stored.role}" as this conversation recorded it: ${result.message}`, "warning");
    return { agent: stored, fresh: stored, gains: [] };
  };
  const chosen = refresh(recorded.chosen);
  const active = recorded.active === recorded.chosen ? chosen : refresh(recorded.active);
  const { consented } = recorded;
  await main.commit(ctx, { chosen: chosen.agent, active: active.agent, consented });

  const gains = [...new Set([...chosen.gains, ...active.gains])];
  if (!gains.length) return undefined;
  const role = (chosen.gains.length ? chosen : active).agent?.role;
  const change = oneLine(`"${role}" now also grants ${someOf(gains, 50)}.`, 2000);
  tell(ctx, `${change} The recorded tools hold until you agree, or choose the role again.`, "warning");
  return { standing: { chosen: chosen.fresh, active: active.fresh, consented }, question: `${change} Allow that?` };
}
