// The runs that `runs` can reach, working or ended, and all that the user can do with one.
import type { Message } from "../host/host.ts";
import { writeCall } from "../session/guard.ts";
import { hasEnded, labelOf, type RunRecord } from "../subagents/record.ts";
import type { Run } from "../subagents/run.ts";
import type { Runs } from "../subagents/runs.ts";
import { linesOf, resultOf, type Shown } from "../subagents/views.ts";
import { apply } from "../subagents/work.ts";
import { diffOfBranch, diffSoFar } from "../subagents/worktree.ts";
import type { Passage } from "../ui/passages.ts";
import type { RunLine } from "../ui/run-lines.ts";
import type { RunResult } from "../ui/run-result.ts";
import type { Action, RunSource } from "../ui/runs-screen.ts";
import { cached } from "../util/memo.ts";

export class RunList implements RunSource {
  readonly #runs: Runs;
  /** A working run fills in its own record, so one that ends while this list is open is still up to date. */
  readonly #records = new Map<string, RunRecord>();
  readonly #savedMessages = new Map<string, Message[]>();

  /** It has the `earlier` runs, and any that work in this Pi. Of two records with one id, the first counts. */
  constructor(runs: Runs, earlier: readonly RunRecord[]) {
    this.#runs = runs;
    for (const record of earlier) cached(this.#records, record.id, () => record);
    this.records();
  }

  /** Those that are working in the order of the widget, then the others, the newest first. */
  records(): RunRecord[] {
    const live = new Set(this.#runs.live().map(({ record }) => record));
    for (const record of live) this.#records.set(record.id, record);
    const others = [...this.#records.values()].filter((record) => !live.has(record));
    return [...live, ...others.sort((a, b) => Date.parse(b.startedAt) - Date.parse(a.startedAt))];
  }

  record(id: string): RunRecord {
    const record = this.#records.get(id);
    if (!record) throw new Error(`There is no run "${id}".`);
    return record;
  }

  lines(): RunLine[] {
    return linesOf(this.records().map(({ id }) => this.#shown(id)));
  }

  result(id: string): RunResult {
    return resultOf(this.#shown(id));
  }

  actions(id: string): Action[] {
    const { branch, diff, worktree } = this.record(id);
    if (this.#live(id)) return ["diff", "steer", "stop"];
    if (branch && !branch.applied) return ["diff", "apply"];
    return branch || diff || worktree ? ["diff"] : [];
  }

  transcript(id: string): Passage[] {
    const record = this.record(id);
    const run = this.#live(id);
    const messages = run
      ? (run.controls?.messages() ?? [])
      : cached(this.#savedMessages, id, () => this.#runs.history.messagesOf(record));
    // It has not begun, or its transcript was not kept.
    const outline: Passage[] = [
      { kind: "prompt", text: record.task },
      { kind: "answer", text: record.text },
    ];
    const { cause = "", notes } = this.result(id);
    const ending = hasEnded(record) ? [cause, ...notes].map((text): Passage => ({ kind: "note", text })) : [];
    return [...(messages.length ? messages.flatMap(passagesOf) : outline), ...ending].filter(({ text }) =>
      /\S/.test(text),
    );
  }

  async diff(id: string): Promise<string> {
    const { branch, worktree, diff = "" } = this.record(id);
    const run = this.#live(id);
    if (run) return run.controls?.diff() ?? "";
    return branch ? diffOfBranch(branch) : worktree ? diffSoFar(worktree) : diff;
  }

  steer(id: string, text: string): string {
    const run = this.#working(id);
    if (!run.steer(text)) throw new Error(`${labelOf(run.record)} has finished its work, so nothing was sent.`);
    return `Sent to ${labelOf(run.record)}, which reads it before its next request.`;
  }

  async stop(id: string): Promise<string> {
    const record = await this.#working(id).stop("the user stopped it");
    return record.status === "stopped" ? `Stopped ${labelOf(record)}.` : `${labelOf(record)} had already ended.`;
  }

  async apply(id: string): Promise<string> {
    const record = this.record(id);
    const { branch } = record;
    if (!hasEnded(record)) throw new Error(`${labelOf(record)} is still working. Wait for it, or stop it first.`);
    if (!branch)
      throw new Error(
        `${labelOf(record)} has no branch${record.files.length ? ": it changed your files directly" : ""}.`,
      );
    if (branch.applied)
      return `${branch.name} was applied already, so nothing changed. To take it again: git cherry-pick -n ${branch.base}..${branch.name}`;
    const failure = await apply(record);
    if (failure) throw new Error(failure);
    // A handle's tasks add to one branch until that is applied.
    for (const other of this.#records.values()) {
      if (other.branch?.name !== branch.name || other.branch.base !== branch.base) continue;
      other.branch.applied = true;
      this.#runs.history.save(other);
    }
    return `Applied ${branch.name} (${branch.diffstat}). Nothing is staged or committed.`;
  }

  #live(id: string): Run | undefined {
    return this.#runs.live().find(({ record }) => record.id === id);
  }

  #shown(id: string): Shown {
    return this.#live(id) ?? { record: this.record(id), activity: "working in another Pi" };
  }

  #working(id: string): Run {
    const run = this.#live(id);
    if (run) return run;
    const record = this.record(id);
    const why = hasEnded(record) ? "has ended" : "is working in another Pi, and only that one can steer or stop it";
    throw new Error(`${labelOf(record)} ${why}.`);
  }
}

function passagesOf(message: Message): Passage[] {
  if (message.role === "assistant") {
    const said = message.content.flatMap((block): Passage[] => {
      if (block.type === "text") return [{ kind: "answer", text: block.text }];
      if (block.type === "thinking") return [{ kind: "thinking", text: block.thinking }];
      if (block.type !== "toolCall") return [];
      return [{ kind: "call", text: writeCall({ tool: block.name, input: block.arguments ?? {} }) }];
    });
    return message.stopReason === "error" ? [...said, { kind: "error", text: message.errorMessage ?? "" }] : said;
  }
  if (message.role !== "user" && message.role !== "toolResult") return [];
  const { content } = message;
  const text =
    typeof content === "string"
      ? content
      : content.map((block) => (block.type === "text" ? block.text : "[image]")).join("\n");
  return [{ kind: message.role === "user" ? "prompt" : message.isError ? "error" : "result", text }];
}
