// Scores lenses against a situation, and words what one adds to a prompt.
import { joined } from "../prepare/compose.ts";
import { listedSkills, type SkillFacts } from "../prepare/prepare.ts";
import type { Lens } from "../role/schema.ts";
import { oneLine, someOf } from "../util/text.ts";
import type { InstalledLens } from "./installed.ts";
import type { Signal, Situation } from "./situation.ts";

export type Mode = NonNullable<Lens["mode"]>;

export interface Firing extends InstalledLens {
  score: number;
  signals: Signal[];
  /** The clauses of the prompt in which a signal came. */
  clauses: Set<number>;
}

const MOST_CHECKS = 20;

/** The lens with its score, if that reaches its threshold. */
export async function fire(candidate: InstalledLens, situation: Situation): Promise<Firing | undefined> {
  const { lens } = candidate;
  if (situation.keywords(lens.unless, candidate).length) return undefined;
  const keywords = situation.keywords(lens.keywords, candidate);
  const labels = situation.labels(lens.labels, candidate);
  const signals = [...keywords, ...(await situation.patterns(lens, candidate)), ...labels];
  const score = signals.reduce((sum, { kind }) => sum + (lens.weights?.[kind] ?? 1), 0);
  if (score < (lens.threshold ?? 1)) return undefined;
  return { ...candidate, score, signals, clauses: new Set(signals.flatMap(({ clause }) => clause ?? [])) };
}

/** The strongest mode that a lens asks for. Lenses that fit different clauses make it several jobs. */
export function modeOf(firings: readonly Firing[]): Mode | undefined {
  const apart = (a: Firing, b: Firing) =>
    a.clauses.size > 0 && b.clauses.size > 0 && ![...a.clauses].some((clause) => b.clauses.has(clause));
  if (firings.some((a) => firings.some((b) => apart(a, b)))) return "decompose";
  return (["decompose", "rewrite", "augment"] as const).find((mode) =>
    firings.some(({ lens }) => (lens.mode ?? "augment") === mode),
  );
}

export function offerFor(mode: Mode | undefined, names: readonly string[]): string | undefined {
  if (mode === "rewrite")
    return "If these points would change the request, offer the user a sharper wording of it first.";
  return mode === "decompose"
    ? `If this is several jobs, offer the user a plan that delegates them (roles: ${names.join(", ")}).`
    : undefined;
}

/** The lens's and its parts' checklists, and the names of their files and skills. `said` spares repeats. */
export function advice({ entry, parts }: Firing, skills: readonly SkillFacts[], said: Set<string>): string {
  const checks = [...new Set(joined(parts, (part) => part.lens?.checklist))]
    .filter((check) => !said.has(check))
    .slice(-MOST_CHECKS);
  for (const check of checks) said.add(check);
  const files = joined(parts, (part) => (part.entry.trust === "trusted" ? part.files : undefined)) ?? [];
  const selectors = joined(parts, (part) => part.skills);
  const named = selectors ? listedSkills(selectors, skills).map(({ name }) => name) : [];
  return [
    `Lens ${entry.name}:`,
    ...checks.map((check) => `- ${oneLine(check, 300)}`),
    ...(files.length ? [oneLine(`Files: ${someOf([...new Set(files)], 8)}`, 600)] : []),
    ...(named.length ? [`Skills: ${someOf(named, 8)}`] : []),
  ].join("\n");
}
