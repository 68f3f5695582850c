// What to add after one prompt: lenses, reflexes and a hint at hidden skills, within the caps.

import type { Catalog } from "../catalog/catalog.ts";
import { listedSkills, type PreparedAgent } from "../prepare/prepare.ts";
import { hintsFor } from "../search/hints.ts";
import type { SearchableSkill } from "../search/prose.ts";
import type { Advice } from "./advise.ts";
import { advise } from "./advise.ts";
import type { Firing } from "./lenses.ts";
import type { Line } from "./reflexes.ts";
import { lensesIn, type Shown } from "./roster.ts";

const MOST = { lines: 3, characters: 600, repeats: 2 };
const NO_ADVICE: Advice = { fired: [], lenses: [], blocks: [], facts: [] };

export interface Request {
  prompt: string;
  catalog: Catalog;
  role?: PreparedAgent;
  skills: readonly SearchableSkill[];
  /** Whether the model has `load_skill`. */
  canLoad: boolean;
  /** What earlier prompts of this conversation were given. */
  earlier: readonly Shown[];
}

export interface Decision {
  shown: Shown;
  /** Empty when nothing is added. */
  text: string;
  fired: Firing[];
}

export async function route(request: Request): Promise<Decision> {
  const { prompt, catalog, role, skills, earlier } = request;
  const isFresh = (key: "lenses" | "lines", value: string) =>
    earlier.filter((shown) => shown[key].includes(value)).length < MOST.repeats;
  const reflexes = role?.reflexes ?? [];
  const hasRules = catalog.settings.routing !== "off" && lensesIn(catalog).length + reflexes.length > 0;
  const question = { prompt, catalog, skills, reflexes, isFresh: (lens: string) => isFresh("lenses", lens) };
  const { fired, lenses, blocks, mode, facts } = hasRules ? await advise(question) : NO_ADVICE;

  const hinted = hintedSkills(request);
  const hint: Line = { text: `Unlisted skills that may fit (load_skill): ${hinted.join(", ")}` };
  const lines: string[] = [];
  for (const { text, pinned } of hinted.length ? [...facts, hint] : facts) {
    const fits = lines.length < MOST.lines && [...lines, text].join("\n").length <= MOST.characters;
    if (fits && !lines.includes(text) && (pinned || isFresh("lines", text))) lines.push(text);
  }
  const body = [...blocks, ...lines].filter(Boolean).join("\n");
  return {
    shown: { version: 1, lenses, mode: mode ?? null, lines, skills: lines.includes(hint.text) ? hinted : [] },
    text: body && `[Added automatically] ${body}`,
    fired,
  };
}

function hintedSkills({ prompt, catalog, role, skills, canLoad }: Request): string[] {
  if (!role || !canLoad || !catalog.settings.hints) return [];
  const listed = new Set(listedSkills(role.skillSelectors, skills));
  if (skills.every((skill) => listed.has(skill) || skill.disableModelInvocation)) return [];
  return hintsFor(skills, prompt, (skill) => listed.has(skill)).map(({ name }) => name);
}
