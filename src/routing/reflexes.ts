// Reflexes: one-line facts that are added when their conditions hold.
import type { Reflex } from "../role/schema.ts";
import { oneLine } from "../util/text.ts";
import type { Situation } from "./situation.ts";

export interface Line {
  text: string;
  pinned?: boolean;
}

/** The reflexes whose every condition holds: those of state and prompt first, then of state, then of prompt. */
export async function triggered(reflexes: readonly Reflex[], situation: Situation): Promise<Line[]> {
  const ranked: (Line & { rank: number })[] = [];
  for (const { when, say, pinned } of reflexes) {
    // Words are checked first, which spares git for most prompts.
    if (when.keywords.length && !when.keywords.some((keyword) => situation.find(keyword) !== undefined)) continue;
    const fit = await situation.fit(when);
    if ((when.paths.length && !fit.paths) || (when.branches.length && !fit.branches)) continue;
    if (when.git && !(await situation.repository.is(when.git))) continue;
    ranked.push({
      text: oneLine(say, 600),
      pinned,
      rank: (when.git || fit.byState ? 2 : 0) + (fit.clauses.size ? 1 : 0),
    });
  }
  return ranked.sort((a, b) => b.rank - a.rank);
}
