// `propose_role`: the model drafts, the user decides.
import { existsSync } from "node:fs";
import { defineTool } from "@mariozechner/pi-coding-agent";
import { type Static, Type } from "@sinclair/typebox";
import { changeFiles, keptLine, saveFile, snapshot } from "../catalog/save.ts";
import { fileRole, folderRoleAt } from "../catalog/scan.ts";
import { targetFor } from "../catalog/target.ts";
import { toolNames } from "../prepare/agent.ts";
import { PROPOSE_TOOL } from "../role/tools.ts";
import type { Library } from "../session/library.ts";
import { problemLines, reviewDrafts } from "../session/review.ts";
import { type Dialogs, fitInDialog } from "../ui/dialogs.ts";
import { diffLines } from "../ui/diff.ts";
import { compactly } from "../ui/renderers.ts";
import { MAX, RoleError } from "../util/errors.ts";
import { checkName } from "../util/names.ts";
import { oneLine, printable, readText, someOf } from "../util/text.ts";
import { type Answer, answer, withCode } from "./answer.ts";
import { withoutNulls } from "./arguments.ts";

const parameters = Type.Object({
  name: Type.String(),
  content: Type.String({ description: "The whole Markdown file" }),
  project: Type.Optional(Type.Boolean({ description: "For this project only" })),
});

interface Uses {
  library: Library;
  dialogs: Dialogs;
}

export const proposeRoleTool = (uses: Uses) =>
  defineTool({
    name: PROPOSE_TOOL,
    description:
      "Propose a new or changed role. It is validated, the user sees a diff, and it is written only if they accept",
    parameters,
    prepareArguments: withoutNulls<Static<typeof parameters>>,
    defaultActive: false,
    executionMode: "sequential",
    ...compactly("propose role", "name"),
    execute: (_id, proposal, signal) => withCode(() => propose(uses, proposal, signal)),
  });

async function propose(
  { library, dialogs }: Uses,
  { name, content, project }: Static<typeof parameters>,
  signal?: AbortSignal,
): Promise<Answer> {
  const catalog = library.read();
  const { path, existing } = targetFor(checkName(name, "role"), catalog, project || undefined);
  const text = `${content.replaceAll("\r\n", "\n").trim()}\n`;
  if (Buffer.byteLength(text) > MAX.fileBytes) throw new RoleError("LIMIT_EXCEEDED", "a role file is at most 1 MB.");
  if (printable(text) !== text)
    throw new RoleError("INVALID_ROLE", "the draft holds control characters, which the user could not see.");
  const draft = (existing?.folder && folderRoleAt(existing.folder, text)) || fileRole(path, text);
  const current = catalog.find(name);
  // Under another name it would replace a role that the user is not being asked about.
  if (![name, current?.name].some((known) => known?.toLowerCase() === draft.name.toLowerCase())) {
    throw new RoleError("INVALID_ROLE", `the draft is named "${draft.name}", not "${name}".`);
  }
  const [review] = await reviewDrafts(library, [draft]);
  const problems = problemLines(review?.problems ?? []);
  if (!review?.agent) throw new Error(`${review?.problems[0]?.code}: ${problems.join("\n")}\nNothing was written.`);
  if (!dialogs.hasUI)
    throw new RoleError(
      "NOT_ALLOWED",
      "the draft is valid, but nobody is there to accept it, so nothing was written. Give it in your answer.",
    );

  const seen = snapshot(path);
  const before = existsSync(path) ? readText(path) : (current?.text() ?? "");
  const facts = [path, `Tools: ${someOf(toolNames(review.agent), 40)}`, ...problems];
  const question = `${current ? "Change" : "Create"} the role ${oneLine(name)}?`;
  const isAccepted = await dialogs.show(signal, (ui) => {
    const diff = fitInDialog(ui, diffLines(before, text), "The diff");
    return ui.confirm(question, printable([...facts, ...diff].join("\n")), { signal });
  });
  if (!isAccepted) return answer("The user declined. Nothing was written.", "declined");
  const kept = await changeFiles(catalog.workspace, [seen], () => saveFile(catalog.workspace, path, text));
  library.read();
  return answer([`Saved ${path}`, ...keptLine(kept), ...problems].join("\n"), `saved ${path}`);
}
