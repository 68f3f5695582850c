// What is written about each skill, in the four kinds of text that search weighs differently.
import { attempt, RoleError } from "../util/errors.ts";
import { readText } from "../util/text.ts";
import { type Described, summaryOf } from "./text-index.ts";

export interface SearchableSkill extends Described {
  filePath: string;
  disableModelInvocation?: boolean;
}

export const TEXT_KINDS = ["name", "purpose", "body", "mentions"] as const;
export type TextKind = (typeof TEXT_KINDS)[number];

const PROSE_LENGTH = 8000;
const WHEN_TO_USE = /# *(?:when to use|use when|triggers?)[^\n]*\n([^#]*)/i;
/** A word with a hyphen, or one that is marked as a name. Plain words are too often a skill's name by chance. */
const MENTION = /\b[a-z0-9]+(?:-[a-z0-9]+)+|(?<=[`:/*]|see )[a-z0-9]+/g;

/** For each kind, one text a skill. */
export function textsOf(skills: readonly SearchableSkill[]): Record<TextKind, string[]> {
  const body = skills.map(proseOf);
  return {
    name: skills.map(({ name }) => name),
    purpose: skills.map((skill, at) => `${summaryOf(skill)} ${WHEN_TO_USE.exec(body[at] ?? "")?.[1] ?? ""}`),
    body,
    mentions: mentionsOf(skills, body),
  };
}

/** The start of a skill's prose, without its header, code and links. */
export function proseOf({ filePath }: SearchableSkill): string {
  const text = attempt(() => readText(filePath));
  if (text instanceof RoleError) return "";
  return text
    .slice(0, 4 * PROSE_LENGTH)
    .replace(/^---\n[\s\S]*?\n---|```[\s\S]*?```|https?:\/\/\S+/g, "")
    .slice(0, PROSE_LENGTH);
}

/** "For a rollback, use db-restore" says what the other skill is for, in words that it may not use itself. */
function mentionsOf(skills: readonly SearchableSkill[], bodies: readonly string[]): string[] {
  const mentions = new Map(skills.map(({ name }) => [name, ""]));
  for (const [position, skill] of skills.entries()) {
    const text = `${skill.description.replace(/([.!?])\s+/g, "$1\n")}\n${bodies[position]}\n`;
    const namesByLine = new Map<number, Set<string>>();
    for (const { 0: name, index } of text.matchAll(MENTION)) {
      if (name === skill.name || !mentions.has(name)) continue;
      const start = text.lastIndexOf("\n", index) + 1;
      namesByLine.set(start, (namesByLine.get(start) ?? new Set<string>()).add(name));
    }
    for (const [start, [name, second]] of namesByLine) {
      if (name && !second) mentions.set(name, `${mentions.get(name)} ${text.slice(start, text.indexOf("\n", start))}`);
    }
  }
  return skills.map(({ name }) => mentions.get(name) ?? "");
}
