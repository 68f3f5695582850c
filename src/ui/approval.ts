// The question about one tool call.
import type { ExtensionUIContext } from "@mariozechner/pi-coding-agent";
import type { Call } from "../policy/decide.ts";
import type { Decision } from "../policy/decision.ts";
import { absolute } from "../policy/paths.ts";
import { writeRule } from "../role/rules.ts";
import { attempt, RoleError } from "../util/errors.ts";
import { isRecord, oneLine, readText, revealed, someOf } from "../util/text.ts";
import { fitInDialog } from "./dialogs.ts";
import { diffLines } from "./diff.ts";

const [ONCE, ALWAYS, REFUSE] = ["Allow once", "Allow for this conversation", "Refuse"];

export interface Question {
  /** The role or subagent, such as `reviewer` or `Subagent worker (worker-1)`. */
  asker: string;
  call: Call;
  decision: Decision;
  cwd: string;
  /** Whether its other lines run in a sandbox. */
  usesSandbox: boolean;
  signal?: AbortSignal;
}

export type Answer = { allowed: true; always: boolean } | { allowed: false; remark?: string };

export async function askApproval(ui: ExtensionUIContext, question: Question): Promise<Answer> {
  const { asker, decision, signal } = question;
  const { action, lines } = describe(question);
  const rules = someOf(
    (decision.lifts ?? []).map((rule) => oneLine(writeRule(rule), 60)),
    3,
  );
  const title = [`${asker} wants to ${action}`, ...fitInDialog(ui, lines.map(revealed), "All of it")].join("\n");
  const choice = await ui.select(title, [ONCE, `${ALWAYS} (adds ${rules})`, REFUSE], { signal });
  if (choice === ONCE || choice?.startsWith(ALWAYS)) return { allowed: true, always: choice !== ONCE };
  const remark = choice && (await ui.input("A remark for the model (optional)", undefined, { signal }));
  return { allowed: false, remark: remark?.trim() || undefined };
}

function describe({ call: { tool, input }, decision, cwd, usesSandbox }: Question): {
  action: string;
  lines: string[];
} {
  if (tool === "bash") {
    const where = decision.confinement === "sandbox" ? " in the sandbox" : usesSandbox ? " outside the sandbox" : "";
    const why = decision.isInDoubt ? ` (${decision.reason})` : "";
    return { action: `run${where}${why}:`, lines: String(input.command).split("\n") };
  }
  const path = revealed(String(input.path)).replaceAll("\n", "\\n");
  if (tool === "write") {
    const before = attempt(() => readText(absolute(String(input.path), cwd)));
    const lines = diffLines(before instanceof RoleError ? "" : before, String(input.content));
    return { action: `write ${path}:`, lines };
  }
  const edits = tool === "edit" ? [input.edits ?? input].flat().filter(isRecord) : [];
  if (edits.length && edits.every((edit) => typeof edit.oldText === "string")) {
    const lines = edits.flatMap(({ oldText, newText }) => [
      "@@",
      ...diffLines(`${oldText}\n`, `${newText}\n`).slice(1),
    ]);
    return { action: `edit ${path}:`, lines: lines.slice(1) };
  }
  const shown = Object.entries(input).map(
    ([key, value]) => `${key}: ${typeof value === "string" ? value : JSON.stringify(value)}`,
  );
  return { action: `call ${tool}${shown.length ? ":" : "."}`, lines: shown.flatMap((line) => line.split("\n")) };
}
