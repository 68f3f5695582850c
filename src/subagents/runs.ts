// The process's one registry of runs. It owns the limits on them, their handles and records, and their shutdown.
import { randomBytes } from "node:crypto";
import { SessionManager } from "@mariozechner/pi-coding-agent";
import type { Image } from "../host/host.ts";
import type { PreparedAgent } from "../prepare/agent.ts";
import type { AgentOptions } from "../prepare/prepare.ts";
import { explain, MAX, RoleError } from "../util/errors.ts";
import { fingerprint } from "../util/text.ts";
import type { Budget } from "./budget.ts";
import { Changes } from "./changes.ts";
import type { ChildMaker } from "./child.ts";
import { Handles } from "./handles.ts";
import { History } from "./history.ts";
import { beginTask, type HandleTask } from "./named.ts";
import { type Caller, notesOn, prepareSubagent } from "./preparation.ts";
import { newHandleNote, type RunRecord } from "./record.ts";
import { Run } from "./run.ts";
import { Slots } from "./slots.ts";
import { type Workshop, work } from "./work.ts";

export interface Job {
  caller: Caller;
  /** `role` may be left out for a handle that exists. */
  options: Partial<AgentOptions>;
  task: string;
  images?: Image[];
  /** `owner` is the id of the conversation that it belongs to; without one it is the project's. */
  handle?: { name: string; owner?: string; requestId?: string };
  /** Asks for the user's review even if the role does not. Nothing turns a role's own gate off. */
  gate?: boolean;
  /** Can only lower the role's. */
  budget?: Budget;
  /** Present if the caller can take a result later. `wanted` is its own wish; without one the role decides. */
  background?: { wanted?: boolean; owner?: string };
  /** Stops a run that the caller waits for. */
  signal?: AbortSignal;
}

export class Runs {
  readonly handles: Handles;
  readonly history: History;
  readonly slots = new Slots(MAX.runsAtOnce);
  readonly #workshop: Workshop;
  /** Each with the count of runs that the user's prompt, which it goes back to, has started. */
  readonly #live = new Map<Run, { started: number }>();
  readonly #listeners = new Set<(run: Run) => void>();
  #prompt = { started: 0 };
  #closedBecause?: string;

