// Where a command writes a role, and which files go with it.
import { cpSync, existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { RoleError, UsageError } from "../util/errors.ts";
import { checkName } from "../util/names.ts";
import { isInside, realPath, resolveFrom } from "../util/paths.ts";
import { type Catalog, roleFolder } from "./catalog.ts";
import type { Entry } from "./entry.ts";
import { HOW_TO_TRUST } from "./project.ts";
import { fileRole, isRoleFileName, type RoleFile, scanPath } from "./scan.ts";

export interface Target {
  folder: string;
  /** The role of this name that is in the folder already. */
  existing?: Entry;
  path: string;
}

/** `name`'s file in the project's or the user's folder. Without `project`, in whichever of them is in force. */
export function targetFor(name: string, catalog: Catalog, project: boolean | undefined, fileName = name): Target {
  const { workspace } = catalog;
  const layers: Entry[] = [];
  for (let entry = catalog.find(name); entry; entry = entry.replaces) layers.push(entry);
  const within = (folder: string) => layers.find(({ path }) => path.startsWith(folder + sep));
  const inProject = project ?? Boolean(within(roleFolder(workspace, "project")));
  if (inProject && workspace.trust === "untrusted")
    throw new UsageError(`this project is not trusted, so its roles are not read. ${HOW_TO_TRUST}`);
  const folder = roleFolder(workspace, inProject ? "project" : "user");
  const existing = within(folder);
  const stem = layers[0] && fileName === name ? layers[0].stem : fileName;
  return { folder, existing, path: existing?.path ?? fileFor(folder, stem) };
}

const unusable = (stem: string, reason: string) =>
  new RoleError("NOT_ALLOWED", `"${stem}" cannot name a role: ${reason}. Choose another name.`);

/** The path for a role's file, if a file of that name would be loaded as that role. */
export function fileFor(folder: string, stem: string): string {
  const name = `${checkName(stem, "role")}.md`;
  if (!isRoleFileName(name)) throw unusable(stem, `${name} is never loaded`);
  const readAs = fileRole(name, "").stem;
  if (readAs !== stem) throw unusable(stem, `${name} would stand for "${readAs}"`);
  if (process.platform === "win32" && /^(con|prn|aux|nul|com\d|lpt\d)\./i.test(name))
    throw unusable(stem, "Windows keeps it for a device");
  return join(folder, name);
}

/** The same for a role that is a folder. */
export function folderFor(folder: string, stem: string): string {
  if (stem === "node_modules") throw unusable(stem, "a folder of that name is never loaded");
  if (stem === "base") throw unusable(stem, "a folder of that name is the base of every role");
  return join(folder, checkName(stem, "role"));
}

/** The roles at a path that the user names. Any file can be read as text, and would pass for a role with every tool. */
export function rolesAt(path: string): RoleFile[] {
  const roles = existsSync(path) ? scanPath(path) : [];
  if (!roles.length) throw new UsageError(`there is no role at ${path}.`);
  if (roles.every((role) => role.folder || isRoleFileName(basename(role.path)))) return roles;
  const rule = "A role is a Markdown file, other than README.md, _index.md and *.chain.md, or a folder with role.md.";
  throw new RoleError("INVALID_ROLE", `is not a role. ${rule}`, { path });
}

/**
 * The role's files, by their names once installed. One that attaches files from beside it becomes a folder role,
 * since loose Markdown files would be taken for roles.
 */
export function filesOf({ path, folder, load }: RoleFile): Map<string, string> {
  const home = dirname(path);
  const role = load();
  const names = folder
    ? readdirSync(folder, { recursive: true, encoding: "utf8" })
    : role instanceof RoleError
      ? []
      : (role.files ?? []);
  const others = names
    .map((name) => resolveFrom(home, name))
    .filter(
      (file) =>
        existsSync(file) &&
        isInside(home, file) &&
        statSync(file).isFile() &&
        !/(^|[/\\])\.git[/\\]/.test(relative(home, file)),
    );
  return new Map([
    ...others.map((file): [string, string] => [relative(home, file), file]),
    [folder ? basename(path) : "role.md", path],
  ]);
}

export function copyFiles(files: ReadonlyMap<string, string>, folder: string): void {
  for (const [name, from] of files) cpSync(realPath(from), join(folder, name));
}
