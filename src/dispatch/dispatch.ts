// One dispatch from start to end, for `delegate` and `run` alike: queueing, the operator's gate, and what to report.

import type { ExtensionContext, SessionManager } from "@mariozechner/pi-coding-agent";
import pLimit, { type LimitFunction } from "p-limit";
import type { Conversation } from "../agent/conversation.ts";
import { writeTool } from "../prepare/limits.ts";
import type { AgentOptions, PreparedAgent } from "../prepare/prepare.ts";
import { formatProblem } from "../util/errors.ts";
import { cached } from "../util/memo.ts";
import { oneLine, printable, someOf } from "../util/text.ts";
import type { Outcome } from "./named.ts";
import { runNamed } from "./named.ts";
import { type Caller, prepareSubagent } from "./preparation.ts";
import { runSubagent, type Task } from "./subagent.ts";

const AT_ONCE = 8;
export const UNREVIEWED = "Unreviewed: the user has not accepted this answer.";

export interface Job extends Pick<Task, "equip" | "images" | "onProgress" | "onUsage"> {
  options: AgentOptions;
  task: string;
  /** `conversation` is the id of the conversation that owns it; without one it is the project's. */
  handle?: { name: string; conversation?: string; requestId?: string };
  /** Asks for the user's review even if the role does not. Nothing turns a role's own gate off. */
  gate?: boolean;
}

const queues = new WeakMap<Conversation, Record<"children" | "dialogs", LimitFunction>>();

export async function dispatch(caller: Caller, job: Job): Promise<Outcome & { notes: string[] }> {
  const { conversation, ctx, signal } = caller;
  const queue = cached(queues, conversation, () => ({ children: pLimit(AT_ONCE), dialogs: pLimit(1) }));

  const isGated = (agent: PreparedAgent) => job.gate || agent.gate === "operator";
  let accepted = false;
  const run = (agent: PreparedAgent, text: string, transcript?: SessionManager): Promise<string> => {
    const review = async (answer: string) => {
      const verdict = await queue.dialogs(() => askOperator(ctx, agent.role, answer, signal));
      accepted = verdict === true;
      return typeof verdict === "string" ? verdict : undefined;
    };
    if (queue.children.activeCount >= AT_ONCE) job.onProgress?.("queued");
    return queue.children(() => {
      job.onProgress?.("working");
      return runSubagent(
        caller,
        agent,
        { ...job, text, review: isGated(agent) && ctx.hasUI ? review : undefined },
        transcript,
      );
    });
  };

  let outcome: Outcome;
  if (job.handle) {
    outcome = await runNamed(caller, { ...job.handle, options: job.options, task: job.task, run });
  } else {
    const agent = await prepareSubagent(caller, job.options);
    outcome = { agent, text: await run(agent, job.task), replayed: false };
  }
  const verdict = accepted ? "The user accepted this answer." : UNREVIEWED;
  return { ...outcome, notes: [...notesOn(outcome.agent), ...(isGated(outcome.agent) ? [verdict] : [])] };
}

export function notesOn({ role, cut, tools, warnings }: PreparedAgent): string[] {
  const scoped = tools.filter(({ name, scopes }) => scopes && cut.includes(name));
  const lost = cut.filter((name) => !scoped.some((tool) => tool.name === name));
  const cuts = [
    lost.length && `without ${someOf(lost)}`,
    scoped.length && `with only ${someOf(scoped.flatMap(writeTool))}`,
  ].filter(Boolean);
  const above = cuts.length ? [`"${role}" ran ${cuts.join(", and ")}: more is above what the user chose.`] : [];
  return [...above, ...warnings.slice(0, 3).map(formatProblem)];
}

/** `true` to accept, a remark to send the answer back, or nothing if the user leaves the question. */
async function askOperator(
  ctx: ExtensionContext,
  role: string,
  answer: string,
  signal?: AbortSignal,
): Promise<true | string | undefined> {
  // The dialog does not scroll, so the answer goes above it.
  ctx.ui.notify(printable(answer), "info");
  for (;;) {
    const choice = await ctx.ui.select(
      `Review the answer of ${oneLine(role, 60)}`,
      ["Accept", "Send back with a remark"],
      { signal },
    );
    if (choice === undefined || choice === "Accept") return choice && true;
    const remark = await ctx.ui.input("What should change?", undefined, { signal });
    if (remark?.trim()) return remark;
  }
}
