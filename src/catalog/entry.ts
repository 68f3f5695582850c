// A role as the catalog holds it: its file, its layer, and the overrides from settings laid on top.
import { FIELD_NAMES, FIELDS, type Field } from "../role/fields.ts";
import { parseHeader } from "../role/parse.ts";
import type { Header, Role } from "../role/role.ts";
import { cap, type ToolRule } from "../role/rules.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { once } from "../util/memo.ts";
import { isLessTrusted, type Project, type Trust } from "./project.ts";
import type { RoleFile } from "./scan.ts";

export type Source = "shipped" | "package" | "user" | "project";

export interface Entry extends RoleFile {
  source: Source;
  /** The file in a lower layer that this one hides. */
  replaces?: Entry;
  /** The fields that settings replace. */
  overridden?: (Field | "text")[];
  /** The projects that had a hand in it, by its file or by an override. */
  projects: Project[];
  /** That of the least trusted of them. */
  trust: Trust;
}

export const leastTrust = (projects: readonly Project[]): Trust =>
  projects.reduce<Trust>((least, { trust }) => (isLessTrusted(trust, least) ? trust : least), "trusted");

export const toEntry = (file: RoleFile, source: Source, project?: Project): Entry => ({
  ...file,
  source,
  projects: project ? [project] : [],
  trust: project?.trust ?? "trusted",
});

/** Parts whose names start with `_` can be composed, but are not offered. */
export const isOffered = ({ name }: { name: string }): boolean => !name.startsWith("_");

export function descriptionOf({ load }: Entry): string {
  const role = load();
  return role instanceof RoleError ? "" : (role.description ?? "");
}

export function definedInSettings(name: string, path: string, project?: Project): Entry {
  const role: Role = { name, path, restrictions: {}, places: {}, warnings: [] };
  return toEntry(
    { name, stem: name, path, mayBeLens: false, text: () => "", load: () => role },
    project ? "project" : "user",
    project,
  );
}

/** `entry` with one override from the settings file at `path`. */
export function override(entry: Entry, written: Record<string, unknown>, path: string, project?: Project): Entry {
  const { text, ...data } = written;
  const projects = [...entry.projects, ...(project ? [project] : [])];
  const changed = { ...entry, projects, trust: leastTrust(projects) };
  const header = attempt(() => {
    if (text != null && typeof text !== "string") {
      throw new RoleError("INVALID_ROLE", `\`roles.overrides.${entry.name}.text\` must be text.`, { path });
    }
    return asRestrictions(parseHeader(entry.name, data, () => ({ path })));
  });
  if (header instanceof RoleError) return { ...changed, load: () => header };

  const replaced = FIELD_NAMES.filter((field) => header[field] !== undefined);
  const load = (): Role | RoleError => {
    const role = entry.load();
    if (role instanceof RoleError) return role;
    const restrictionsOf = (field: Field) => [
      ...((!replaced.includes(field) && role.restrictions[field]) || []),
      ...(header.restrictions[field] ?? []),
    ];
    return {
      ...role,
      ...header,
      text: typeof text === "string" ? text : role.text,
      restrictions: Object.fromEntries(FIELD_NAMES.map((field) => [field, restrictionsOf(field)])),
      places: { ...role.places, ...header.places },
      warnings: [...role.warnings, ...header.warnings],
    };
  };
  const overridden = [...(entry.overridden ?? []), ...replaced, ...(text == null ? [] : ["text" as const])];
  return { ...changed, overridden: [...new Set(overridden)], load: once(load) };
}

/** Moves each list that only takes away from its field to the restrictions, so that it replaces nothing. */
function asRestrictions(header: Header): Header {
  for (const field of FIELD_NAMES.filter((name) => FIELDS[name].override !== "replace")) {
    const list = header[field] as ToolRule[] | undefined;
    if (!list || list.some(({ allow }) => allow)) continue;
    // `?bash` must not offer a shell to a role that had none.
    const origin = { ...header.places[field], from: list[0]?.from ?? "" };
    const rules = list.some(({ ask }) => ask) ? [cap(list, origin)] : list;
    header.restrictions[field] = [...rules, ...(header.restrictions[field] ?? [])];
    delete header[field];
  }
  return header;
}
