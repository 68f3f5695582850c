// `new`, `edit`, `reset` and `note`.
import { existsSync } from "node:fs";
import { basename, join } from "node:path";
import { type Entry, entryNamed } from "../catalog/catalog.ts";
import { ALL_ROLES, noteFolder } from "../catalog/notes.ts";
import { fileRole, folderRoleAt, type RoleFile } from "../catalog/scan.ts";
import { readDocument } from "../role/header.ts";
import { attempt, type Problem, RoleError } from "../util/errors.ts";
import { checkName } from "../util/names.ts";
import { isInside } from "../util/paths.ts";
import { readText } from "../util/text.ts";
import { type Call, type Report, UsageError } from "./command.ts";
import { editText, hasEditor } from "./editor.ts";
import { historyOf, keepDraft, keptLine, retire, saveFile, saveFolder } from "./files.ts";
import { hasError, problemLines, reviewDrafts, reviewer } from "./review.ts";
import { copyOf } from "./shipped.ts";
import { copyFiles, filesOf, targetFor } from "./target.ts";

const problemsOf = async ({ main, ctx }: Call, draft: RoleFile): Promise<Problem[]> =>
  (await reviewDrafts(main, ctx, [draft])).flatMap(({ problems }) => problems);

const report = (path: string, lines: string[], more: { kept?: string; problems?: Problem[] } = {}): Report => ({
  json: { ok: !hasError(more.problems ?? []), path, kept: more.kept ?? null, problems: more.problems ?? [] },
  text: [...problemLines(more.problems ?? []), ...lines].join("\n"),
  failed: hasError(more.problems ?? []),
});

export async function create(call: Call): Promise<Report> {
  const { main, ctx, args, options } = call;
  const name = checkName(args[0] ?? "", "role");
  const catalog = main.conversation.loadCatalog(ctx);
  const { path } = targetFor(name, catalog, options.project ?? false);
  if (catalog.find(name) || existsSync(path))
    throw new UsageError(`"${name}" exists already. Change it with \`edit ${name}\`.`);

  const scalar = (text: string) => (/^[\p{L}_][\p{L}\p{N} _.,()*/!-]*$/u.test(text) ? text : JSON.stringify(text));
  const field = (key: "roles" | "skills" | "tools", example: string) =>
    options[key] === undefined ? `# ${key}: ${example}` : `${key}: ${scalar(options[key])}`;
  const header = [
    `name: ${scalar(name)}`,
    `description: ${scalar(options.description ?? `The ${name} role`)}`,
    field("roles", "planner, reviewer"),
    field("skills", "lint, git-*"),
    field("tools", "group:read, edit(docs/**), bash(git diff *)"),
  ];
  const text = `---\n${header.join("\n")}\n---\n`;
  const problems = await problemsOf(call, fileRole(path, text));
  if (hasError(problems)) return report(path, ["Nothing was written."], { problems });
  saveFile(catalog.workspace, path, text);
  main.conversation.loadCatalog(ctx);
  return report(
    path,
    [`Created ${path}`, `Write its instructions with \`edit ${name}\`, and inspect it with \`show ${name}\`.`],
    { problems },
  );
}

