// Runs as the plain data that src/ui shows, and the renderers of `delegate` and of a background result.
import type { MessageRenderer, ToolDefinition } from "@mariozechner/pi-coding-agent";
import { Box, Container, Spacer } from "@mariozechner/pi-tui";
import { compactly } from "../ui/renderers.ts";
import type { RunLine } from "../ui/run-lines.ts";
import { delegateCall, type RunResult, runResult } from "../ui/run-result.ts";
import { isRecord, oneLine, someOf } from "../util/text.ts";
import { hasEnded, labelOf, type RunRecord, type Status } from "./record.ts";

const STATES: Record<Status, [RunLine["look"], string]> = {
  queued: ["queued", "queued"],
  running: ["working", "working"],
  asking: ["asking", "waiting for you"],
  done: ["done", "done"],
  limit: ["stopped", "at its limit"],
  rejected: ["stopped", "rejected"],
  stopped: ["stopped", "stopped"],
  interrupted: ["failed", "interrupted"],
  failed: ["failed", "failed"],
};

/** A record, with what its run is doing if that works in this process. */
export interface Shown {
  record: RunRecord;
  activity?: string;
}

function lineOf({ record, activity }: Shown, depth = 0): RunLine {
  const { id, status, branch, turns, usage, startedAt, endedAt } = record;
  const [look, words] = STATES[status];
  const changes = branch && hasEnded(record) ? (branch.applied ? ", applied" : ", not applied") : "";
  return {
    id,
    label: oneLine(labelOf(record), 80),
    depth,
    look,
    state: status === "running" && activity ? oneLine(activity) : words + changes,
    task: oneLine(record.task),
    turns,
    tokens: usage?.totalTokens ?? 0,
    milliseconds: (endedAt ? Date.parse(endedAt) : Date.now()) - Date.parse(startedAt),
  };
}

/** In the order given, except that each run follows the one that started it. */
export function linesOf(runs: readonly Shown[]): RunLine[] {
  const ids = new Set(runs.map(({ record }) => record.id));
  const children = new Map<string | undefined, Shown[]>();
  for (const run of runs) {
    const parent = ids.has(run.record.parent ?? "") ? run.record.parent : undefined;
    children.get(parent)?.push(run) ?? children.set(parent, [run]);
  }
  const below = (parent: string | undefined, depth: number): RunLine[] =>
    (children.get(parent) ?? []).flatMap((run) => [lineOf(run, depth), ...below(run.record.id, depth + 1)]);
  return below(undefined, 0);
}

export function resultOf(run: Shown): RunResult {
  const { text, reason, model, usage, notes, files, refused, branch } = run.record;
  return {
    ...lineOf(run),
    answer: text,
    // A reason is written for the parent, which is its "you".
    cause: reason && `Cause: ${reason.replace(/^you /, "its parent ")}`,
    model,
    cost: usage?.cost?.total ?? 0,
    notes: [
      ...notes,
      ...(refused.length ? [`Refused: ${someOf(refused, 5)}`] : []),
      ...(files.length ? [`Changed: ${someOf(files, 30)}`] : []),
      ...(branch ? [`Branch: ${branch.name} (${branch.diffstat})`] : []),
    ],
  };
}

/** Nothing for a call that waited for no run, or for one from before results had records. */
function resultsIn(details: unknown, expanded: boolean, theme: Parameters<typeof runResult>[2]) {
  if (!isRecord(details) || !Array.isArray(details.runs) || !details.runs.length) return undefined;
  const results = new Container();
  for (const record of details.runs as RunRecord[]) {
    const result = resultOf({ record });
    if (record.branch && !record.branch.applied) result.notes.push("/roles runs shows the diff and applies it.");
    if (results.children.length) results.addChild(new Spacer(1));
    results.addChild(runResult(result, expanded, theme));
  }
  return results;
}

export const delegateRenderers: Pick<ToolDefinition, "label" | "renderCall" | "renderResult"> = {
  label: "delegate",
  renderCall: (args, theme, { state, expanded }) => delegateCall(args, () => state.steered, expanded, theme),
  renderResult(result, options, theme, context) {
    context.state.steered = isRecord(result.details) && result.details.steered === true;
    return (
      resultsIn(result.details, options.expanded, theme) ??
      compactly("delegate").renderResult(result, options, theme, context)
    );
  },
};

export const renderResultMessage: MessageRenderer = ({ details }, { expanded, outputPad = 1 }, theme) => {
  const results = resultsIn(details, expanded, theme);
  if (!results) return undefined;
  const box = new Box(outputPad, 1, (text) => theme.bg("customMessageBg", text));
  box.addChild(results);
  return box;
};