  constructor(maker: ChildMaker) {
    this.handles = new Handles(maker.library.inventory);
    this.history = new History(maker.library.inventory);
    this.#workshop = {
      ...maker,
      slots: this.slots,
      changes: new Set(),
      save: (record) => this.history.save(record),
      stopChildrenOf: (run) => this.#stop((other) => other.parent === run, `its parent, ${run.record.role}, ended`),
    };
  }

  /** The runs that have not ended, the oldest first. */
  live(): Run[] {
    return [...this.#live.keys()];
  }

  /** Calls `listener` after every change to any run, until the function that this gives is called. */
  subscribe(listener: (run: Run) => void): () => void {
    this.#listeners.add(listener);
    return () => this.#listeners.delete(listener);
  }

  notePrompt(): void {
    this.#prompt = { started: 0 };
  }

  /** Resolves once the role is prepared, and throws if it cannot be. What happens after that is in the run's result. */
  async start(job: Job): Promise<{ run: Run; replayed: boolean }> {
    const { caller, options, task } = job;
    const { library } = this.#workshop;
    if ((caller.run?.depth ?? 0) >= MAX.subagentDepth)
      throw new RoleError("LIMIT_EXCEEDED", `subagents go at most ${MAX.subagentDepth} deep. Do this task yourself.`);

    let { handle } = job;
    const fresh = handle ? undefined : await prepareSubagent(library, caller, { ...options, role: options.role ?? "" });
    const inBackground = (agent: PreparedAgent) =>
      Boolean(job.background && (job.background.wanted ?? agent.background));
    if (fresh && inBackground(fresh)) {
      const owner = job.background?.owner;
      handle = { name: this.handles.unusedName(fresh.role, owner), owner };
    }
    const runId = Date.now().toString(36) + randomBytes(3).toString("hex");
    const named =
      handle &&
      (await beginTask(this.handles.get(handle.name, handle.owner), {
        ...handle,
        library,
        caller,
        options,
        task,
        fresh,
        runId,
      }));
    const agent = withBudget(named?.agent ?? (fresh as PreparedAgent), job.budget);
    try {
      const record = this.#newRecord(runId, job, agent, named, inBackground(agent));
      if (!named?.answered) return { run: this.#begin(record, job, agent, named), replayed: named?.replayed ?? false };
      // Nothing runs and nothing is stored, so the handle's latest run is still the one that did the work.
      const { text, run: id } = named.answered;
      const earlier = (id && this.history.find(id)) || { ...record, endedAt: record.startedAt };
      const notes = earlier.notes.filter((note) => note !== newHandleNote(earlier));
      const answered: RunRecord = { ...earlier, status: "done", reason: undefined, text, notes };
      return { run: new Run(answered, agent, undefined, async () => named.release()), replayed: true };
    } catch (error) {
      named?.release();
      throw error;
    }
  }

  /** Stops every run, and starts no more. */
  async shutDown(reason: string): Promise<void> {
    this.#closedBecause = reason;
    await this.#stop(() => true, reason);
  }

  #stop(which: (run: Run) => boolean, reason: string): Promise<unknown> {
    return Promise.all(
      this.live()
        .filter(which)
        .map((run) => run.stop(reason)),
    );
  }

  #newRecord(
    id: string,
    job: Job,
    agent: PreparedAgent,
    named: HandleTask | undefined,
    background: boolean,
  ): RunRecord {
    return {
      version: 1,
      id,
      role: agent.role,
      task: job.task,
      handle: named?.name,
      handleOwner: job.handle ? job.handle.owner : named && job.background?.owner,
      conversation: this.#workshop.library.inventory.ctx().sessionManager.getSessionId(),
      parent: job.caller.run?.record.id,
      background,
      status: this.slots.isFull ? "queued" : "running",
      text: "",
      notes: notesOn(agent),
      model: agent.model,
      turns: 0,
      files: [],
      refused: [],
      startedAt: new Date().toISOString(),
    };
  }

  #begin(record: RunRecord, job: Job, agent: PreparedAgent, named: HandleTask | undefined): Run {
    const { background } = record;
    const { caller, signal } = job;
    const { library } = this.#workshop;
    const prompt = (caller.run && this.#live.get(caller.run)) ?? this.#prompt;
    const { maxRuns } = library.recent().settings;
    if (prompt.started >= maxRuns) {
      const message = `one prompt starts at most ${maxRuns} subagents (roles.maxRuns). Do this task yourself.`;
      throw new RoleError("LIMIT_EXCEEDED", message);
    }
    prompt.started++;

    this.history.open(record);
    const run = new Run(record, agent, caller.run, (self) => this.#run(self, job, named));
    run.isGated = Boolean(job.gate) || agent.gate === "operator";
    this.#live.set(run, prompt);
    // Its place in the queue is taken now, so that the next run knows whether it must wait.
    void this.slots.take(run);
    run.activity = record.status === "queued" ? "queued" : "working";
    run.subscribe(() => {
      for (const listener of this.#listeners) listener(run);
    });

    const abort = () => void run.stop("it was aborted");
    if (this.#closedBecause) void run.stop(this.#closedBecause);
    if (caller.run?.signal.aborted) abort();
    if (!background && signal?.aborted) abort();
    if (!background) signal?.addEventListener("abort", abort);
    void run.result.then(() => signal?.removeEventListener("abort", abort));
    return run;
  }

  async #run(run: Run, job: Job, named: HandleTask | undefined): Promise<void> {
    const { record } = run;
    let outcome: Partial<RunRecord>;
    try {
      run.update();
      await this.slots.take(run);
      if (run.signal.aborted) outcome = { status: "stopped", reason: String(run.signal.reason) };
      else {
        run.update({ status: "running" }, "working");
        outcome = await work(run, this.#assignment(run, job, named), this.#workshop);
      }
    } catch (error) {
      outcome = { status: "failed", reason: explain(error) };
    }
    record.endEntry = named?.transcript.getBranch().length;
    try {
      named?.finish({ ...record, ...outcome });
    } catch (error) {
      record.notes.push(`Its handle could not be saved: ${explain(error)}`);
    }
    named?.release();
    this.slots.release(run);
    this.#live.delete(run);
    Object.assign(record, outcome, { endedAt: new Date().toISOString() });
    Changes.prune(this.#workshop.changes);
    this.history.end(record, run.controls?.messages() ?? []);
    run.controls = undefined;
    run.update();
  }

  #assignment({ record }: Run, job: Job, named: HandleTask | undefined) {
    return {
      caller: job.caller,
      prompt: named?.prompt ?? job.task,
      images: job.images,
      worktreeName: named ? fingerprint(named.key) : record.id,
      earlierBranch: named?.branch,
      notePlan: named?.notePlan,
      openTranscript: (cwd: string) => {
        record.transcript = this.history.createTranscript(record.id, named?.transcript.getSessionFile());
        record.firstEntry = named?.transcript.getBranch().length;
        if (named) return named.transcript;
        return record.transcript
          ? SessionManager.open(record.transcript, undefined, cwd)
          : SessionManager.inMemory(cwd);
      },
    };
  }
}

function withBudget(agent: PreparedAgent, budget: Budget = {}): PreparedAgent {
  const lowered = Object.entries(budget).flatMap(([key, limit]) =>
    limit === undefined ? [] : [[key, Math.min(limit, agent[key as keyof Budget] ?? limit)]],
  );
  return { ...agent, ...Object.fromEntries(lowered) };
}