export async function edit(call: Call): Promise<Report> {
  const { main, ctx, args, options } = call;
  const catalog = main.conversation.loadCatalog(ctx);
  const { workspace } = catalog;
  const entry = entryNamed(args[0] ?? "", catalog);
  if (entry.path.endsWith(".json"))
    throw new UsageError(`"${entry.name}" is defined in ${entry.path}. Change it there.`);
  const target = targetFor(entry.name, catalog, options.project);
  const files = target.existing ? new Map<string, string>() : filesOf(entry);
  const folder = files.size > (entry.folder ? 0 : 1) ? join(target.folder, entry.stem) : undefined;
  const path = folder ? join(folder, entry.folder ? basename(entry.path) : "role.md") : target.path;
  if (!target.existing && existsSync(folder ?? path) && isInside(target.folder, folder ?? path)) {
    throw new UsageError(`${folder ?? path} holds something else. Move it first.`);
  }
  const original = target.existing ? readText(path) : copyOf(entry);
  const draftOf = (text: string) => {
    const { folder: beside } = target.existing ?? entry;
    return (beside && folderRoleAt(beside, text)) || fileRole(folder ? entry.path : path, text);
  };

  let text: string | undefined = original;
  let problems: Problem[] = [];
  while (hasEditor(ctx)) {
    const last: string = text;
    text = await editText(ctx, problemLines(problems)[0] ?? path, path, last);
    if ((text ?? last) === original) return report(path, ["Nothing was changed."]);
    if (text !== undefined) problems = await problemsOf(call, draftOf(text));
    if (text !== undefined && !hasError(problems)) break;
    if (text === undefined || !ctx.hasUI) {
      const kept = keepDraft(workspace, path, text ?? last);
      return report(path, [`The role is unchanged. Your draft is kept at ${kept}`], { kept, problems });
    }
  }
  if (folder) saveFolder(workspace, folder, (staged) => copyFiles(files, staged));
  const kept = target.existing && text === original ? undefined : saveFile(workspace, path, text);
  const { context, validate } = await reviewer(main, ctx);
  // Read back, since a project's file may be held to less than it says.
  problems = validate(entryNamed(draftOf(text).name, context.catalog)).problems;
  const done = hasEditor(ctx) ? `Saved ${path}` : `Edit ${path} (or set EDITOR to have it opened).`;
  return report(path, [done, ...keptLine(kept), ...afterChange(call, entry)], { kept, problems });
}

export function reset(call: Call): Report {
  const { main, ctx, args, options } = call;
  const catalog = main.conversation.loadCatalog(ctx);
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
  const kept = retire(catalog.workspace, existing.folder ?? existing.path);
  const now = main.conversation.loadCatalog(ctx).find(entry.name);
  const state = now ? `"${entry.name}" is the ${now.source} role again.` : `Removed "${entry.name}".`;
  return report(existing.path, [state, ...keptLine(kept), ...overridden, ...afterChange(call, entry)], { kept });
}

export async function note(call: Call): Promise<Report> {
  const {
    main,
    ctx,
    args: [name = ALL_ROLES],
    options,
  } = call;
  const catalog = main.conversation.loadCatalog(ctx);
  const { workspace } = catalog;
  const entry = name === ALL_ROLES ? undefined : entryNamed(name, catalog);
  const path = join(
    noteFolder(workspace, options.project ? "project" : "user"),
    `${checkName(entry?.stem ?? name, "note")}.md`,
  );
  const before = existsSync(path) ? readText(path) : "";
  if (options.add === undefined && !hasEditor(ctx)) {
    const earlier = existsSync(historyOf(workspace, path))
      ? [`Earlier versions are in ${historyOf(workspace, path)}`]
      : [];
    return report(path, [
      before.trim() || "There is no note yet.",
      `To change ${path}, use --add TEXT or set EDITOR.`,
      ...earlier,
    ]);
  }
  const text =
    options.add === undefined
      ? await editText(ctx, path, path, before)
      : `${before.trimEnd()}\n${options.add}\n`.trimStart();
  if (text === undefined || text.trim() === before.trim()) return report(path, ["Nothing was changed."]);
  const read = attempt(() => readDocument(text, path));
  if (read instanceof RoleError) {
    const kept = keepDraft(workspace, path, text);
    return report(path, [`The note is unchanged. Your draft is kept at ${kept}`], { kept, problems: [read.problem] });
  }
  const kept = text.trim() ? saveFile(workspace, path, text) : retire(workspace, path);
  return report(
    path,
    [`${text.trim() ? "Saved" : "Removed"} ${path}`, ...keptLine(kept), ...afterChange(call, entry)],
    { kept },
  );
}

/** A conversation keeps the preparation that it has. */
function afterChange({ main, ctx }: Call, entry: Entry | undefined): string[] {
  const { active } = main.conversation.standing;
  return ctx.hasUI && active && (!entry || active.parts.includes(entry.name))
    ? [`Use /role ${active.role} to apply it to this conversation.`]
    : [];
}
