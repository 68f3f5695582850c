// A role's preparation together with everything that is wrong with it. Each command that judges a role uses this.

import { loadCatalog } from "../catalog/catalog.ts";
import { type Entry, toEntry } from "../catalog/entry.ts";
import type { RoleFile } from "../catalog/scan.ts";
import { modelName } from "../host/host.ts";
import type { PreparedAgent } from "../prepare/agent.ts";
import { compose } from "../prepare/compose.ts";
import { type Context, prepareEntry } from "../prepare/prepare.ts";
import type { Parameters } from "../prepare/requirements.ts";
import { unmatched } from "../prepare/unmatched.ts";
import { attempt, formatProblem, type Problem, RoleError } from "../util/errors.ts";
import { once } from "../util/memo.ts";
import { oneLine } from "../util/text.ts";
import type { Library } from "./library.ts";

/** A warning about this machine rather than the file, so `check` leaves it out. */
export const NOT_LOGGED_IN = "NOT_LOGGED_IN";

export interface Review {
  entry: Entry;
  /** Absent if the role cannot be prepared. */
  agent?: PreparedAgent;
  problems: Problem[];
}

export interface Reviewer {
  context: Context;
  /** As the role would be entered now. */
  review(entry: Entry, parameters?: Parameters): Review;
  /** As a file: a parameter that its callers are to supply is no fault, and nor is a provider without a login. */
  validate(entry: Entry): Review;
}

/** With `drafts`, roles are judged as if those files were installed. */
export async function reviewer(library: Library, drafts?: RoleFile[]): Promise<Reviewer> {
  const { inventory } = library;
  await inventory.serversStarted();
  const context = library.context(drafts && { catalog: loadCatalog(inventory.workspace(), { drafts }) });
  const expected = (tool: string) => inventory.flagsAllow(tool);
  const withEveryModel = once(() => ({
    ...context,
    models: [...context.models, ...inventory.ctx().modelRegistry.getAll().map(modelName)],
  }));

  const review = (entry: Entry, parameters?: Parameters, against = context): Review => {
    const agent = attempt(() => prepareEntry(entry, { parameters }, against));
    if (agent instanceof RoleError) return { entry, problems: [agent.problem] };
    return { entry, agent, problems: [...agent.warnings, ...unmatched(agent, context, expected)] };
  };
  const withAnyLogin = (entry: Entry, parameters?: Parameters): Review => {
    const first = review(entry, parameters);
    const missing = first.problems.find(({ code }) => code === "UNKNOWN_MODEL");
    if (!missing) return first;
    const second = review(entry, parameters, withEveryModel());
    if (!second.agent?.model) return second;
    const message = `Pi knows ${second.agent.model}, but you are not logged in to its provider.`;
    return {
      ...second,
      problems: [{ ...missing, level: "warning", code: NOT_LOGGED_IN, message }, ...second.problems],
    };
  };
  const validate = (entry: Entry): Review => {
    const first = withAnyLogin(entry);
    const [problem] = first.problems;
    if (first.agent || problem?.code !== "ROLE_CONFIG_REQUIRED") return first;
    const keys = compose(entry, context.catalog).flatMap((part) => Object.keys(part.parameters ?? {}));
    const second = withAnyLogin(entry, Object.fromEntries(keys.map((key) => [key, ""])));
    return second.agent ? { ...second, problems: [{ ...problem, level: "warning" }, ...second.problems] } : second;
  };
  return { context, review, validate };
}

/** Judges files that are not installed, each under the name that it would have. */
export async function reviewDrafts(library: Library, drafts: RoleFile[]): Promise<Review[]> {
  const { validate } = await reviewer(library, drafts);
  return drafts.map((draft) => validate(toEntry(draft, "user")));
}

/** A shared part's problem is met once for every role that uses it. */
export const distinct = (problems: readonly Problem[]): Problem[] => [
  ...new Map(problems.map((problem) => [formatProblem(problem), problem])).values(),
];

export const hasError = (problems: readonly Problem[]): boolean => problems.some(({ level }) => level === "error");

export const problemLines = (problems: readonly Problem[]): string[] =>
  problems.map((problem) =>
    oneLine(formatProblem({ ...problem, message: `${problem.level}: ${problem.message}` }), 2000),
  );
