// The roles that exist here: layers of folders, each replacing the one below, and then the overrides from settings.
import { existsSync, statSync } from "node:fs";
import { join } from "node:path";
import { MAX, type Problem, RoleError, typoOf, warning } from "../util/errors.ts";
import { once } from "../util/memo.ts";
import { PACKAGE_ROOT } from "../util/package.ts";
import { changedSince } from "../util/paths.ts";
import { definedInSettings, type Entry, isOffered, override, type Source, toEntry } from "./entry.ts";
import { Notes } from "./notes.ts";
import { type Project, readableProjects, type Workspace } from "./project.ts";
import type { RoleCache } from "./role-cache.ts";
import { type RoleFile, scanFolder, tooManyRoles } from "./scan.ts";
import { loadSettings, type Settings, settingsPath } from "./settings.ts";

export interface Catalog {
  workspace: Workspace;
  settings: Settings;
  notes: Notes;
  /** Every role that no other replaces, by name. */
  entries(): Entry[];
  find(name: string): Entry | undefined;
  problems: Problem[];
  /** Every folder that roles are read from, and every link in them. */
  folders: string[];
  /** The catalog as it would be without the files of projects that are not trusted. */
  trustedOnly(): Catalog;
  /** Whether a file has changed since it was read. This costs a fraction of reading them again. */
  isStale(): boolean;
}

type Layers = Pick<Catalog, "folders" | "isStale"> & { layers: Entry[][] };

export const roleFolder = ({ agentDir, root }: Workspace, source: "user" | "project"): string =>
  source === "user" ? join(agentDir, "agents") : join(root, ".pi", "agents");

interface Options {
  /** Files that are not installed, read as if they were the top layer. */
  drafts?: RoleFile[];
  cache?: RoleCache;
}

export function loadCatalog(workspace: Workspace, { drafts = [], cache }: Options = {}): Catalog {
  const readAt = Date.now();
  const settings = loadSettings(workspace);
  const tops: string[] = [];
  const seen = { folders: [], links: [] };
  const layer = (source: Source, folder: string, project?: Project): Entry[] => {
    tops.push(folder);
    const jail = project?.trust === "limited" ? project.root : undefined;
    return scanFolder(folder, { jail, seen, cache }).map((file) => toEntry(file, source, project));
  };
  const projects = readableProjects(workspace);
  const layers = [
    layer("shipped", join(PACKAGE_ROOT, "agents")),
    ...workspace.contributed.map((folder) => layer("package", folder)),
    ...settings.paths.map(({ value, project }) => layer(project ? "project" : "user", value, project)),
    layer("user", roleFolder(workspace, "user")),
    ...projects.map((project) => layer("project", join(project.root, ".pi", "agents"), project)),
    drafts.map((draft) => toEntry(draft, "user")),
  ];
  const installed = layers.slice(1).reduce((count, entries) => count + entries.length, 0);
  if (installed > MAX.roles) throw tooManyRoles(roleFolder(workspace, "user"));

  const homes = [workspace.agentDir, ...projects.map(({ root }) => join(root, ".pi"))];
  const optional = [...tops, ...homes.flatMap((home) => [settingsPath(home), join(home, "role-notes")])];
  const existed = optional.filter((path) => existsSync(path));
  const isStale = () =>
    optional.some((path) => existsSync(path) !== existed.includes(path)) ||
    [...existed, ...seen.folders, ...catalog.notes.paths(), ...layers.flat().flatMap(filesOf)].some((path) =>
      changedSince(statSync(path, { throwIfNoEntry: false }), readAt),
    );
  const catalog = assemble(workspace, settings, { layers, isStale, folders: [...tops, ...seen.links] });
  return catalog;
}

const filesOf = ({ path, configPath }: Entry): string[] => (configPath ? [path, configPath] : [path]);

function assemble(workspace: Workspace, settings: Settings, { layers, ...files }: Layers): Catalog {
  const problems = settings.paths
    .filter(({ value }) => !existsSync(value))
    .map(({ value, path }) => warning("NO_MATCH", `the folder ${value} in \`roles.paths\` does not exist.`, { path }));
  const byKey = new Map<string, Entry>();
  for (const layer of layers) {
    const names = new Map<string, Entry>();
    const stems = new Map<string, Entry>();
    for (const file of layer) {
      // A user's copy of a shipped role needs the shipped parts, so those stay.
      if (file.source === "shipped" && !settings.shipped && isOffered(file)) continue;
      const [name, stem] = [keyOf(file.name), keyOf(file.stem)];
      const twin = names.get(name);
      if (twin) {
        const message = `"${file.name}" is also defined in ${twin.path}, which wins. Rename one.`;
        problems.push(warning("DUPLICATE_ROLE", message, { path: file.path, line: 1 }));
        continue;
      }
      const lower = byKey.get(name) ?? byKey.get(stem);
      const entry = lower ? { ...file, replaces: lower.path === file.path ? lower.replaces : lower } : file;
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

  for (const { value, path, project } of settings.overrides) {
    const { name, fields } = value;
    const isDeliberate = find(name) || fields.text || fields.roles;
    const meant = isDeliberate
      ? undefined
      : typoOf(
          name,
          [...byKey.keys()].filter((key) => isOffered({ name: key })),
        );
    const entry = find(meant ?? name) ?? definedInSettings(name, path, project);
    const message = `\`roles.overrides.${name}\` names no role. Did you mean "${meant}"? A new role needs \`text\` or \`roles\`.`;
    const refuse = () => new RoleError("INVALID_ROLE", message, { path });
    byKey.set(keyOf(entry.name), meant ? { ...entry, load: once(refuse) } : override(entry, fields, path, project));
  }

  return {
    ...files,
    workspace,
    settings,
    notes: new Notes(workspace),
    problems,
    find,
    entries: once(() =>
      [...byKey.keys()].sort().flatMap((key) => {
        const entry = byKey.get(key);
        return entry && key === keyOf(entry.name) ? entry : [];
      }),
    ),
    trustedOnly: once(() => {
      const alone = { ...workspace, projects: workspace.projects.filter(({ trust }) => trust === "trusted") };
      const trusted = layers.map((layer) => layer.filter(({ trust }) => trust === "trusted"));
      return assemble(alone, loadSettings(alone), { ...files, layers: trusted });
    }),
  };
}

// macOS hands out file names with their accents decomposed.
export const keyOf = (name: string): string => name.trim().normalize().toLowerCase();
