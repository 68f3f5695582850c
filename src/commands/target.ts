// Where a command writes a role.
import { join, sep } from "node:path";
import { type Catalog, type Entry, roleFolder } from "../catalog/catalog.ts";
import { checkName } from "../role/names.ts";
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
    throw new UsageError("this project is not trusted, so its roles are not read. Use /trust or --approve first.");
  const folder = roleFolder(workspace, inProject ? "project" : "user");
  const existing = within(folder);
  const stem = layers[0] && fileName === name ? layers[0].stem : fileName;
  return { folder, existing, path: existing?.path ?? join(folder, `${checkName(stem, "role")}.md`) };
}
