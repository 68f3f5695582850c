// Which roles are lenses. This runs for the first prompt of every conversation, so it parses as few files as it can.
import type { Catalog, Entry } from "../catalog/catalog.ts";
import { headerText } from "../role/header.ts";
import type { Lens, Role } from "../role/schema.ts";
import { RoleError } from "../util/errors.ts";

export interface LensRole {
  entry: Entry;
  role: Role;
  lens: Lens;
}

export const MESSAGE = "pi-roles:route";

/** What a prompt was given. It is kept with the message in the conversation, so this is a stored format. */
export interface Shown {
  version: 1;
  lenses: string[];
  mode: NonNullable<Lens["mode"]> | null;
  lines: string[];
  skills: string[];
}

const rosters = new WeakMap<Catalog, LensRole[]>();

export function lensesIn(catalog: Catalog): LensRole[] {
  if (catalog.settings.routing === "off") return [];
  const roster =
    rosters.get(catalog) ??
    catalog.entries().flatMap((entry) => {
      const role =
        (entry.overridden || entry.folder || /lens|signals|quality/i.test(headerText(entry.text))) && entry.load();
      return role && !(role instanceof RoleError) && role.lens ? { entry, role, lens: role.lens } : [];
    });
  rosters.set(catalog, roster);
  return roster;
}

/** A lens without signals only lends its checklist and reflexes to others. */
export const canFire = ({ lens }: LensRole): boolean =>
  [lens.keywords, lens.paths, lens.branches, lens.labels].some((list) => list.length);
