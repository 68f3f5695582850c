// `add`: installs roles from a file or a folder, once all of them are valid here.
import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Catalog } from "../catalog/catalog.ts";
import type { Workspace } from "../catalog/project.ts";
import { changeFiles, keptLine, retire, saveFile, saveFolder } from "../catalog/save.ts";
import { evalFileOf, type RoleFile } from "../catalog/scan.ts";
import { copyFiles, fileFor, filesOf, folderFor, rolesAt, targetFor } from "../catalog/target.ts";
import { distinct, hasError, problemLines, reviewDrafts, reviewer } from "../session/review.ts";
import { RoleError, UsageError, warning } from "../util/errors.ts";
import { resolveFrom } from "../util/paths.ts";
import { PROJECT } from "./change.ts";
import { defineCommand } from "./command.ts";

export const add = defineCommand({
  name: "add",
  takes: "PATH",
  does: "Validate and install a role file or folder",
  options: { project: PROJECT },
  async run({ library, ctx, args, options }) {
    const drafts = rolesAt(resolveFrom(ctx.cwd, args[0] ?? ""));
    const found = distinct((await reviewDrafts(library, drafts)).flatMap(({ problems }) => problems));
    const twin = drafts.find(
      (draft, index) => drafts.findIndex(({ name, stem }) => name === draft.name || stem === draft.stem) < index,
    );
    if (twin)
      found.push(
        new RoleError("INVALID_ROLE", `a second "${twin.name}" would replace the first. Add them one by one.`, twin)
          .problem,
      );
    if (hasError(found))
      return {
        json: { ok: false, roles: [], problems: found },
        text: [...problemLines(found), "Nothing was installed."].join("\n"),
        failed: true,
      };

    const catalog = library.read();
    const roles = await changeFiles(catalog.workspace, [], () => {
      // Every place is settled first, so that a refusal leaves nothing half installed.
      const plans = drafts.map((draft) => plan(draft, catalog, options.project ?? false));
      return plans.map((planned) => ({ name: planned.draft.name, ...install(planned, catalog.workspace) }));
    });

    const { context, validate } = await reviewer(library);
    const problems = distinct(
      roles.flatMap(({ name, path }) => {
        const entry = context.catalog.find(name);
        return entry?.path.startsWith(path)
          ? validate(entry).problems
          : warning("DUPLICATE_ROLE", `${entry?.path} replaces it here.`, { path });
      }),
    );
    const lines = roles.flatMap(({ name, path, changed, kept }) => [
      changed ? `Installed "${name}" as ${path}` : `"${name}" is installed already.`,
      ...keptLine(kept),
    ]);
    return {
      json: { ok: !hasError(problems), roles, problems },
      text: [...problemLines(problems), ...lines].join("\n"),
      failed: hasError(problems),
    };
  },
});

interface Plan {
  draft: RoleFile;
  files: Map<string, string>;
  isFolder: boolean;
  path: string;
  /** The installed role that it replaces. */
  existing?: RoleFile;
}

function plan(draft: RoleFile, catalog: Catalog, project: boolean): Plan {
  const { folder, existing } = targetFor(draft.name, catalog, project, draft.stem);
  const files = filesOf(draft);
  const isFolder = Boolean(draft.folder) || files.size > 1;
  const old = existing?.folder ?? existing?.path;
  // The ending tells that the file is Copilot's, whose names for tools differ.
  const ending = /(\.(agent|chatmode))?\.md$/i.exec(draft.path)?.[0].toLowerCase() ?? ".md";
  const fresh = () => (isFolder ? folderFor(folder, draft.stem) : fileFor(folder, draft.stem).replace(/\.md$/, ending));
  const path = old && Boolean(existing?.folder) === isFolder && (isFolder || old.endsWith(ending)) ? old : fresh();
  if (path !== old && existsSync(path))
    throw new UsageError(`${path} holds something else. Give the new role's file another name.`);
  return { draft, files, isFolder, path, existing };
}

function install(
  { draft, files, isFolder, path, existing }: Plan,
  workspace: Workspace,
): { path: string; changed: boolean; kept?: string } {
  const old = existing?.folder ?? existing?.path;
  const place = (name: string) => (isFolder ? join(path, name) : path);
  const examples = draft.folder ? undefined : evalFileOf(draft);
  if (examples && isFolder) files.set(basename(examples), examples);
  else if (examples) saveFile(workspace, join(dirname(path), basename(examples)), readFileSync(examples));
  const isSame = [...files].every(
    ([name, from]) => existsSync(place(name)) && readFileSync(place(name)).equals(readFileSync(from)),
  );
  if (isSame && (!existing?.folder || filesOf(existing).size === files.size)) return { path, changed: false };
  const kept = isFolder
    ? saveFolder(workspace, path, (staged) => copyFiles(files, staged))
    : saveFile(workspace, path, readFileSync(draft.path));
  return { path, changed: true, kept: old && old !== path ? retire(workspace, old) : kept };
}
