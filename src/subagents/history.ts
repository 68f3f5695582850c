// The runs that there have been: on disk, or under `--no-session` only the latest, in memory.
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { findProjects } from "../catalog/project.ts";
import type { Message } from "../host/host.ts";
import type { Inventory } from "../host/inventory.ts";
import { messageOf } from "../util/errors.ts";
import { once } from "../util/memo.ts";
import { hasEnded, type RunRecord } from "./record.ts";
import { recover, savedMessages } from "./recovery.ts";
import { RunStore } from "./store.ts";

const MOST_IN_MEMORY = 50;

export class History {
  /** Set by the bin, whose Pi has no conversation to keep although its runs are kept. */
  alwaysKeeps = false;
  readonly #inventory: Inventory;
  readonly #store = once(() => new RunStore(this.#inventory.agentDir, findProjects(this.#inventory.ctx().cwd).root));
  readonly #inMemory = new Map<string, { record: RunRecord; messages: Message[] }>();
  readonly #scratch = once(() => {
    const folder = mkdtempSync(join(tmpdir(), "pi-roles-"));
    process.once("exit", () => rmSync(folder, { recursive: true, force: true }));
    return folder;
  });

  constructor(inventory: Inventory) {
    this.#inventory = inventory;
  }

  get #keeps(): boolean {
    return this.alwaysKeeps || this.#inventory.session().sessionManager.isPersisted();
  }

  open(record: RunRecord): void {
    if (this.#keeps) this.#store().open(record);
  }

  save(record: RunRecord): void {
    if (this.#keeps) this.#store().write(record);
    // It has ended and is not in memory, so another Pi stored it.
    else if (hasEnded(record) && !this.#inMemory.has(record.id)) this.#store().write(record);
    // Changes in a worktree must be found again even so. Nothing of the conversation is written with them.
    else if (record.worktree) this.#store().open({ ...record, task: "", text: "" });
  }

  createTranscript(id: string, ofHandle?: string): string | undefined {
    return this.#keeps ? this.#store().createTranscript(id, ofHandle) : undefined;
  }

  /** A full disk costs the record, not the result. */
  end(record: RunRecord, messages: Message[]): void {
    try {
      if (this.#keeps) this.#store().write(record);
      else if (!record.worktree) this.#store().remove(record.id);
    } catch (error) {
      record.notes.push(`Its record could not be kept: ${messageOf(error)}`);
    }
    if (this.#keeps) return;
    this.#inMemory.set(record.id, { record, messages });
    for (const id of [...this.#inMemory.keys()].slice(0, -MOST_IN_MEMORY)) this.#inMemory.delete(id);
  }

  /** Its result has reached its parent. */
  delivered(id: string): void {
    if (this.#keeps) this.#store().close(id);
  }

  /** This project's runs, the newest first. A run that is still working is as it was when it began. */
  list(): RunRecord[] {
    const inMemory = [...this.#inMemory.values()].map(({ record }) => record).reverse();
    return [...inMemory, ...this.#store().list()];
  }

  find(id: string): RunRecord | undefined {
    return this.#inMemory.get(id)?.record ?? this.#store().read(id);
  }

  /** Writes the run's answer to a file that lasts as long as its record, and gives the path. */
  saveAnswer({ id, text }: RunRecord): string {
    const path = join(this.#keeps ? this.#store().folder : this.#scratch(), `${id}.md`);
    mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    writeFileSync(path, text, { mode: 0o600 });
    return path;
  }

  messagesOf(record: RunRecord): Message[] {
    return this.#inMemory.get(record.id)?.messages ?? savedMessages(record);
  }

  /** What earlier Pis left: the runs that were found unfinished just now, and all whose result no parent has had. */
  async leftOver(): Promise<{ recovered: RunRecord[]; undelivered: RunRecord[] }> {
    const undelivered = this.#store().leftOver();
    return { recovered: await recover(this.#store(), undelivered), undelivered };
  }

  removeOld(): void {
    try {
      this.#store().removeOld();
    } catch {
      // The next Pi tries again.
    }
  }
}
