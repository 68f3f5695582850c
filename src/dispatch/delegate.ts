// A call of `delegate`: its progress, its usage, and an answer that fits in the parent's context.
import { mkdtempSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import type { ExtensionContext } from "@mariozechner/pi-coding-agent";
import type { Conversation } from "../agent/conversation.ts";
import { type Answer, answer } from "../agent/results.ts";
import { explain } from "../util/errors.ts";
import { isRecord, oneLine } from "../util/text.ts";
import { dispatch } from "./dispatch.ts";
import { callerIn } from "./preparation.ts";
import type { Task, Usage } from "./subagent.ts";

const LONGEST_ANSWER = 24_000;

type Input = Record<"role" | "task", string> & Partial<Record<"handle" | "model" | "gate", string>>;

interface Wiring extends Pick<Task, "equip"> {
  signal?: AbortSignal;
  onUpdate?(progress: Answer): void;
}

export async function delegate(
  conversation: Conversation,
  ctx: ExtensionContext,
  { role, task, handle, model, gate }: Input,
  { signal, onUpdate, equip }: Wiring,
): Promise<Answer & { usage?: Usage }> {
  let usage: Usage | undefined;
  const spent = () => (usage ? ` · ${usage.totalTokens} tokens` : "");
  try {
    if (!task.trim()) throw new Error("`task` is empty. Say what the subagent is to do.");
    const { text, notes } = await dispatch(callerIn(conversation, ctx, signal), {
      options: { role, model: model || undefined },
      task,
      handle: handle ? { name: handle, conversation: ctx.sessionManager.getSessionId() } : undefined,
      gate: Boolean(gate) && gate !== "none",
      equip,
      onProgress: (activity) => onUpdate?.(answer(activity, `… ${activity}${spent()}`)),
      onUsage(more) {
        usage = sum(usage, more);
      },
    });
    const bracketed = notes.map((note) => `[${note}]`);
    const summary = [oneLine(text, 160) + spent(), ...bracketed].join("\n");
    return { ...answer([shorten(text), ...bracketed].join("\n\n"), summary), usage };
  } catch (error) {
    return conversation.host.failure({ ...answer(shorten(explain(error)), oneLine(explain(error), 400)), usage });
  }
}

function shorten(text: string): string {
  if (text.length <= LONGEST_ANSWER) return text;
  const path = join(mkdtempSync(join(tmpdir(), "pi-roles-")), "answer.md");
  writeFileSync(path, text, { mode: 0o600 });
  const start = text.slice(0, LONGEST_ANSWER).replace(/[\ud800-\udbff]$/, "");
  return `${start}\n\n[Cut at ${LONGEST_ANSWER} of ${text.length} characters. The whole answer is in ${path}]`;
}

/** Adds two records of numbers, key by key. */
function sum<T>(a: T | undefined, b: T): T {
  if (typeof a === "number" && typeof b === "number") return (a + b) as T;
  if (!isRecord(a) || !isRecord(b)) return b ?? (a as T);
  return Object.fromEntries(Object.keys({ ...a, ...b }).map((key) => [key, sum(a[key], b[key])])) as T;
}
