// `check`: every problem in the roles, with file and line, for people and for CI.
import { existsSync } from "node:fs";
import { isOff } from "../agent/main.ts";
import { type Catalog, type Entry, roleFolder, unknownRole } from "../catalog/catalog.ts";
import { scanPath } from "../catalog/scan.ts";
import { readDocument } from "../role/header.ts";
import { type Problem, RoleError, warning } from "../util/errors.ts";
import { resolveFrom } from "../util/paths.ts";
import { isPattern } from "../util/patterns.ts";
import { type Call, count, type Report, UsageError } from "./command.ts";
import { distinct, hasError, problemLines, type Review, reviewer } from "./review.ts";

export async function check({ main, ctx, args }: Call): Promise<Report> {
  const paths = args.map((path) => resolveFrom(ctx.cwd, path));
  const missing = paths.find((path) => !existsSync(path));
  if (missing) throw new UsageError(`there is nothing at ${missing}.`);
  let checked = 0;
  let problems: Problem[];
  try {
    const drafts = paths.flatMap(scanPath);
    const {
      context: { catalog },
      validate,
    } = await reviewer(main, ctx, drafts);
    const entries: Entry[] = paths.length
      ? drafts.map((draft) => ({ ...draft, source: "user", fromProject: false }))
      : catalog.entries();
    const own = new Set(entries.map(({ path }) => path));
    checked = entries.length;
    problems = distinct([
      ...(paths.length
        ? catalog.problems.filter(({ path }) => own.has(path ?? ""))
        : [...catalog.problems, ...inSettings(catalog)]),
      ...entries.map(validate).flatMap((review) => [...review.problems, ...lint(review, catalog)]),
    ]);
  } catch (error) {
    if (!(error instanceof RoleError)) throw error;
    problems = [error.problem];
  }
  const errors = problems.filter(({ level }) => level === "error").length;
  const summary = `Checked ${count(checked, "role")}: ${count(errors, "error")}, ${count(problems.length - errors, "warning")}.`;
  return { json: { problems }, text: [...problemLines(problems), summary].join("\n"), failed: hasError(problems) };
}

function inSettings(catalog: Catalog): Problem[] {
  const { settings, workspace } = catalog;
  const problems: Problem[] = [];
  const name = settings.defaultRole;
  if (name && !isOff(name) && !catalog.find(name)) {
    const { problem } = unknownRole(name, catalog);
    problems.push({
      ...problem,
      path: settings.defaultRolePath ?? null,
      message: `\`defaultRole\`: ${problem.message}`,
    });
  }
  const folder = roleFolder(workspace, "project");
  // CI must not pass on roles that it never read.
  if (workspace.trust === "untrusted" && existsSync(folder)) {
    problems.push(
      new RoleError("NOT_ALLOWED", "not checked, because the project is not trusted. Pass --approve, or this folder.", {
        path: folder,
      }).problem,
    );
  }
  return problems;
}

/** What is valid for us, and probably not what was meant. */
function lint({ entry, agent }: Review, catalog: Catalog): Problem[] {
  const role = entry.load();
  if (!agent || role instanceof RoleError || entry.source === "shipped") return [];
  const strangers = (role.allowedRoles ?? []).filter(({ text }) => !isPattern(text) && !catalog.find(text));
  const misread = (entry.folder ? [] : readDocument(entry.text, entry.path).entries).filter(
    ({ key, value, rest }) =>
      ["tools", "skills"].includes(key) && (/^\[\s*[^\s\]]/.test(value) || rest.some((line) => line.startsWith("-"))),
  );
  return [
    ...strangers.map((selector) =>
      warning("NO_MATCH", `no role matches "${selector.text}" in \`allowedRoles\`.`, selector),
    ),
    ...misread.map(({ key, line }) =>
      warning("LIST_SYNTAX", `pi-subagents would misread this list. Write \`${key}: a, b\`, or indent each "- item".`, {
        path: entry.path,
        line,
      }),
    ),
  ];
}
