// A lock between processes that is taken over only from a process that is gone. The usual libraries take over on
// a timer, which would put two agents in one conversation after a laptop has slept.
//
// The lock is a folder with one file, named for its owner. Renaming a folder onto it succeeds only while it is
// absent or empty, and a dead owner's file has a name of its own, so no two contenders can both win.
import { randomUUID } from "node:crypto";
import { mkdirSync, readdirSync, readFileSync, renameSync, rmdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { hostname, uptime } from "node:os";
import { join } from "node:path";

const MACHINE = encodeURIComponent(hostname());

export const ownerName = (): string => `${process.pid}@${MACHINE}`;

/** Gives a function that releases the lock, or else who holds it. The caller keeps its own process from asking twice. */
export function tryLock(path: string): (() => void) | string {
  const owner = `${ownerName()}@${randomUUID()}`;
  const claim = `${path}.${randomUUID()}`;
  mkdirSync(claim, { mode: 0o700 });
  try {
    writeFileSync(join(claim, owner), "", { mode: 0o600 });
    for (let tries = 0; ; tries++) {
      // Windows answers EPERM for a folder that is in the way, even an empty one, and for a real refusal alike.
      const taken = ["ENOTEMPTY", "EEXIST", ...(process.platform === "win32" && tries < 100 ? ["EPERM"] : [])];
      if (tolerating(taken, () => renameSync(claim, path)) !== null) return () => evict(path, owner);
      const [holder] = tolerating(["ENOENT"], () => readdirSync(path)) ?? [];
      if (holder && isOwnerAlive(holder, join(path, holder)))
        return `process ${holder.split("@").slice(0, 2).join(" on ")}`;
      evict(path, holder);
    }
  } finally {
    rmSync(claim, { recursive: true, force: true });
  }
}

function evict(path: string, owner: string | undefined): void {
  if (owner) rmSync(join(path, owner), { force: true });
  tolerating(["ENOTEMPTY", "EEXIST", "ENOENT"], () => rmdirSync(path));
}

/** Whether the other process that wrote its name as `owner`, when it made `file`, is still there. */
export function isOwnerAlive(owner: string, file: string): boolean {
  const [pid, machine] = owner.split("@");
  if (machine !== MACHINE) return true;
  // Process ids are used again: after a restart of the machine, and by us in a new container.
  const since = statSync(file, { throwIfNoEntry: false })?.mtimeMs ?? 0;
  if (Number(pid) === process.pid || since < Date.now() - (uptime() + 60) * 1000) return false;
  return isRunning(Number(pid));
}

export function isRunning(pid: number): boolean {
  try {
    process.kill(pid, 0);
    // In a container without an init, a killed process stays in the table as a zombie.
    return !tolerating(["ENOENT", "ESRCH"], () => /\) Z [^)]*$/.test(readFileSync(`/proc/${pid}/stat`, "utf8")));
  } catch (error) {
    return (error as NodeJS.ErrnoException).code === "EPERM";
  }
}

function tolerating<T>(codes: string[], job: () => T): T | null {
  try {
    return job();
  } catch (error) {
    if (codes.includes((error as NodeJS.ErrnoException).code ?? "")) return null;
    throw error;
  }
}
