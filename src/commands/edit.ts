// `edit`: changes a role's file, or makes the user's own copy of it.
import { entryNamed } from "../catalog/lookup.ts";
import { keptLine } from "../catalog/save.ts";
import { reviewer } from "../session/review.ts";
import { UsageError } from "../util/errors.ts";
import { afterChange, PROJECT, problemsOf, report } from "./change.ts";
import { defineCommand } from "./command.ts";
import { editAndSave, hasEditor } from "./editor.ts";
import { ownFile } from "./own-file.ts";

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
    const { path, original, draftOf, write } = ownFile(entry, catalog, options.project);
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
