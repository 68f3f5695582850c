// Finds a role by name, or says what the name may have meant.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { canSuggest, didYouMean, nearest, type Place, RoleError } from "../util/errors.ts";
import { type Catalog, keyOf } from "./catalog.ts";
import { type Entry, isOffered } from "./entry.ts";
import { HOW_TO_TRUST, type Workspace } from "./project.ts";

export const WHERE_ROLES_ARE = "The `list` command shows the roles.";

export const isOff = (name: string): boolean => keyOf(name) === "off";

/** The role folders that are not read, because their project is not trusted. */
export const ignoredFolders = ({ projects }: Workspace): string[] =>
  projects
    .filter(({ trust }) => trust === "untrusted")
    .map(({ root }) => join(root, ".pi", "agents"))
    .filter((folder) => existsSync(folder));

/** `place` is where a `roles` list names it. */
export function entryNamed(name: string, catalog: Catalog, place?: Place): Entry {
  const entry = catalog.find(name);
  if (!entry) throw unknownRole(name, catalog, place);
  return entry;
}

export function unknownRole(name: string, catalog: Catalog, place?: Place): RoleError {
  const names = (canSuggest(catalog) ? catalog.entries() : [])
    .filter((entry) => place || isOffered(entry))
    .map((entry) => entry.name);
  const begun = names.filter((other) => name.length > 2 && keyOf(other).startsWith(keyOf(name)));
  const near = [...new Set([...begun, ...nearest(name, names)])].slice(0, 3);
  const hint =
    didYouMean(near.length ? near : names.filter((other) => name && keyOf(other).includes(keyOf(name))).slice(0, 3)) ||
    ` ${WHERE_ROLES_ARE}`;
  const trust = ignoredFolders(catalog.workspace).length ? ` This project's roles are left out. ${HOW_TO_TRUST}` : "";
  return new RoleError("UNKNOWN_ROLE", `unknown role "${name}"${place ? " in `roles`" : ""}.${hint}${trust}`, place);
}
