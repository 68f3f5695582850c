// Lets the user edit a file's text: in Pi's own editor, or from a shell in $VISUAL or $EDITOR. What they type goes to
// a draft first, and the draft is removed only once the file holds it.
import { rmSync } from "node:fs";
import { dirname } from "node:path";
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import type { Workspace } from "../catalog/project.ts";
import { keepDraft } from "../catalog/save.ts";
import { hasError, problemLines } from "../session/review.ts";
import { messageOf, type Problem, RoleError } from "../util/errors.ts";
import { readText } from "../util/text.ts";
import { report } from "./change.ts";
import type { Report } from "./command.ts";
import { runEditor, shellEditor } from "./shell-editor.ts";

interface Editable {
  path: string;
  original: string;
  problemsIn(text: string): Promise<Problem[]>;
  /** Gives the path of the version that it replaced. */
  write(text: string): Promise<string | undefined>;
}

export type Edited = { text: string; kept?: string } | { unsaved: Report };

export const hasEditor = (ctx: ExtensionContext): boolean => ctx.hasUI || Boolean(shellEditor());

export const problemOf = (error: unknown, path: string): Problem =>
  error instanceof RoleError
    ? error.problem
    : { level: "error", code: "FAILED", path, line: null, message: messageOf(error) };

export const unsaved = (path: string, draft: string, problems: Problem[]): Edited => ({
  unsaved: report(path, [`Nothing was saved. Your draft is kept at ${draft}`], { kept: draft, problems }),
});

export const editAndSave = (ctx: ExtensionContext, workspace: Workspace, file: Editable): Promise<Edited> =>
  ctx.hasUI ? editInPi(ctx, workspace, file) : editInShell(workspace, file);

/** Opens the text again for as long as it has errors. */
async function editInPi(ctx: ExtensionContext, workspace: Workspace, file: Editable): Promise<Edited> {
  const { path, original } = file;
  let rejected: { text: string; draft: string; problems: Problem[] } | undefined;
  for (;;) {
    const title = problemLines(rejected?.problems ?? [])[0] ?? path;
    const typed = await ctx.ui.editor(title, rejected?.text ?? original);
    if (typed === undefined && rejected) return unsaved(path, rejected.draft, rejected.problems);
    if (typed === undefined || typed.trim() === original.trim())
      return { unsaved: report(path, ["Nothing was changed."]) };
    const text = typed.replace(/(?<!\n)$/, "\n");
    const draft = keepDraft(workspace, path, text);
    try {
      const problems = await file.problemsIn(readText(draft));
      if (!hasError(problems)) return await save(file, draft, text);
      rejected = { text, draft, problems };
    } catch (error) {
      return unsaved(path, draft, [problemOf(error, path)]);
    }
  }
}

async function editInShell(workspace: Workspace, file: Editable): Promise<Edited> {
  const { path, original } = file;
  const draft = keepDraft(workspace, path, original);
  try {
    await runEditor(draft);
    const text = readText(draft);
    if (text.trim() === original.trim()) {
      // `code` without `--wait` returns while the file is still open.
      const hint = `If your editor is still open, it saves to ${draft}. Make it wait, as in EDITOR="code --wait".`;
      return { unsaved: report(path, ["Nothing was changed.", hint], { kept: draft }) };
    }
    const problems = await file.problemsIn(text);
    return hasError(problems) ? unsaved(path, draft, problems) : await save(file, draft, text);
  } catch (error) {
    return unsaved(path, draft, [problemOf(error, path)]);
  }
}

async function save({ write }: Editable, draft: string, text: string): Promise<Edited> {
  const kept = await write(text);
  rmSync(dirname(draft), { recursive: true, force: true });
  return { text, kept };
}
