// `reset`: takes a role's file away, so that the role below it is back.
import { entryNamed } from "../catalog/lookup.ts";
import { changeFiles, keptLine, retire } from "../catalog/save.ts";
import { targetFor } from "../catalog/target.ts";
import { UsageError } from "../util/errors.ts";
import { afterChange, PROJECT, report } from "./change.ts";
import { defineCommand } from "./command.ts";

export const reset = defineCommand({
  name: "reset",
  takes: "ROLE",
  does: "Move your file to the history, so that the role below it is back",
  options: { project: PROJECT, remove: { help: "Take the file away even if it replaces nothing" } },
  async run(call) {
    const { library, args, options } = call;
    const catalog = library.read();
    const { workspace } = catalog;
    const entry = entryNamed(args[0] ?? "", catalog);
    const { existing, folder } = targetFor(entry.name, catalog, options.project);
    const overridden = entry.overridden ? [`Its override in settings.json (roles.overrides) still applies.`] : [];
    if (!existing)
      return report(entry.path, [
        `"${entry.name}" has no file in ${folder}, so there is nothing to reset.`,
        ...overridden,
      ]);
    if (!existing.replaces && !options.remove) {
      throw new UsageError(`"${entry.name}" replaces no other role. To take it away (a copy is kept), add --remove.`);
    }
    const kept = await changeFiles(workspace, [], () => retire(workspace, existing.folder ?? existing.path));
    const now = library.read().find(entry.name);
    const state = now ? `"${entry.name}" is the ${now.source} role again.` : `Removed "${entry.name}".`;
    return report(existing.path, [state, ...keptLine(kept), ...overridden, ...afterChange(call, entry)], { kept });
  },
});
