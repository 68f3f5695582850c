// What `decide` answers.
import type { ToolRule } from "../role/rules.ts";
import type { Ruling } from "./policy.ts";

export interface Decision extends Ruling {
  /** Why the call may not run as it is, for the model. It means nothing beside `allow`. */
  reason?: string;
  /** Whether it is asked about for `reason` rather than because a rule fits it. */
  isInDoubt?: boolean;
  /** The narrowest rules that would let the call run. */
  lifts?: ToolRule[];
  /** How a shell line is held in, also after the user's yes: by the sandbox, or by being known only to read. */
  confinement?: "sandbox" | "reading commands";
  /** A command of a line in the sandbox that would run outside it on a line of its own. */
  runsAlone?: string;
  /** Whether a search may come upon paths that must be left out of its result. */
  filters?: boolean;
}

/** A rule of the user's for one tool, or for one command or path in which no character is special. */
export const exactRule = (tool: string, scope?: string): ToolRule => ({
  text: tool,
  allow: true,
  patterns: [tool.toLowerCase()],
  from: "you",
  ...(scope === undefined ? {} : { scope, ...(scope.endsWith("**") && tool !== "bash" ? {} : { literal: true }) }),
});
