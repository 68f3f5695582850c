// The roles that exist here: layers of folders, with the overrides from settings laid on top.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { fileURLToPath } from "node:url";
import { parseFields } from "../role/parse.ts";
import type { Role, RoleFields } from "../role/schema.ts";
import {
  attempt,
  canSuggest,
  didYouMean,
  MAX,
  nearest,
  type Place,
  type Problem,
  RoleError,
  typoOf,
  warning,
} from "../util/errors.ts";
import { once } from "../util/memo.ts";
import { HOW_TO_TRUST, type Workspace } from "./project.ts";
import { type RoleFile, scanFolder, tooManyRoles } from "./scan.ts";
import { loadSettings, type Settings } from "./settings.ts";

export type Source = "shipped" | "package" | "user" | "project";

export interface Entry extends RoleFile {
  source: Source;
  /** The file in a lower layer that this one hides. */
  replaces?: Entry;
  /** The fields that settings replace. */
  overridden?: (keyof RoleFields)[];
  /** Whether the project had a hand in it: its file, or an override. */
  fromProject: boolean;
}

export interface Catalog {
  workspace: Workspace;
  settings: Settings;
  /** Every role that no other replaces, by name. */
  entries(): Entry[];
  find(name: string): Entry | undefined;
  problems: Problem[];
  /** The catalog as it would be without the project's files. */
  withoutProject(): Catalog;
}

const SHIPPED_FOLDER = fileURLToPath(new URL("../../agents", import.meta.url));

export const roleFolder = ({ agentDir, root }: Workspace, source: "user" | "project"): string =>
  source === "user" ? join(agentDir, "agents") : join(root, ".pi", "agents");

/** Parts whose names start with `_` can be composed, but are not offered. */
export const isOffered = ({ name }: { name: string }): boolean => !name.startsWith("_");

export function descriptionOf({ load }: Entry): string {
  const role = load();
  return role instanceof RoleError ? "" : (role.description ?? "");
}

/** `drafts` are files that are not installed, read as if they were the top layer. */
export function loadCatalog(workspace: Workspace, drafts: RoleFile[] = []): Catalog {
  const settings = loadSettings(workspace);
  const jail = workspace.trust === "trusted" ? undefined : workspace.root;
  const layer = (source: Source, files: RoleFile[]): Entry[] =>
    files.map((file) => Object.assign(file, { source, fromProject: source === "project" }));
  const layers = [
    // A user's copy of a shipped role needs the shipped parts, so those stay.
    layer(
      "shipped",
      scanFolder(SHIPPED_FOLDER).filter((file) => settings.shipped || !isOffered(file)),
    ),
    ...workspace.contributed.map((folder) => layer("package", scanFolder(folder))),
    ...settings.paths.map(({ value, project }) =>
      layer(project ? "project" : "user", scanFolder(value, project ? jail : undefined)),
    ),
    layer("user", scanFolder(roleFolder(workspace, "user"))),
    layer("project", workspace.trust === "untrusted" ? [] : scanFolder(roleFolder(workspace, "project"), jail)),
    layer("user", drafts),
  ];
  const installed = layers.slice(1).reduce((count, entries) => count + entries.length, 0);
  if (installed > MAX.roles) throw tooManyRoles(roleFolder(workspace, "user"));
  return assemble(workspace, settings, layers);
}

