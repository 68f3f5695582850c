// `add`: installs roles from a file or a folder, once all of them are valid here.
import { existsSync, readFileSync } from "node:fs";
import { basename, dirname, join } from "node:path";
import type { Catalog } from "../catalog/catalog.ts";
import { evalFileOf, type RoleFile, scanPath } from "../catalog/scan.ts";
import { RoleError, warning } from "../util/errors.ts";
import { checkName } from "../util/names.ts";
import { resolveFrom } from "../util/paths.ts";
import { type Call, type Report, UsageError } from "./command.ts";
import { keptLine, retire, saveFile, saveFolder } from "./files.ts";
import { distinct, hasError, problemLines, reviewDrafts, reviewer } from "./review.ts";
import { copyFiles, filesOf, targetFor } from "./target.ts";

export async function add({ main, ctx, args, options }: Call): Promise<Report> {
  const source = resolveFrom(ctx.cwd, args[0] ?? "");
  const drafts = existsSync(source) ? scanPath(source) : [];
  if (!drafts.length) throw new UsageError(`there is no role at ${source}.`);
  for (const draft of drafts) checkName(draft.stem, "role");
  const found = distinct((await reviewDrafts(main, ctx, drafts)).flatMap(({ problems }) => problems));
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

  const catalog = main.conversation.loadCatalog(ctx);
  const roles = drafts.map((draft) => ({ name: draft.name, ...install(draft, catalog, options.project ?? false) }));

  const { context, validate } = await reviewer(main, ctx);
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
}

function install(
  draft: RoleFile,
  catalog: Catalog,
  project: boolean,
): { path: string; changed: boolean; kept?: string } {
  const { workspace } = catalog;
  const { folder, existing } = targetFor(draft.name, catalog, project, draft.stem);
  const files = filesOf(draft);
  const isFolder = Boolean(draft.folder) || files.size > 1;
  const old = existing?.folder ?? existing?.path;
  const path =
    old && Boolean(existing?.folder) === isFolder ? old : join(folder, isFolder ? draft.stem : `${draft.stem}.md`);
  if (path !== old && existsSync(path))
    throw new UsageError(`${path} holds something else. Give the new role's file another name.`);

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
