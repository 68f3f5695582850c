// The file in which the user changes a role: its own, or a copy of one that is shipped or in another folder.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import type { Catalog } from "../catalog/catalog.ts";
import type { Entry } from "../catalog/entry.ts";
import { changeFiles, saveFile, saveFolder, snapshot } from "../catalog/save.ts";
import { fileRole, folderRoleAt } from "../catalog/scan.ts";
import { copyFiles, filesOf, folderFor, targetFor } from "../catalog/target.ts";
import { UsageError } from "../util/errors.ts";
import { isInside } from "../util/paths.ts";
import { readText } from "../util/text.ts";
import { copyOf } from "./shipped.ts";

/** Nothing is written until `write`, which refuses if the file has changed since this call. */
export function ownFile(entry: Entry, catalog: Catalog, project: boolean | undefined) {
  const { workspace } = catalog;
  const target = targetFor(entry.name, catalog, project);
  const files = target.existing ? new Map<string, string>() : filesOf(entry);
  const folder = files.size > (entry.folder ? 0 : 1) ? folderFor(target.folder, entry.stem) : undefined;
  const path = folder ? join(folder, entry.folder ? basename(entry.path) : "role.md") : target.path;
  const seen = snapshot(folder ?? path);
  if (!target.existing && existsSync(folder ?? path) && isInside(target.folder, folder ?? path)) {
    throw new UsageError(`${folder ?? path} holds something else. Move it first.`);
  }
  const original = target.existing ? readText(path) : copyOf(entry);
  const draftOf = (text: string) => {
    const { folder: beside } = target.existing ?? entry;
    return (beside && folderRoleAt(beside, text)) || fileRole(folder ? entry.path : path, text);
  };
  const write = (text: string) =>
    changeFiles(workspace, [seen], () => {
      if (folder) saveFolder(workspace, folder, (staged) => copyFiles(files, staged));
      return target.existing && text === original ? undefined : saveFile(workspace, path, text);
    });
  return { path, original, draftOf, write };
}