function assemble(workspace: Workspace, settings: Settings, layers: Entry[][]): Catalog {
  const problems = settings.paths
    .filter(({ value }) => !existsSync(value))
    .map(({ value, path }) => warning("NO_MATCH", `the folder ${value} in \`roles.paths\` does not exist.`, { path }));
  const byKey = new Map<string, Entry>();
  for (const layer of layers) {
    const names = new Map<string, Entry>();
    const stems = new Map<string, Entry>();
    for (const file of layer) {
      const [name, stem] = [keyOf(file.name), keyOf(file.stem)];
      const twin = names.get(name);
      if (twin) {
        problems.push(
          warning("DUPLICATE_ROLE", `"${file.name}" is also defined in ${twin.path}, which wins. Rename one.`, {
            path: file.path,
            line: 1,
          }),
        );
        continue;
      }
      const lower = byKey.get(name) ?? byKey.get(stem);
      const entry = { ...file, replaces: lower?.path === file.path ? lower.replaces : lower };
      names.set(name, entry);
      if (!stems.has(stem)) stems.set(stem, entry);
    }
    for (const keys of [stems, names]) for (const [key, entry] of keys) byKey.set(key, entry);
  }
  // The file name of a replaced role leads to its replacement.
  const find = (name: string): Entry | undefined => {
    const entry = byKey.get(keyOf(name));
    return entry && byKey.get(keyOf(entry.name));
  };

  const overrides = [...settings.overrides.values()].flat().sort((a, b) => Number(a.project) - Number(b.project));
  for (const { value, path, project } of overrides) {
    const { name, fields } = value;
    const meant =
      find(name) || fields.text || fields.roles
        ? undefined
        : typoOf(
            name,
            [...byKey.keys()].filter((key) => isOffered({ name: key })),
          );
    const entry = find(meant ?? name) ?? definedInSettings(name, path, project);
    const slip = () =>
      new RoleError(
        "INVALID_ROLE",
        `\`roles.overrides.${name}\` names no role. Did you mean "${meant}"? A new role needs \`text\` or \`roles\`.`,
        { path },
      );
    byKey.set(keyOf(entry.name), meant ? { ...entry, load: once(slip) } : override(entry, fields, path, project));
  }

  return {
    workspace,
    settings,
    problems,
    find,
    entries: once(() =>
      [...byKey.keys()].sort().flatMap((key) => {
        const entry = byKey.get(key);
        return entry && key === keyOf(entry.name) ? entry : [];
      }),
    ),
    withoutProject: once(() => {
      const alone: Workspace = { ...workspace, trust: "untrusted", projectSettings: [] };
      return assemble(
        alone,
        loadSettings(alone),
        layers.map((layer) => layer.filter((entry) => !entry.fromProject)),
      );
    }),
  };
}

// macOS hands out file names with their accents decomposed.
const keyOf = (name: string): string => name.trim().normalize().toLowerCase();

function definedInSettings(name: string, path: string, project: boolean): Entry {
  const role: Role = { name, path, places: {}, warnings: [] };
  return {
    name,
    stem: name,
    path,
    text: "",
    source: project ? "project" : "user",
    fromProject: project,
    load: () => role,
  };
}

function override(entry: Entry, { text, ...data }: Record<string, unknown>, path: string, project: boolean): Entry {
  const parsed = attempt(() => {
    if (text != null && typeof text !== "string") {
      throw new RoleError("INVALID_ROLE", `\`roles.overrides.${entry.name}.text\` must be text.`, { path });
    }
    return { ...parseFields(entry.name, data, () => ({ path })), ...(text == null ? {} : { text }) };
  });
  const changed = { ...entry, fromProject: entry.fromProject || project };
  if (parsed instanceof RoleError) return { ...changed, load: () => parsed };

  const { places, warnings, ...fields } = parsed;
  // `disallowedTools` alone takes from the role's tools. In their place it would mean "all but these".
  const onlyDenies = fields.tools && !("tools" in data) && fields.tools.every((selector) => !selector.allow);
  const replaced = (Object.keys(fields) as (keyof RoleFields)[]).filter((field) => !(onlyDenies && field === "tools"));
  return {
    ...changed,
    overridden: [...new Set([...(entry.overridden ?? []), ...replaced])],
    load: once(() => {
      const role = entry.load();
      if (role instanceof RoleError) return role;
      const tools = onlyDenies ? [...(role.tools ?? []), ...(fields.tools ?? [])] : (fields.tools ?? role.tools);
      return {
        ...role,
        ...fields,
        tools,
        places: { ...role.places, ...places },
        warnings: [...role.warnings, ...warnings],
      };
    }),
  };
}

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
  const near = nearest(name, names);
  const hint =
    didYouMean(near.length ? near : names.filter((other) => name && keyOf(other).includes(keyOf(name))).slice(0, 3)) ||
    " The `list` command shows the roles.";
  const hidden = catalog.workspace.trust === "untrusted" && existsSync(roleFolder(catalog.workspace, "project"));
  const trust = hidden ? ` This project's roles are left out. ${HOW_TO_TRUST}` : "";
  return new RoleError("UNKNOWN_ROLE", `unknown role "${name}"${place ? " in `roles`" : ""}.${hint}${trust}`, place);
}
