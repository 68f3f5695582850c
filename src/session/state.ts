// Which role a conversation is in.
import type { ToolRules } from "../policy/policy.ts";
import type { PreparedAgent } from "../prepare/agent.ts";
import type { ToolRule } from "../role/rules.ts";
import { selectorsFor, startsOpen } from "../role/selectors.ts";

export interface RoleState {
  /** The role that the user chose. It is the ceiling. */
  chosen?: PreparedAgent;
  /** Present once the model has switched away from it. */
  switched?: {
    /** Absent if it switched to no role. */
    to?: PreparedAgent;
    /** Whether the user let it go above the ceiling. */
    consented?: boolean;
  };
  /** What the user has allowed since they chose. */
  allowed?: AllowedRule[];
  /** The role that they had chosen before, or `off`. */
  previous?: string;
}

export interface AllowedRule {
  /** It holds for every agent in this role: the main one, and subagents. */
  role: string;
  rule: ToolRule;
}

export const activeRole = ({ chosen, switched }: RoleState): PreparedAgent | undefined =>
  switched ? switched.to : chosen;

export const rulesFor = (allowed: readonly AllowedRule[] | undefined, role: string | undefined): ToolRule[] =>
  (allowed ?? []).filter((each) => each.role === (role ?? "off")).map(({ rule }) => rule);

/** Each list with the user's rules at its end, where they win. */
export function withRules(lists: readonly ToolRules[], rules: readonly ToolRule[]): ToolRules[] {
  // A list with a grant in it starts from nothing, so one that started from everything has to say so.
  const start = (list: ToolRules) => (startsOpen(list) ? selectorsFor(true, ["*"], list[0]?.from ?? "") : []);
  return rules.length ? lists.map((list) => [...start(list), ...list, ...rules]) : [...lists];
}
