// What to add after one prompt: lenses, reflexes and a hint at hidden skills.
import type { Catalog } from "../catalog/catalog.ts";
import { compose, joined } from "../prepare/compose.ts";
import { listedSkills, type PreparedAgent } from "../prepare/prepare.ts";
import { attempt, RoleError } from "../role/errors.ts";
import { once } from "../role/lazy.ts";
import type { Reflex } from "../role/schema.ts";
import { itemsOf } from "../role/selectors.ts";
import { type SearchableSkill, skillFinder } from "../search/skills.ts";
import { readRepository } from "./git.ts";
import { advice, type Firing, fire, type Mode, modeOf, offerFor } from "./lenses.ts";
import { type Line, triggered } from "./reflexes.ts";
import { type LensRole, lensesIn } from "./roster.ts";
import { Situation } from "./situation.ts";

const MOST = { lenses: 3, lines: 3, characters: 600, repeats: 2 };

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

/** Kept with the message in the conversation, so this is a stored format. */
export interface Shown {
  version: 1;
  lenses: string[];
  mode: Mode | null;
  lines: string[];
  skills: string[];
}

export interface Decision {
  shown: Shown;
  /** Empty when nothing is added. */
  text: string;
  /** Every lens that fitted, candidates and those in shadow too. */
  fired: Firing[];
}

export async function route(request: Request): Promise<Decision> {
  const { prompt, catalog, role, skills, earlier } = request;
  const { routing } = catalog.settings;
  const roster = routing === "off" ? [] : lensesIn(catalog);
  const active = roster.filter(({ lens }) => lens.status !== "candidate");
  const reflexes =
    routing === "on" ? [...(role?.reflexes ?? []), ...active.flatMap((lens) => reflexesOf(lens, catalog))] : [];
  const { cwd, root } = catalog.workspace;
  const situation = once(() => new Situation(prompt, root, readRepository(cwd), itemsOf(process.env.PI_ROLES_LABELS)));

  const fired: Firing[] = [];
  for (const lens of roster) fired.push(...[await fire(lens, situation())].filter((firing) => firing !== undefined));
  fired.sort((a, b) => b.score - a.score);
  const isFresh = (key: "lenses" | "lines", value: string) =>
    earlier.filter((shown) => shown[key].includes(value)).length < MOST.repeats;
  const said = new Set<string>();
  const advising = fired
    // The branch and the changed files fit every prompt alike, so they do not speak up for ever.
    .filter(
      ({ lens, entry, clauses }) =>
        routing === "on" && lens.status !== "candidate" && (clauses.size || isFresh("lenses", entry.name)),
    )
    .slice(0, MOST.lenses)
    .flatMap((firing) => {
      const text = attempt(() => advice(firing, catalog, skills, said));
      return text instanceof RoleError ? [] : { ...firing, text };
    });

  const hinted = hintedSkills(request);
  const hint = `Unlisted skills that may fit (load_skill): ${hinted.join(", ")}`;
  const offered: Line[] = [
    ...(reflexes.length ? await triggered(reflexes, situation()) : []),
    ...(hinted.length ? [{ text: hint }] : []),
  ];
  const lines: string[] = [];
  for (const { text, pinned } of offered) {
    const fits = lines.length < MOST.lines && [...lines, text].join("\n").length <= MOST.characters;
    if (fits && !lines.includes(text) && (pinned || isFresh("lines", text))) lines.push(text);
  }

  const [lenses, mode] = [advising.map(({ entry }) => entry.name), modeOf(advising)];
  const body = [...advising.map(({ text }) => text), offerFor(mode, lenses), ...lines].filter(Boolean).join("\n");
  return {
    shown: { version: 1, lenses, mode: mode ?? null, lines, skills: lines.includes(hint) ? hinted : [] },
    text: body && `[Added automatically] ${body}`,
    fired,
  };
}

const composedReflexes = new WeakMap<LensRole, Reflex[]>();

function reflexesOf(lens: LensRole, catalog: Catalog): Reflex[] {
  const reflexes =
    composedReflexes.get(lens) ?? attempt(() => joined(compose(lens.entry, catalog), (part) => part.reflexes) ?? []);
  composedReflexes.set(lens, reflexes instanceof RoleError ? [] : reflexes);
  return reflexes instanceof RoleError ? [] : reflexes;
}

function hintedSkills({ prompt, catalog, role, skills, canLoad }: Request): string[] {
  if (!role || !canLoad || !catalog.settings.hints) return [];
  const listed = new Set(listedSkills(role.skillSelectors, skills).map(([skill]) => skill));
  if (skills.every((skill) => listed.has(skill) || skill.disableModelInvocation)) return [];
  return skillFinder(skills)
    .hints(prompt, (skill) => listed.has(skill))
    .map(({ name }) => name);
}
