// Named agents. Each has a record, a transcript and a lock. The record is a stored format.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import { SessionManager } from "@mariozechner/pi-coding-agent";
import { sync as writeFileAtomic } from "write-file-atomic";
import { findProjects } from "../catalog/project.ts";
import type { Inventory } from "../host/inventory.ts";
import { isPreparedAgent, type PreparedAgent } from "../prepare/agent.ts";
import type { AgentOptions } from "../prepare/prepare.ts";
import { RoleError } from "../util/errors.ts";
import { tryLock } from "../util/lock.ts";
import { cached } from "../util/memo.ts";
import { checkName } from "../util/names.ts";
import { fingerprint, isRecord } from "../util/text.ts";
import type { Branch } from "./worktree.ts";

const VERSION = 1;

export interface HandleRecord {
  options: AgentOptions;
  agent: PreparedAgent;
  /** When a task last began or was answered. */
  usedAt: string;
  /** Whether the transcript has held an answer, so that its loss is noticed. */
  answered?: boolean;
  /** `run` is the id of the run that last worked on it. Older records have none. */
  requests: { id: string; task: string; text?: string; run?: string }[];
  /** The request that began last and has no saved answer, and how many entries the transcript had by then. */
  running?: { id: string; from: number };
  /** What its last task left, with isolation. */
  branch?: Branch;
}

export class Handles {
  readonly #inventory: Inventory;
  /** By path, so that the calls for one handle meet in one queue. */
  readonly #known = new Map<string, Handle>();

  constructor(inventory: Inventory) {
    this.#inventory = inventory;
  }

  get #folder(): string {
    const { root } = findProjects(this.#inventory.ctx().cwd);
    return join(this.#inventory.agentDir, "pi-roles", "handles", fingerprint(root));
  }

  /** `owner` is the id of the conversation that it belongs to; without one it is the project's. */
  get(name: string, owner?: string): Handle {
    const lower = checkName(name, "handle").toLowerCase();
    const path = join(this.#folder, owner ? checkName(owner, "conversation") : "", `${lower}.json`);
    // A conversation that is not kept cannot come back for its handles, so they are not kept either.
    const isKept = !owner || this.#inventory.session().sessionManager.isPersisted();
    return cached(this.#known, path, () => new (isKept ? Handle : MemoryHandle)(lower, owner, path));
  }

  list(): Handle[] {
    const files = existsSync(this.#folder) ? readdirSync(this.#folder, { recursive: true, encoding: "utf8" }) : [];
    return files.sort().flatMap((file) => {
      const [, owner, name] = /^(?:([^/\\]+)[/\\])?([^/\\]+)\.json$/.exec(file) ?? [];
      const path = join(this.#folder, file);
      return name ? cached(this.#known, path, () => new Handle(name, owner, path)) : [];
    });
  }

  /** Such as `worker-2`. No later call gets the same. */
  unusedName(role: string, owner: string | undefined): string {
    const stem =
      role
        .toLowerCase()
        .replace(/[^\p{L}\p{N}_]+/gu, "-")
        .replace(/^-/, "")
        .slice(0, 50) || "run";
    for (let number = 1; ; number++) {
      const size = this.#known.size;
      const { name, path } = this.get(`${stem}-${number}`, owner);
      if (this.#known.size > size && !existsSync(path)) return name;
    }
  }
}

export class Handle {
  readonly name: string;
  readonly owner?: string;
  readonly path: string;
  #turn: Promise<unknown> = Promise.resolve();

  constructor(name: string, owner: string | undefined, path: string) {
    this.name = name;
    this.owner = owner;
    this.path = path;
  }

  get transcriptPath(): string {
    return this.path.replace(/\.json$/, ".jsonl");
  }

  /** Makes the caller its only user, after this process's earlier calls, until it calls the function that this gives. */
  async take(): Promise<() => void> {
    const earlier = this.#turn;
    let next = () => {};
    this.#turn = new Promise<void>((resolve) => {
      next = resolve;
    });
    await earlier;
    try {
      const unlock = this.lock();
      return () => {
        unlock();
        next();
      };
    } catch (error) {
      next();
      throw error;
    }
  }

  async exclusively<T>(job: () => T | Promise<T>): Promise<T> {
    const release = await this.take();
    try {
      return await job();
    } finally {
      release();
    }
  }

  protected lock(): () => void {
    mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
    const lock = tryLock(`${this.path}.lock`);
    if (typeof lock !== "string") return lock;
    const wayOut = "Try again when that has finished, or use another handle.";
    throw new RoleError("HANDLE_BUSY", `the handle "${this.name}" is in use by ${lock}. ${wayOut}`);
  }

  read(): HandleRecord | undefined {
    if (!existsSync(this.path)) return undefined;
    const record = parse(readFileSync(this.path, "utf8"));
    if (Number(record.version) > VERSION) throw this.incompatible("its record is from a newer pi-roles");
    const isWhole = isRecord(record.options) && isPreparedAgent(record.agent) && Array.isArray(record.requests);
    if (record.version !== VERSION || !isWhole) throw this.incompatible("its record is damaged");
    return record as unknown as HandleRecord;
  }

  write(record: HandleRecord): void {
    writeFileAtomic(this.path, JSON.stringify({ version: VERSION, ...record }), { mode: 0o600 });
  }

  /** The child's conversation, ready to be added to. */
  openTranscript({ answered }: HandleRecord, cwd: string): SessionManager {
    const path = this.transcriptPath;
    appendFileSync(path, "", { mode: 0o600 });
    const bytes = readFileSync(path);
    const whole = bytes.lastIndexOf("\n") + 1;
    const lines = bytes
      .toString("utf8", 0, whole)
      .split("\n")
      .filter((line) => line.trim())
      .map(parse);
    const [header] = lines;
    // 0.73.1 writes the header a second time with the first answer.
    const entries = lines.filter(({ type }) => type !== "session");
    // Pi skips a line that it cannot read, and then knows nothing of what came before it.
    const ids = new Set(entries.map(({ id }) => id));
    const isLinked = entries.every(({ id, parentId }) => id && (parentId === null || ids.has(parentId)));
    const hasLostAll = answered && !entries.length;
    if ((header && header.type !== "session") || !isLinked || hasLostAll)
      throw this.incompatible("its conversation is damaged or gone");
    // A killed process can leave half a line, which would spoil the next one too.
    if (whole < bytes.length) truncateSync(path, whole);
    return SessionManager.open(path, undefined, cwd);
  }

  forget(): void {
    for (const path of [this.path, this.transcriptPath]) rmSync(path, { force: true });
  }

  incompatible(cause: string): RoleError {
    const wayOut =
      "The record is kept: undo that change, use another handle, or drop this one with `handles --forget`.";
    return new RoleError("RESUME_INCOMPATIBLE", `the handle "${this.name}" cannot continue: ${cause}. ${wayOut}`, {
      path: this.path,
    });
  }
}

class MemoryHandle extends Handle {
  #record?: HandleRecord;
  #transcript?: SessionManager;

  protected override lock = () => () => {};
  override read = () => this.#record;

  override write(record: HandleRecord): void {
    this.#record = record;
  }

  override openTranscript(_record: HandleRecord, cwd: string): SessionManager {
    this.#transcript ??= SessionManager.inMemory(cwd);
    return this.#transcript;
  }
}

function parse(text: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}
