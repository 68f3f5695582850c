// `note`: shows, edits or adds to the note for a role.
import { existsSync } from "node:fs";
import { join } from "node:path";
import { entryNamed } from "../catalog/lookup.ts";
import { ALL_ROLES, noteFolder } from "../catalog/notes.ts";
import type { Workspace } from "../catalog/project.ts";
import { changeFiles, historyOf, keepDraft, keptLine, retire, saveFile, snapshot } from "../catalog/save.ts";
import { readDocument } from "../role/document.ts";
import { attempt, MAX, type Problem, RoleError } from "../util/errors.ts";
import { checkName } from "../util/names.ts";
import { readText } from "../util/text.ts";
import { afterChange, PROJECT, report } from "./change.ts";
import { defineCommand, type Report } from "./command.ts";
import { type Edited, editAndSave, hasEditor, problemOf, unsaved } from "./editor.ts";

export const note = defineCommand({
  name: "note",
  takes: "[ROLE]",
  does: "Edit the note for a role, or for all roles",
  options: {
    add: { value: "TEXT", repeats: true, help: "Append a line without opening an editor" },
    project: PROJECT,
  },
  async run(call) {
    const { library, ctx, args, options } = call;
    const [name = ALL_ROLES] = args;
    const catalog = library.read();
    const { workspace } = catalog;
    const entry = name === ALL_ROLES ? undefined : entryNamed(name, catalog);
    const folder = noteFolder(workspace, options.project ? "project" : "user");
    const path = join(folder, `${checkName(entry?.stem ?? name, "note")}.md`);
    if (!options.add && !hasEditor(ctx)) return showNote(workspace, path);

    const seen = snapshot(path);
    const edited = options.add
      ? await append(workspace, path, options.add.join("\n"))
      : await editAndSave(ctx, workspace, {
          path,
          original: readNote(path),
          problemsIn: async (text) => problemsIn(text, path),
          write: (text) =>
            changeFiles(workspace, [seen], () =>
              text.trim() ? saveFile(workspace, path, text) : retire(workspace, path),
            ),
        });
    if ("unsaved" in edited) return edited.unsaved;
    const { text, kept } = edited;
    const done = `${text.trim() ? "Saved" : "Removed"} ${path}`;
    const isUnread = options.project && workspace.trust === "untrusted";
    const unread = isUnread ? ["This project is not trusted, so its notes are not read."] : [];
    return report(path, [done, ...keptLine(kept), ...unread, ...afterChange(call, entry)], { kept });
  },
});

const readNote = (path: string): string => (existsSync(path) ? readText(path) : "");

function problemsIn(text: string, path: string): Problem[] {
  const read = attempt(() => readDocument(text, path));
  return read instanceof RoleError ? [read.problem] : [];
}

function showNote(workspace: Workspace, path: string): Report {
  const history = historyOf(workspace, path);
  return report(path, [
    readNote(path).trim() || "There is no note yet.",
    `To change ${path}, use --add TEXT or set EDITOR.`,
    ...(existsSync(history) ? [`Earlier versions are in ${history}`] : []),
  ]);
}

/** The note is read under the lock, so that lines which are added at the same time are all kept. */
async function append(workspace: Workspace, path: string, line: string): Promise<Edited> {
  if (!line.trim()) return { unsaved: report(path, ["Nothing was changed."]) };
  try {
    return await changeFiles(workspace, [], () => {
      const text = `${readNote(path).trimEnd()}\n${line}\n`.trimStart();
      if (Buffer.byteLength(text) > MAX.fileBytes)
        throw new RoleError("LIMIT_EXCEEDED", "would be larger than 1 MB.", { path });
      const problems = problemsIn(text, path);
      if (problems.length) return unsaved(path, keepDraft(workspace, path, text), problems);
      return { text, kept: saveFile(workspace, path, text) };
    });
  } catch (error) {
    return unsaved(path, keepDraft(workspace, path, `${line}\n`), [problemOf(error, path)]);
  }
}
