// The routing log: what was decided, never what was asked. Its lines are a stored format.
import { appendFileSync, existsSync, mkdirSync, readFileSync, renameSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import type { Catalog } from "../catalog/catalog.ts";
import type { Workspace } from "../catalog/project.ts";
import { keywordsOf } from "../search/words.ts";
import { isRecord } from "../util/text.ts";
import type { Decision } from "./router.ts";

const VERSION = 1;
const FILE_BYTES = 512 * 1024;
const DAY_MS = 24 * 60 * 60 * 1000;
const QUIET_PROMPTS = 30;

export interface PromptEvent {
  kind: "prompt";
  role?: string;
  /** How many lenses were scored. */
  scored: number;
  fired: { name: string; score: number; shown: boolean }[];
  hinted: string[];
  /** Only with `roles.capture`. */
  keywords?: string[];
}

export type LogEvent = PromptEvent | { kind: "skill"; role: string; skill: string };

const logPath = ({ agentDir }: Workspace): string => join(agentDir, "pi-roles", "routing.jsonl");

/** A full disk or a read-only home costs the log, not the prompt. */
export function log(workspace: Workspace, event: LogEvent): void {
  const path = logPath(workspace);
  try {
    const size = statSync(path, { throwIfNoEntry: false })?.size;
    if (size === undefined) mkdirSync(dirname(path), { recursive: true, mode: 0o700 });
    else if (size > FILE_BYTES) renameSync(path, `${path}.1`);
    const line = { version: VERSION, at: new Date().toISOString(), project: workspace.root, ...event };
    appendFileSync(path, `${JSON.stringify(line)}\n`, { mode: 0o600 });
  } catch {}
}

/** Logs a prompt, unless routing had nothing to do with it. */
export function logDecision(
  { workspace, settings: { capture } }: Catalog,
  role: string | undefined,
  prompt: string,
  { scored, fired, shown }: Decision,
): void {
  if (!scored && !capture && !shown.skills.length) return;
  log(workspace, {
    kind: "prompt",
    role,
    scored,
    fired: fired.map(({ entry: { name }, score }) => ({ name, score, shown: shown.lenses.includes(name) })),
    hinted: shown.skills,
    keywords: capture ? keywordsOf(prompt) : undefined,
  });
}

/** Logs a skill that the role had to fetch because it does not list it. `details` are of a `load_skill` result. */
export function logLoadedSkill(
  workspace: Workspace,
  role: string,
  details: unknown,
  listed: readonly { name: string }[],
): void {
  const skill = isRecord(details) ? details.skill : undefined;
  if (typeof skill === "string" && !listed.some(({ name }) => name === skill))
    log(workspace, { kind: "skill", role, skill });
}

/** This project's events, the oldest first; with `last`, only from that many lines at the end. */
export function readLog(workspace: Workspace, last = 0): LogEvent[] {
  const files = [...(last ? [] : [`${logPath(workspace)}.1`]), logPath(workspace)].filter(existsSync);
  return files
    .flatMap((path) => readFileSync(path, "utf8").split("\n"))
    .slice(-last)
    .flatMap((line) => {
      try {
        const event = JSON.parse(line);
        return event.version === VERSION && event.project === workspace.root ? event : [];
      } catch {
        return [];
      }
    });
}

/** A notice that the lenses have gone quiet, at most once a day. */
export function quietNotice(workspace: Workspace): string | undefined {
  const stamp = `${logPath(workspace)}.noticed`;
  if (Date.now() - (statSync(stamp, { throwIfNoEntry: false })?.mtimeMs ?? 0) < DAY_MS) return undefined;
  const recent = readLog(workspace, 300)
    .filter((event) => event.kind === "prompt" && event.scored > 0)
    .slice(-QUIET_PROMPTS);
  if (recent.length < QUIET_PROMPTS || recent.some((event) => event.kind === "prompt" && event.fired.length))
    return undefined;
  writeFileSync(stamp, new Date().toISOString(), { mode: 0o600 });
  return `No lens has fitted any of the last ${QUIET_PROMPTS} prompts here. /roles stats shows which are idle.`;
}
