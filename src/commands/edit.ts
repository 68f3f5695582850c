// `edit`: changes a role's file, or makes the user's own copy of it.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { entryNamed } from "../catalog/lookup.ts";
import { changeFiles, keptLine, saveFile, saveFolder, snapshot } from "../catalog/save.ts";
import { fileRole, folderRoleAt } from "../catalog/scan.ts";
import { copyFiles, filesOf, folderFor, targetFor } from "../catalog/target.ts";
import { reviewer } from "../session/review.ts";
import { UsageError } from "../util/errors.ts";
import { isInside } from "../util/paths.ts";
import { readText } from "../util/text.ts";
import { afterChange, PROJECT, problemsOf, report } from "./change.ts";
import { defineCommand } from "./command.ts";
import { editAndSave, hasEditor } from "./editor.ts";
import { copyOf } from "./shipped.ts";

export const edit = defineCommand({
  name: "edit",
  takes: "ROLE",
  does: "Edit a role, or your own copy of one",
  options: { project: PROJECT },
  async run(call) {
    const { library, ctx, args, options } = call;
    const catalog = library.read();
    const { workspace } = catalog;
    const entry = entryNamed(args[0] ?? "", catalog);
    if (entry.path.endsWith(".json"))
      throw new UsageError(`"${entry.name}" is defined in ${entry.path}. Change it there.`);
    const target = targetFor(entry.name, catalog, options.project);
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
    const describe = async (done: string, text: string, kept: string | undefined) => {
      const { context, validate } = await reviewer(library);
      // Read back, since a project's file may be held to less than it says.
      const { problems } = validate(entryNamed(draftOf(text).name, context.catalog));
      return report(path, [done, ...keptLine(kept), ...afterChange(call, entry)], { kept, problems });
    };

    if (!hasEditor(ctx))
      return describe(`Edit ${path} (or set EDITOR to have it opened).`, original, await write(original));
    const edited = await editAndSave(ctx, workspace, {
      path,
      original,
      problemsIn: (text) => problemsOf(call, draftOf(text)),
      write,
    });
    return "unsaved" in edited ? edited.unsaved : describe(`Saved ${path}`, edited.text, edited.kept);
  },
});
