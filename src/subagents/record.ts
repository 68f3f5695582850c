// What is known of a run, while it works and afterwards. It is kept on disk, so this is a stored format.
import { relative } from "node:path";
import type { Message } from "../host/host.ts";
import { isBelow } from "../util/paths.ts";
import { isRecord, someOf } from "../util/text.ts";
import type { Branch, Worktree } from "./worktree.ts";

export type Usage = Extract<Message, { role: "assistant" }>["usage"];

/** `asking`: it waits for the user. `limit`: it reported at a turn or cost limit. `interrupted`: its Pi was killed. */
export type Status = "queued" | "running" | "asking" | Ending;
export type Ending = "done" | "limit" | "rejected" | "stopped" | "failed" | "interrupted";

export interface RunRecord {
  version: 1;
  id: string;
  role: string;
  task: string;
  handle?: string;
  /** The conversation that the handle belongs to. Without one it is the project's. */
  handleOwner?: string;
  /** The id of the main conversation, and of the run that started this one if another did. */
  conversation: string;
  parent?: string;
  background: boolean;
  status: Status;
  /** Why it ended, unless it is done. */
  reason?: string;
  /** Its report, or what it had said so far. */
  text: string;
  notes: string[];
  model?: string;
  /** Both count its descendants' too. */
  turns: number;
  usage?: Usage;
  /** As `nameFrom` gives them. */
  files: string[];
  refused: string[];
  /** What it changed, without isolation. */
  diff?: string;
  /** Until its changes have become `branch`. */
  worktree?: Worktree;
  branch?: Branch & { applied?: boolean };
  transcript?: string;
  /** How many entries the transcript had before this run and after it, if a handle's other tasks are in it. */
  firstEntry?: number;
  endEntry?: number;
  startedAt: string;
  endedAt?: string;
}

export const hasEnded = ({ status }: RunRecord): boolean => !["queued", "running", "asking"].includes(status);

/** Whether the parent got a report that the child meant as one. */
export const hasReported = ({ status }: RunRecord): boolean => ["done", "limit", "rejected"].includes(status);

export const labelOf = ({ role, handle }: Pick<RunRecord, "role" | "handle">): string =>
  handle && handle !== role ? `${role} (${handle})` : role;

/** Relative to the working folder, or absolute outside it. */
export const nameFrom = (cwd: string, path: string): string => (isBelow(cwd, path) ? relative(cwd, path) : path);

/** What the parent is told beside the report. */
export function notesOf({ notes, files, branch, status, reason }: RunRecord): string[] {
  const state = branch?.applied ? "applied to the working tree" : "not applied: the user does that in /roles runs";
  return [
    ...(status === "limit" ? [`It was stopped early: ${reason}.`] : []),
    ...notes,
    ...(files.length ? [`Changed: ${someOf(files, 30)}`] : []),
    ...(branch ? [`Its changes are on the branch ${branch.name} (${branch.diffstat}), ${state}.`] : []),
  ];
}

export const newHandleNote = ({ handle }: RunRecord): string =>
  `"${handle}" is a new handle, so it knew of no earlier task.`;

/** The sentence that says why there is no report. */
export const failureOf = ({ status, reason }: RunRecord): string =>
  `The subagent ${status === "failed" ? "failed" : `was ${status}`}: ${reason}`;

/** Adds two records of numbers, key by key. */
export function sum<T>(a: T | undefined, b: T | undefined): T | undefined {
  if (typeof a === "number" && typeof b === "number") return (a + b) as T;
  if (!isRecord(a) || !isRecord(b)) return b ?? a;
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, sum(a[key], b[key])])) as T;
}
