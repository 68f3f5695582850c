// The message that routing adds after a prompt: what is stored with it, and how it is described to the user.
import type { SessionEntry } from "@mariozechner/pi-coding-agent";
import { isRecord, oneLine, someOf } from "../util/text.ts";
import type { Firing, Mode } from "./lenses.ts";
import type { Signal } from "./situation.ts";

export const MESSAGE = "pi-roles:route";
const MOST_SIGNALS = 8;
const SINGULAR = { keywords: "keyword", paths: "path", branches: "branch", labels: "label" };

/** What a prompt was given. It is kept with the message in the conversation, so this is a stored format. */
export interface Shown {
  version: 1;
  lenses: string[];
  mode: Mode | null;
  /** The facts, and the hint if `skills` has any. */
  lines: string[];
  skills: string[];
  /** Why each lens fired, in words. Older messages lack it. */
  reasons?: string[];
}

export const messageFor = (content: string, details?: Shown) => ({
  customType: MESSAGE,
  content,
  display: true,
  details,
});

/** What the earlier prompts on a branch of the conversation were given. */
export function shownOn(branch: readonly SessionEntry[]): Shown[] {
  return branch
    .map((entry) => (entry.type === "custom_message" && entry.customType === MESSAGE ? entry.details : undefined))
    .filter((shown): shown is Shown => isRecord(shown) && shown.version === 1);
}

const inWords = ({ kind, value, match }: Signal): string =>
  `${SINGULAR[kind]} "${oneLine(value, 80)}"${match && match !== value ? ` (${oneLine(match, 80)})` : ""}`;

/** For example: `security fired on keyword "jwt", branch "sec/*" (sec/headers)`. */
export const reasonFor = ({ entry, signals }: Firing): string =>
  `${entry.name} fired on ${someOf(signals.map(inWords), MOST_SIGNALS)}`;

/** The message in one line, and what it expands to. */
export function describeMessage(content: string, shown: Partial<Shown> = {}): { summary: string; expanded: string } {
  const { lenses = [], lines = [], skills = [], reasons = [] } = shown;
  const facts = skills.length ? lines.length - 1 : lines.length;
  const parts = [
    lenses.length > 0 && `lens ${lenses.join(", ")}`,
    facts > 0 && `${facts} ${facts > 1 ? "facts" : "fact"}`,
    skills.length > 0 && `a hint at the ${skills.length > 1 ? "skills" : "skill"} ${skills.join(", ")}`,
  ];
  return { summary: `↳ added: ${parts.filter(Boolean).join(" · ")}`, expanded: [content, ...reasons].join("\n") };
}
