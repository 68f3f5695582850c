// `propose_role`: the model drafts, the user decides.
import { existsSync } from "node:fs";
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import { structuredPatch } from "diff";
import type { MainAgent } from "../agent/main.ts";
import { type Answer, answer } from "../agent/results.ts";
import { fileRole, folderRoleAt } from "../catalog/scan.ts";
import { toolNames } from "../prepare/prepare.ts";
import { MAX, RoleError } from "../util/errors.ts";
import { checkName } from "../util/names.ts";
import { oneLine, printable, readText, someOf } from "../util/text.ts";
import { changeFiles, keptLine, saveFile, snapshot } from "./files.ts";
import { problemLines, reviewDrafts } from "./review.ts";
import { targetFor } from "./target.ts";

/** A dialog does not scroll, so a longer diff goes above it. */
const DIALOG_LINES = 16;

export async function propose(
  main: MainAgent,
  ctx: ExtensionContext,
  { name, content, project }: { name: string; content: string; project?: boolean },
  signal?: AbortSignal,
): Promise<Answer> {
  const catalog = main.conversation.loadCatalog(ctx);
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
  const [review] = await reviewDrafts(main, ctx, [draft]);
  const problems = problemLines(review?.problems ?? []);
  if (!review?.agent) throw new Error(`${review?.problems[0]?.code}: ${problems.join("\n")}\nNothing was written.`);
  if (!ctx.hasUI)
    throw new RoleError(
      "NOT_ALLOWED",
      "the draft is valid, but nobody is there to accept it, so nothing was written. Give it in your answer.",
    );

  const seen = snapshot(path);
  const before = existsSync(path) ? readText(path) : (current?.text ?? "");
  const diff = structuredPatch(path, path, before, text).hunks.flatMap(({ newStart, lines }) => [
    `@@ line ${newStart}`,
    ...lines,
  ]);
  if (diff.length > DIALOG_LINES) ctx.ui.notify(printable(diff.join("\n")), "info");
  const facts = [
    path,
    `Tools: ${someOf(toolNames(review.agent), 40)}`,
    ...problems,
    ...(diff.length > DIALOG_LINES ? ["The diff is above."] : diff),
  ];
  if (
    !(await ctx.ui.confirm(`${current ? "Change" : "Create"} the role ${oneLine(name)}?`, printable(facts.join("\n")), {
      signal,
    }))
  ) {
    return answer("The user declined. Nothing was written.", "declined");
  }
  const kept = await changeFiles(catalog.workspace, [seen], () => saveFile(catalog.workspace, path, text));
  main.conversation.loadCatalog(ctx);
  return answer([`Saved ${path}`, ...keptLine(kept), ...problems].join("\n"), `saved ${path}`);
}
