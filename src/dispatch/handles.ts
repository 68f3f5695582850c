// The handle store: for each named agent a record, a transcript and a lock. The record is a stored format.
import { appendFileSync, existsSync, mkdirSync, readdirSync, readFileSync, rmSync, truncateSync } from "node:fs";
import { dirname, join } from "node:path";
import pLimit, { type LimitFunction } from "p-limit";
import writeFileAtomic from "write-file-atomic";
import type { Workspace } from "../catalog/project.ts";
import type { AgentOptions, PreparedAgent } from "../prepare/prepare.ts";
import { isPreparation } from "../prepare/stored.ts";
import { RoleError } from "../util/errors.ts";
import { tryLock } from "../util/lock.ts";
import { cached } from "../util/memo.ts";
import { checkName } from "../util/names.ts";
import { fingerprint, isRecord } from "../util/text.ts";

const VERSION = 1;

export interface HandleRecord {
  options: AgentOptions;
  agent: PreparedAgent;
  /** When a task last began or was answered. */
  usedAt: string;
  /** Whether the transcript has held an answer, so that its loss is noticed. */
  answered?: boolean;
  requests: { id: string; task: string; text?: string }[];
  /** The request that began last and has no saved answer, and how many entries the transcript had by then. */
  running?: { id: string; from: number };
}

const projectFolder = ({ agentDir, root }: Pick<Workspace, "agentDir" | "root">): string =>
  join(agentDir, "pi-roles", "handles", fingerprint(root));

/** By record path. A module variable, because the calls that must queue can come from any conversation in the process. */
const queues = new Map<string, LimitFunction>();

export class Handle {
  readonly name: string;
  /** The id of the conversation that it belongs to; absent if it belongs to the project. */
  readonly conversation?: string;
  readonly path: string;

  constructor(workspace: Pick<Workspace, "agentDir" | "root">, name: string, conversation?: string) {
    this.name = checkName(name, "handle").toLowerCase();
    this.conversation = conversation && checkName(conversation, "conversation");
    this.path = join(projectFolder(workspace), conversation ?? "", `${this.name}.json`);
  }

  static list(workspace: Workspace): Handle[] {
    const folder = projectFolder(workspace);
    const files = existsSync(folder) ? readdirSync(folder, { recursive: true, encoding: "utf8" }) : [];
    return files.sort().flatMap((file) => {
      const [, conversation, name] = /^(?:([^/\\]+)[/\\])?([^/\\]+)\.json$/.exec(file) ?? [];
      return name ? new Handle(workspace, name, conversation) : [];
    });
  }

  /** Runs `job` as the only user of this handle: after this process's earlier calls, and never beside another's. */
  async exclusively<T>(job: () => Promise<T>): Promise<T> {
    const queue = cached(queues, this.path, () => pLimit(1));
    return queue(async () => {
      let release: (() => void) | undefined;
      try {
        mkdirSync(dirname(this.path), { recursive: true, mode: 0o700 });
        const lock = tryLock(`${this.path}.lock`);
        if (typeof lock === "string") {
          throw new RoleError(
            "HANDLE_BUSY",
            `the handle "${this.name}" is in use by ${lock}. Try again when that has finished, or use another handle.`,
          );
        }
        release = lock;
        return await job();
      } finally {
        release?.();
        if (!queue.pendingCount) queues.delete(this.path);
      }
    });
  }

  read(): HandleRecord | undefined {
    if (!existsSync(this.path)) return undefined;
    const record = parse(readFileSync(this.path, "utf8"));
    if (Number(record.version) > VERSION) throw this.incompatible("its record is from a newer pi-roles");
    if (
      record.version !== VERSION ||
      !isRecord(record.options) ||
      !isPreparation(record.agent) ||
      !Array.isArray(record.requests)
    ) {
      throw this.incompatible("its record is damaged");
    }
    return record as unknown as HandleRecord;
  }

  write(record: HandleRecord): void {
    writeFileAtomic.sync(this.path, JSON.stringify({ version: VERSION, ...record }), { mode: 0o600 });
  }

  /** The path of the child's conversation, ready to be appended to. */
  transcript({ answered }: HandleRecord): string {
    const path = `${this.path}l`;
    appendFileSync(path, "", { mode: 0o600 });
    const bytes = readFileSync(path);
    const whole = bytes.lastIndexOf("\n") + 1;
    const opensWell = parse(bytes.toString("utf8", 0, Math.max(0, bytes.indexOf("\n")))).type === "session";
    if (!opensWell && (answered || whole)) throw this.incompatible("its conversation is damaged or gone");
    // A killed process can leave half a line, which would spoil the next one too.
    if (whole < bytes.length) truncateSync(path, whole);
    return path;
  }

  forget(): void {
    for (const path of [this.path, `${this.path}l`]) rmSync(path, { force: true });
  }

  incompatible(cause: string): RoleError {
    const wayOut =
      "The record is kept: undo that change, use another handle, or drop this one with `handles --forget`.";
    return new RoleError("RESUME_INCOMPATIBLE", `the handle "${this.name}" cannot continue: ${cause}. ${wayOut}`, {
      path: this.path,
    });
  }
}

function parse(text: string): Record<string, unknown> {
  try {
    return { ...JSON.parse(text) };
  } catch {
    return {};
  }
}
