// A run's result as its parent gets it, small enough for the parent's context.
import { oneLine } from "../util/text.ts";
import type { History } from "./history.ts";
import { failureOf, hasReported, notesOf, type RunRecord } from "./record.ts";

const LONGEST_ANSWER = 24_000;

/** Kept with a result in the conversation, for showing it. This is a stored format. */
export interface RunDetails {
  version: 1;
  runs: RunRecord[];
}

/** The record without what is long and kept elsewhere. */
export const summaryOf = (record: RunRecord): RunRecord => ({
  ...record,
  task: oneLine(record.task),
  text: record.text.slice(0, LONGEST_ANSWER),
  diff: undefined,
});

/** `conversation` is the one whose model reads it. Only the user can continue a handle of another's. */
export function resultText(record: RunRecord, history: History, conversation = record.handleOwner): string {
  const text = shorten(record, history);
  const body = hasReported(record) ? [text] : [failureOf(record), text && `It had written:\n\n${text}`];
  const { handle, handleOwner = conversation } = record;
  const canContinue = !hasReported(record) && handle && handleOwner === conversation;
  const goOn = canContinue ? [`The handle "${handle}" can continue it.`] : [];
  return [...body, ...[...notesOf(record), ...goOn].map((note) => `[${note}]`)].filter(Boolean).join("\n\n");
}

function shorten(record: RunRecord, history: History): string {
  const { text } = record;
  if (text.length <= LONGEST_ANSWER) return text;
  const path = history.saveAnswer(record);
  const start = text.slice(0, LONGEST_ANSWER).replace(/[\ud800-\udbff]$/, "");
  return `${start}\n\n[Cut at ${LONGEST_ANSWER} of ${text.length} characters. The whole answer is in ${path}]`;
}
