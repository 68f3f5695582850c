// `check`: every problem in the roles, with file and line, for people and for CI.

import type { Catalog } from "../catalog/catalog.ts";
import { type Entry, toEntry } from "../catalog/entry.ts";
import { ignoredFolders, isOff, unknownRole } from "../catalog/lookup.ts";
import { rolesAt } from "../catalog/target.ts";
import { readDocument } from "../role/document.ts";
import { distinct, NOT_LOGGED_IN, problemLines, type Review, reviewer } from "../session/review.ts";
import { attempt, type Problem, RoleError, warning } from "../util/errors.ts";
import { resolveFrom } from "../util/paths.ts";
import { isPattern } from "../util/patterns.ts";
import { count } from "../util/text.ts";
import { defineCommand } from "./command.ts";

export const check = defineCommand({
  name: "check",
  takes: "[PATH…]",
  takesList: true,
  does: "Validate every role, or these files",
  options: { strict: { help: "Fail on warnings too" } },
  async run({ library, ctx, args, options }) {
    const paths = args.map((path) => resolveFrom(ctx.cwd, path));
    const found = paths.map((path) => attempt(() => rolesAt(path)));
    let checked = 0;
    let problems: Problem[];
    try {
      const drafts = found.flatMap((roles) => (roles instanceof RoleError ? [] : roles));
      const {
        context: { catalog },
        validate,
      } = await reviewer(library, drafts);
      const entries: Entry[] = paths.length ? drafts.map((draft) => toEntry(draft, "user")) : catalog.entries();
      const own = new Set(entries.map(({ path }) => path));
      checked = entries.length;
      problems = distinct([
        ...found.flatMap((roles) => (roles instanceof RoleError ? roles.problem : [])),
        ...(paths.length
          ? catalog.problems.filter(({ path }) => own.has(path ?? ""))
          : [...catalog.problems, ...inSettings(catalog)]),
        ...entries.map(validate).flatMap((review) => [...review.problems, ...lint(review, catalog)]),
      ]).filter(({ code }) => code !== NOT_LOGGED_IN);
    } catch (error) {
      if (!(error instanceof RoleError)) throw error;
      problems = [error.problem];
    }
    const errors = problems.filter(({ level }) => level === "error").length;
    const summary = `Checked ${count(checked, "role")}: ${count(errors, "error")}, ${count(problems.length - errors, "warning")}.`;
    return {
      json: { problems },
      text: [...problemLines(problems), summary].join("\n"),
      failed: (options.strict ? problems.length : errors) > 0,
    };
  },
});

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
  // CI must not pass on roles that it never read.
  for (const folder of ignoredFolders(workspace)) {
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
  const misread = (entry.folder ? [] : readDocument(entry.text(), entry.path).entries).filter(
    ({ key, value, rest }) =>
      ["tools", "skills"].includes(key) && (/^\[\s*[^\s\]]/.test(value) || rest.some((line) => line.startsWith("-"))),
  );
  return [
    ...strangers.map((selector) =>
      warning("NO_MATCH", `no role matches "${selector.text}" in \`allowedRoles\`.`, selector),
    ),
    ...(role.handoffs ?? [])
      .filter((handoff) => !isOff(handoff.role) && !catalog.find(handoff.role))
      .map((handoff) =>
        warning("NO_MATCH", `no role matches "${handoff.role}" in \`handoffs\`.`, role.places.handoffs),
      ),
    ...misread.map(({ key, line }) =>
      warning("LIST_SYNTAX", `pi-subagents would misread this list. Write \`${key}: a, b\`, or indent each "- item".`, {
        path: entry.path,
        line,
      }),
    ),
  ];
}
