// Reads a conversation's roles from their files again. What they have lost goes at once; what they have gained waits.
import type { PreparedAgent } from "../prepare/agent.ts";
import { holdToAgreed, withAllowedAccess } from "../prepare/consent.ts";
import { type Context, prepareAgent } from "../prepare/prepare.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { oneLine, someOf } from "../util/text.ts";
import type { RoleState } from "./state.ts";

export interface Refreshed {
  /** What may be entered now. */
  state: RoleState;
  /** What the files say, if that is more and the user must agree first. */
  wider?: { state: RoleState; question: string };
  notices: string[];
}

export function refresh(recorded: RoleState, readContext: () => Context): Refreshed {
  const context = attempt(readContext);
  const notices: string[] = [];
  const reread = (stored: PreparedAgent | undefined, isChosen: boolean) => {
    if (!stored) return { gains: [] };
    const result = attempt(() => {
      if (context instanceof RoleError) throw context;
      // Only the chosen role's `allowedRoles` count. A record that has no access written down gets today's.
      const complete = (agent: PreparedAgent) => (isChosen ? withAllowedAccess(agent, context) : agent);
      stored = complete(stored as PreparedAgent);
      const fresh = complete(prepareAgent({ role: stored.role }, context));
      return { fresh, ...holdToAgreed(fresh, stored, context) };
    });
    if (!(result instanceof RoleError)) return result;
    notices.push(`Keeping "${stored.role}" as this conversation recorded it: ${result.message}`);
    return { agent: stored, fresh: stored, gains: [] };
  };
  const chosen: Reread = reread(recorded.chosen, true);
  const switched: Reread = reread(recorded.switched?.to, false);
  const stateWith = (which: "agent" | "fresh"): RoleState => ({
    ...recorded,
    chosen: chosen[which],
    switched: recorded.switched && { ...recorded.switched, to: switched[which] },
  });

  const gains = [...new Set([...chosen.gains, ...switched.gains])];
  if (!gains.length) return { state: stateWith("agent"), notices };
  const role = (chosen.gains.length ? chosen : switched).agent?.role;
  const change = oneLine(`"${role}" now also grants ${someOf(gains, 50)}.`, 2000);
  return {
    state: stateWith("agent"),
    wider: { state: stateWith("fresh"), question: `${change} Allow that?` },
    notices: [...notices, `${change} The recorded tools hold until you agree, or choose the role again.`],
  };
}

interface Reread {
  agent?: PreparedAgent;
  fresh?: PreparedAgent;
  gains: string[];
}

/** Whether the files gave the same. What depends on the tools and skills of the moment does not count. */
export function isSameRole(a: RoleState, b: RoleState): boolean {
  const written = ({ chosen, switched }: RoleState) =>
    JSON.stringify(
      [chosen, switched?.to].map(
        (agent) =>
          agent &&
          Object.entries({ ...agent, tools: 0, skills: 0, cut: 0 })
            .filter(([, value]) => value !== undefined)
            .sort(),
      ),
    );
  return written(a) === written(b);
}
