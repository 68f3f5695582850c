// What the commands that change one file have in common: their option, and their report.
import type { Entry } from "../catalog/entry.ts";
import type { RoleFile } from "../catalog/scan.ts";
import { hasError, problemLines, reviewDrafts } from "../session/review.ts";
import type { Problem } from "../util/errors.ts";
import type { Call, Report } from "./command.ts";

export const PROJECT = { help: "In this project's .pi folder rather than your own" };

export const problemsOf = async ({ library }: Call, draft: RoleFile): Promise<Problem[]> =>
  (await reviewDrafts(library, [draft])).flatMap(({ problems }) => problems);

export function report(
  path: string,
  lines: string[],
  { kept, problems = [] }: { kept?: string; problems?: Problem[] } = {},
): Report {
  return {
    json: { ok: !hasError(problems), path, kept: kept ?? null, problems },
    text: [...problemLines(problems), ...lines].join("\n"),
    failed: hasError(problems),
  };
}

/** Without `entry`, the change concerns every role. */
export function afterChange({ main, ctx }: Call, entry: Entry | undefined): string[] {
  const { active } = main.role;
  return ctx.hasUI && active && (!entry || active.parts.includes(entry.name))
    ? ["It applies to this conversation from your next prompt."]
    : [];
}
