// Pi's end of the `pi-roles` bin: what the bin sends, and stopping when the bin does.
import { existsSync, readlinkSync } from "node:fs";
import { isRunning } from "../util/lock.ts";

export interface ShellRequest {
  args: string[];
  /** What was piped into `run`. */
  stdin: string;
  pid: number;
  /** On Linux, where `pid` has its meaning. */
  pidNamespace?: string;
}

const CHECK_EVERY_MS = 50;
/** For Pi and its extensions to shut down. */
const GRACE_MS = 5000;

export const shellRequestIn = (line: string): ShellRequest | undefined =>
  line.startsWith('{"args":[') ? JSON.parse(line) : undefined;

/** Ends this Pi when the bin ends. A killed bin cannot say so, so we look. The signal aborts first. */
export function endWithBin({ pid, pidNamespace }: ShellRequest): AbortSignal {
  const ending = new AbortController();
  const stopWork = () => {
    ending.abort();
    setTimeout(() => process.exit(143), GRACE_MS).unref();
  };
  // Pi ends the commands that it has started on SIGTERM and SIGHUP, but would leave them running after Ctrl+C.
  const shutDown = () => {
    if (ending.signal.aborted) return;
    stopWork();
    process.kill(process.pid, "SIGTERM");
  };
  process.once("SIGTERM", stopWork).once("SIGHUP", stopWork).on("SIGINT", shutDown).on("SIGQUIT", shutDown);

  // A `pi` that starts Pi in a container hides the bin from it.
  if (existsSync("/proc/self/ns/pid") && readlinkSync("/proc/self/ns/pid") !== pidNamespace) return ending.signal;
  const wasParent = process.ppid === pid;
  const check = () => {
    if (!isRunning(pid) || (wasParent && process.ppid !== pid)) shutDown();
  };
  check();
  setInterval(check, CHECK_EVERY_MS).unref();
  return ending.signal;
}
