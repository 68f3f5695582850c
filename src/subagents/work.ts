// A run from its turn to work until its result: the worktree, the child, the gate and the changes.
import { join, relative } from "node:path";
import type { AgentSession, SessionManager } from "@mariozechner/pi-coding-agent";
import { closeChild } from "../host/child.ts";
import type { Image } from "../host/host.ts";
import { explain, messageOf } from "../util/errors.ts";
import { realPath } from "../util/paths.ts";
import { count, someOf } from "../util/text.ts";
import { Countdown, Requests } from "./budget.ts";
import { Changes } from "./changes.ts";
import { type ChildMaker, openChild } from "./child.ts";
import { type Outcome, Talk } from "./converse.ts";
import { askOperator, type Review, UNREVIEWED } from "./gate.ts";
import { worktreesOf } from "./isolation.ts";
import type { Caller } from "./preparation.ts";
import { hasReported, labelOf, type RunRecord } from "./record.ts";
import { keepChanges } from "./recovery.ts";
import type { Run } from "./run.ts";
import type { Slots } from "./slots.ts";
import { applyBranch, type Branch, createWorktree, diffSoFar, planWorktree, type Worktree } from "./worktree.ts";

export interface Assignment {
  caller: Caller;
  prompt: string;
  images?: Image[];
  /** It is given the child's working folder. */
  openTranscript(cwd: string): SessionManager;
  /** For isolation: a name that stays the same for a handle, and the branch of its last task. */
  worktreeName: string;
  earlierBranch?: Branch;
  notePlan?(worktree: Worktree): void;
}

export interface Workshop extends ChildMaker {
  slots: Slots;
  /** Those of every run that is working, or has worked beside one that is. */
  changes: Set<Changes>;
  save(record: RunRecord): void;
  stopChildrenOf(run: Run): Promise<unknown>;
}

/** Fills in the run's record, and gives how it ended. */
export async function work(run: Run, assignment: Assignment, workshop: Workshop): Promise<Outcome> {
  const { record, agent } = run;
  const { inventory } = workshop.library;
  const timeOut = () => {
    run.hasTimedOut = true;
    void run.stop(`it reached its timeout of ${count(agent.timeout ?? 0, "second")}`);
  };
  run.signal.addEventListener("abort", () => void workshop.stopChildrenOf(run));
  if (agent.timeout) run.countdown = new Countdown(agent.timeout, timeOut);
  let session: AgentSession | undefined;
  let changes: Changes | undefined;
  let outcome: Outcome = { status: "failed", text: "" };
  let review: Review | undefined;
  try {
    const place = agent.isolation === "worktree" ? await isolate(run, assignment, workshop) : assignment.caller.place;
    const tracked = new Changes(run, place.cwd, workshop.changes);
    changes = tracked;
    workshop.changes.add(tracked);
    const requests = new Requests(run);
    const child = { run, place, requests, changes, ceilings: assignment.caller.ceilings };
    session = await openChild(workshop, child, assignment.openTranscript(place.cwd));
    workshop.save(record);

    const talk = new Talk(run, session, inventory, requests);
    const diff = async () => (record.worktree ? diffSoFar(record.worktree) : (await tracked.summary()).diff);
    run.controls = { steer: (text) => talk.steer(text), messages: () => talk.messages(), diff };
    outcome = await talk.work(assignment.prompt, assignment.images);
    while (run.isGated && hasReported({ ...record, ...outcome })) {
      const facts = {
        label: labelOf(record),
        report: outcome.text,
        diff: await run.untimed(diff()),
        signal: run.signal,
      };
      const question = { ...facts, isIsolated: Boolean(record.worktree), hasTerminal: inventory.hasTerminal };
      const asking = workshop.dialogs.show(run.signal, (ui) => askOperator(ui, question));
      review = await run.untimed(workshop.slots.without(run, run.whileAsking(asking)));
      if (review?.verdict !== "sent back") break;
      outcome = await talk.work(`The user sent your answer back with this remark:\n\n${review.remark}`);
    }
  } catch (error) {
    outcome = { status: "failed", reason: explain(error), text: outcome.text };
  }
  run.countdown?.pause();
  await workshop.stopChildrenOf(run);
  if (session)
    await closeChild(session).catch((error) =>
      record.notes.push(`An extension failed to shut down: ${messageOf(error)}`),
    );

  const origin = record.worktree?.origin;
  if (record.worktree) await keepChanges(record);
  else {
    const unknown = (error: unknown) => void record.notes.push(`Its changes could not be listed: ${messageOf(error)}`);
    Object.assign(record, await changes?.summary().catch(unknown));
  }
  if (run.isGated && hasReported({ ...record, ...outcome })) record.notes.push(await carryOut(review, record, origin));
  announceBranch(run);
  return review?.verdict === "rejected" ? { ...outcome, status: "rejected", reason: "the user rejected it" } : outcome;
}

async function isolate(run: Run, assignment: Assignment, { library, save }: Workshop): Promise<Caller["place"]> {
  const { record } = run;
  const { cwd, root } = assignment.caller.place;
  const folder = join(realPath(library.inventory.agentDir), "pi-roles", "worktrees", assignment.worktreeName);
  const branch = `pi-roles/${(record.handle ?? record.role).replace(/[^\p{L}\p{N}_]+/gu, "-")}-${record.id.slice(-6)}`;
  const worktree = await planWorktree(cwd, folder, branch, assignment.earlierBranch);
  worktree.checkout = worktreesOf(run).at(-1)?.origin;
  // Saved first, so that the next start finds the worktree if this process is killed.
  record.worktree = worktree;
  save(record);
  assignment.notePlan?.(worktree);
  await createWorktree(worktree);
  return { cwd: worktree.cwd, root: join(worktree.cwd, relative(cwd, root)), worktree: worktree.folder };
}

/** No branch above holds these changes, and the models in between may not pass its name on. */
function announceBranch({ record, parent }: Run): void {
  const { branch } = record;
  if (!branch) return;
  const opening = `Its subagent ${labelOf(record)} left the branch ${branch.name} (`;
  for (const { record: above } of parent?.lineage ?? []) {
    // A handle's tasks add to one branch.
    above.notes = above.notes.filter((note) => !note.startsWith(opening));
    if (!branch.applied) above.notes.push(`${opening}${branch.diffstat}), which the user can apply in /roles runs.`);
  }
}

/** Does what the user decided at the gate, and gives the note for the parent. `origin` is where the parent works. */
async function carryOut(review: Review | undefined, record: RunRecord, origin?: string): Promise<string> {
  if (review?.verdict === "rejected") {
    const left = record.files.length && !record.branch ? " Its changes are still in the working tree." : "";
    return `The user rejected this answer.${left}`;
  }
  if (review?.verdict !== "accepted") return UNREVIEWED;
  const failure = record.branch && (await apply(record, origin));
  return `The user accepted this answer.${failure ? ` ${failure}` : ""}`;
}

/** Applies a run's branch to `origin`, or else to the user's checkout, or says why not. */
export async function apply({ branch }: RunRecord, origin?: string): Promise<string | undefined> {
  if (!branch) return "It has no branch.";
  try {
    const { conflicts } = await applyBranch({ ...branch, origin: origin ?? branch.origin });
    if (conflicts.length) return `Nothing was applied, because of a conflict in ${someOf(conflicts)}.`;
    branch.applied = true;
    return undefined;
  } catch (error) {
    return `Nothing was applied: ${messageOf(error)}`;
  }
}
