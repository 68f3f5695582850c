// Runs on disk, owner-only: a record and a transcript for each, and a mark until its parent has had its result.
import { existsSync, linkSync, mkdirSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { sync as writeFileAtomic } from "write-file-atomic";
import { isOwnerAlive, ownerName } from "../util/lock.ts";
import { fingerprint, isRecord } from "../util/text.ts";
import { hasEnded, type RunRecord } from "./record.ts";

const HOUR_MS = 60 * 60 * 1000;
const KEPT_MS = 30 * 24 * HOUR_MS;

export class RunStore {
  readonly #top: string;
  readonly folder: string;
  readonly #open: string;

  constructor(agentDir: string, root: string) {
    this.#top = join(agentDir, "pi-roles", "runs");
    this.folder = join(this.#top, fingerprint(root));
    this.#open = join(this.folder, "open");
  }

  /** Marks the run as this process's, and writes its first record. */
  open(record: RunRecord): void {
    mkdirSync(this.#open, { recursive: true, mode: 0o700 });
    writeFileSync(join(this.#open, record.id), ownerName(), { mode: 0o600 });
    this.write(record);
  }

  /** Its result has reached its parent. */
  close(id: string): void {
    rmSync(join(this.#open, id), { force: true });
  }

  remove(id: string): void {
    this.close(id);
    rmSync(join(this.folder, `${id}.json`), { force: true });
  }

  /** It must outlast a killed process, not a power cut, and a dispatch should not wait for the disk. */
  write(record: RunRecord): void {
    writeFileAtomic(join(this.folder, `${record.id}.json`), JSON.stringify(record), {
      mode: 0o600,
      fsync: false,
    });
  }

  /** Makes the run's transcript: an empty file, or a second name for that of its handle. */
  createTranscript(id: string, ofHandle?: string): string {
    const path = join(this.folder, `${id}.jsonl`);
    try {
      if (ofHandle) linkSync(ofHandle, path);
      else writeFileSync(path, "", { mode: 0o600 });
      return path;
    } catch (error) {
      // Not every file system has hard links.
      if (ofHandle) return ofHandle;
      throw error;
    }
  }

  read(id: string): RunRecord | undefined {
    try {
      const record: unknown = JSON.parse(readFileSync(join(this.folder, `${id}.json`), "utf8"));
      return isRecord(record) && record.version === 1 ? (record as unknown as RunRecord) : undefined;
    } catch {
      return undefined;
    }
  }

  /** This project's runs, the newest first. */
  list(): RunRecord[] {
    const ids = namesIn(this.folder).flatMap((name) => /^(.*)\.json$/.exec(name)?.[1] ?? []);
    return ids.flatMap((id) => this.read(id) ?? []).sort((a, b) => b.startedAt.localeCompare(a.startedAt));
  }

  /** The runs whose result no parent has had, other than those of another Pi that is still there. */
  leftOver(): RunRecord[] {
    return namesIn(this.#open).flatMap((id) => {
      const mark = join(this.#open, id);
      try {
        const owner = readFileSync(mark, "utf8");
        const record = isOwnerAlive(owner, mark) ? undefined : this.read(id);
        // An app may hold several conversations in this one process.
        const isOfThisProcess = owner === ownerName() && statSync(mark).mtimeMs >= performance.timeOrigin;
        return record && (hasEnded(record) || !isOfThisProcess) ? record : [];
      } catch {
        return [];
      }
    });
  }

  /** In every project, so that one which is never opened again does not keep its transcripts for ever. */
  removeOld(): void {
    const stamp = join(this.#top, "tidied");
    const tidiedAt = statSync(stamp, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    if (!existsSync(this.#top) || tidiedAt > Date.now() - HOUR_MS) return;
    writeFileSync(stamp, "", { mode: 0o600 });
    const folders = namesIn(this.#top).flatMap((project) => [
      join(this.#top, project),
      join(this.#top, project, "open"),
    ]);
    for (const path of folders.flatMap((folder) => namesIn(folder).map((name) => join(folder, name)))) {
      const stats = statSync(path, { throwIfNoEntry: false });
      if (stats?.isFile() && stats.mtimeMs < Date.now() - KEPT_MS) rmSync(path, { force: true });
    }
  }
}

const namesIn = (folder: string): string[] => (existsSync(`${folder}/.`) ? readdirSync(folder) : []);
