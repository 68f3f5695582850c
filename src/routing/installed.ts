// Which lenses are in force. This runs for a conversation's first prompt, so it parses as few files as it can.
import type { Catalog } from "../catalog/catalog.ts";
import type { Entry } from "../catalog/entry.ts";
import { HOW_TO_TRUST } from "../catalog/project.ts";
import { compose, type Part } from "../prepare/compose.ts";
import type { Lens } from "../role/schema.ts";
import { attempt, type Problem, RoleError, warning } from "../util/errors.ts";
import { someOf } from "../util/text.ts";
import type { Origin } from "./situation.ts";

const MOST_UNTRUSTED_LENSES = 100;

export interface InstalledLens extends Origin {
  entry: Entry;
  lens: Lens;
  /** The lens and the roles that it is made of. A lens that cannot be composed has none, and is never shown. */
  parts: Part[];
}

export interface Installed {
  mode: Catalog["settings"]["routing"];
  lenses: InstalledLens[];
  /** What a project that is not trusted adds, or tried to change. */
  notice?: Problem;
}

const isUntrusted = ({ trust }: Entry): boolean => trust !== "trusted";

/** A lens without signals only lends its checklist and reflexes to others. */
export const canFire = ({ lens }: { lens: Lens }): boolean =>
  [lens.keywords, lens.paths, lens.branches, lens.labels].some((list) => list.length);

/** A project that is not trusted may add lenses. The user's lenses and setting stay as they are without it. */
export function installedLenses(catalog: Catalog): Installed {
  const hasSay = catalog.workspace.projects.some(({ trust }) => trust === "limited");
  const own = hasSay ? catalog.trustedOnly() : catalog;
  const mode = own.settings.routing;
  if (mode === "off") return { mode, lenses: [] };

  const install = ({ entry, lens }: Found): InstalledLens => {
    const alone = isUntrusted(entry) ? [] : partsOf(entry, own);
    const parts = alone.length ? alone : partsOf(catalog.find(entry.name) ?? entry, catalog);
    const untrusted = isUntrusted(entry) || parts.some((part) => isUntrusted(part.entry));
    return { entry, lens, parts, untrusted, folder: entry.source === "project" ? entry.projects[0]?.root : undefined };
  };
  const users = lensesAmong(own.entries()).map(install);
  if (!hasSay) return { mode, lenses: users };

  const names = new Set(users.map(({ entry }) => entry.name));
  const added = lensesAmong(catalog.entries().filter((entry) => isUntrusted(entry)))
    .filter(({ entry }) => !names.has(own.find(entry.name)?.name ?? ""))
    .slice(0, MOST_UNTRUSTED_LENSES);
  const lenses = [...users, ...added.map(install)];
  return { mode, lenses, notice: noticeOf(lenses, catalog, catalog.settings.routing !== mode) };
}

type Found = Pick<InstalledLens, "entry" | "lens">;

function lensesAmong(entries: readonly Entry[]): Found[] {
  return entries.flatMap((entry) => {
    const role = entry.overridden || entry.mayBeLens ? entry.load() : undefined;
    return role && !(role instanceof RoleError) && role.lens ? { entry, lens: role.lens } : [];
  });
}

function partsOf(entry: Entry, catalog: Catalog): Part[] {
  const parts = attempt(() => compose(entry, catalog));
  return parts instanceof RoleError ? [] : parts;
}

function noticeOf(lenses: readonly InstalledLens[], catalog: Catalog, changesMode: boolean): Problem | undefined {
  const isReplaced = ({ entry }: Part) => {
    const winner = catalog.find(entry.name);
    return winner !== undefined && isUntrusted(winner);
  };
  const added = lenses.filter(({ untrusted }) => untrusted);
  const kept = lenses.filter(({ untrusted, parts }) => !untrusted && parts.some(isReplaced));
  const namesOf = (some: readonly InstalledLens[]) =>
    someOf(
      some.map(({ entry }) => entry.name),
      8,
    );
  const effects = [
    added.length > 0 && `Its lenses can add text to your prompts, after yours: ${namesOf(added)}.`,
    kept.length > 0 && `Its changes to your lenses are ignored: ${namesOf(kept)}.`,
    changesMode && "Its `roles.routing` is ignored.",
  ].filter(Boolean);
  if (!effects.length) return undefined;
  const message = `You have not been asked about this project's roles. ${effects.join(" ")} ${HOW_TO_TRUST}`;
  return warning("UNTRUSTED_PROJECT", message, { path: added[0]?.entry.path });
}
