// Where a command writes a role, and which files go with it.
import { cpSync, existsSync, readdirSync, statSync } from "node:fs";
import { basename, dirname, join, relative, sep } from "node:path";
import { type Catalog, type Entry, roleFolder } from "../catalog/catalog.ts";
import { HOW_TO_TRUST } from "../catalog/project.ts";
import type { RoleFile } from "../catalog/scan.ts";
import { RoleError } from "../util/errors.ts";
import { checkName } from "../util/names.ts";
import { isInside, realPath, resolveFrom } from "../util/paths.ts";
import { UsageError } from "./command.ts";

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
  return { folder, existing, path: existing?.path ?? join(folder, `${checkName(stem, "role")}.md`) };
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
