// Reflexes: one-line facts that are added when their conditions hold.
import type { Reflex } from "../role/schema.ts";
import { oneLine } from "../util/text.ts";
import type { Origin, Situation } from "./situation.ts";

export interface Line {
  text: string;
  pinned?: boolean;
}

/** The reflexes of one role or part. */
export interface Reflexes extends Origin {
  reflexes: readonly Reflex[];
}

/**
 * The reflexes whose every condition holds: those of state and prompt first, then of state, then of prompt. Those of a
 * project that is not trusted come after all others, so that they cannot crowd them out.
 */
export async function triggered(groups: readonly Reflexes[], situation: Situation): Promise<Line[]> {
  const ranked: (Line & { rank: number })[] = [];
  for (const group of groups) {
    for (const { when, say, pinned } of group.reflexes) {
      // Words are checked first, which spares git for most prompts.
      const keywords = situation.keywords(when.keywords, group);
      if (when.keywords.length && !keywords.length) continue;
      const signals = [...keywords, ...(await situation.patterns(when, group))];
      const lacks = (kind: "paths" | "branches") =>
        when[kind].length && !signals.some((signal) => signal.kind === kind);
      if (lacks("paths") || lacks("branches")) continue;
      if (when.git && !(await situation.repository.is(when.git))) continue;
      const byState = when.git || signals.some(({ clause }) => clause === undefined);
      const byPrompt = signals.some(({ clause }) => clause !== undefined);
      const rank = (group.untrusted ? 0 : 4) + (byState ? 2 : 0) + (byPrompt ? 1 : 0);
      ranked.push({ text: oneLine(say, 600), pinned, rank });
    }
  }
  return ranked.sort((a, b) => b.rank - a.rank);
}
