// The lenses and reflexes that fit one prompt.
import type { Catalog } from "../catalog/catalog.ts";
import { compose, joined } from "../prepare/compose.ts";
import type { SkillFacts } from "../prepare/prepare.ts";
import type { Reflex } from "../role/schema.ts";
import { itemsOf } from "../role/selectors.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { readRepository } from "./git.ts";
import { advice, type Firing, fire, type Mode, modeOf, offerFor } from "./lenses.ts";
import { type Line, triggered } from "./reflexes.ts";
import { type LensRole, lensesIn } from "./roster.ts";
import { Situation } from "./situation.ts";

const MOST_LENSES = 3;

export interface Advice {
  /** Every lens that fitted, candidates and those in shadow too. */
  fired: Firing[];
  /** The lenses that are shown, and what they say. */
  lenses: string[];
  blocks: string[];
  mode?: Mode;
  facts: Line[];
}

interface Question {
  prompt: string;
  catalog: Catalog;
  skills: readonly SkillFacts[];
  /** The active role's. */
  reflexes: readonly Reflex[];
  isFresh(lens: string): boolean;
}

export async function advise({ prompt, catalog, skills, reflexes, isFresh }: Question): Promise<Advice> {
  const { cwd, root } = catalog.workspace;
  const situation = new Situation(prompt, root, readRepository(cwd), itemsOf(process.env.PI_ROLES_LABELS));
  const roster = lensesIn(catalog);
  const firings = await Promise.all(roster.map((lens) => fire(lens, situation)));
  const fired = firings.filter((firing) => firing !== undefined).sort((a, b) => b.score - a.score);
  if (catalog.settings.routing === "shadow") return { fired, lenses: [], blocks: [], facts: [] };

  const isActive = ({ lens }: LensRole) => lens.status !== "candidate";
  const said = new Set<string>();
  const shown = fired
    // The branch and the changed files fit every prompt alike, so they do not speak up for ever.
    .filter((firing) => isActive(firing) && (firing.clauses.size || isFresh(firing.entry.name)))
    .slice(0, MOST_LENSES)
    .flatMap((firing) => {
      const text = attempt(() => advice(firing, catalog, skills, said));
      return text instanceof RoleError ? [] : { ...firing, text };
    });
  const [lenses, mode] = [shown.map(({ entry }) => entry.name), modeOf(shown)];
  const facts = await triggered(
    [...reflexes, ...roster.filter(isActive).flatMap((lens) => reflexesOf(lens, catalog))],
    situation,
  );
  return { fired, lenses, mode, facts, blocks: [...shown.map(({ text }) => text), offerFor(mode, lenses) ?? ""] };
}

const composedReflexes = new WeakMap<LensRole, Reflex[]>();

function reflexesOf(lens: LensRole, catalog: Catalog): Reflex[] {
  const read =
    composedReflexes.get(lens) ?? attempt(() => joined(compose(lens.entry, catalog), (part) => part.reflexes) ?? []);
  const reflexes = read instanceof RoleError ? [] : read;
  composedReflexes.set(lens, reflexes);
  return reflexes;
}
