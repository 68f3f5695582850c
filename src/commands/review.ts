// A role's preparation together with everything that is wrong with it. Each command that judges a role uses this.
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import type { MainAgent } from "../agent/main.ts";
import { type Entry, loadCatalog } from "../catalog/catalog.ts";
import type { RoleFile } from "../catalog/scan.ts";
import { compose } from "../prepare/compose.ts";
import { type Context, type PreparedAgent, prepareEntry } from "../prepare/prepare.ts";
import type { Parameters } from "../prepare/requirements.ts";
import { unmatched } from "../prepare/unmatched.ts";
import { attempt, formatProblem, type Problem, RoleError } from "../util/errors.ts";
import { oneLine } from "../util/text.ts";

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
  /** As a file: a parameter that its callers are to supply is no fault. */
  validate(entry: Entry): Review;
}

/** With `drafts`, roles are judged as if those files were installed. */
export async function reviewer(
  { conversation }: MainAgent,
  ctx: ExtensionContext,
  drafts?: RoleFile[],
): Promise<Reviewer> {
  const { host } = conversation;
  await host.toolsSettled();
  const context = conversation.context(ctx, drafts && { catalog: loadCatalog(host.workspace(ctx), drafts) });
  const expected = (tool: string) => host.flagsAllow(tool);

  const review = (entry: Entry, parameters?: Parameters): Review => {
    const agent = attempt(() => prepareEntry(entry, { parameters }, context));
    if (agent instanceof RoleError) return { entry, problems: [agent.problem] };
    return { entry, agent, problems: [...agent.warnings, ...unmatched(agent, context, expected)] };
  };
  const validate = (entry: Entry): Review => {
    const first = review(entry);
    const [problem] = first.problems;
    if (first.agent || problem?.code !== "ROLE_CONFIG_REQUIRED") return first;
    const keys = compose(entry, context.catalog).flatMap((part) => Object.keys(part.parameters ?? {}));
    const second = review(entry, Object.fromEntries(keys.map((key) => [key, ""])));
    return second.agent ? { ...second, problems: [{ ...problem, level: "warning" }, ...second.problems] } : second;
  };
  return { context, review, validate };
}

/** Judges files that are not installed, each under the name that it would have. */
export async function reviewDrafts(main: MainAgent, ctx: ExtensionContext, drafts: RoleFile[]): Promise<Review[]> {
  const { validate } = await reviewer(main, ctx, drafts);
  return drafts.map((draft) => validate({ ...draft, source: "user", fromProject: false }));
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
