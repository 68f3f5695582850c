// What both hosts need to keep the active role's text and skills in every request.
import type { BeforeAgentStartEvent, ExtensionContext, SessionEntry, Skill } from "@mariozechner/pi-coding-agent";
import { isRecord } from "../util/text.ts";
import type { Message } from "./host.ts";
import { SKILL_SECTION, type SkillView, skillSection, stockSkillSection } from "./skill-section.ts";

/** Our two sections of the prompt; `null` removes one. */
export type Sections = Record<"roles" | "skills", string | null>;

/** One conversation's prompt. Each method answers one of Pi's events. */
export interface RolePrompt {
  openBranch(entries: SessionEntry[]): void;
  beforeRun(event: BeforeAgentStartEvent): { systemPrompt: string } | undefined;
  /** Edits the provider's payload in place. */
  beforeRequest(payload: unknown, ctx: ExtensionContext): void;
  /** The messages with our own system messages among them, if there are any. */
  withSystemMessages(messages: Message[]): Message[] | undefined;
}

export interface RoleView extends SkillView {
  instructions: string;
}

export interface PromptSource {
  /** Absent with no role. The same object until the next switch. */
  view(): RoleView | undefined;
  /** Those of the run that is under way. */
  allSkills(): Skill[];
  /** Is told, as each run starts, how to get them: other extensions add and remove skills for a run. */
  offerSkills(skills: () => Skill[]): void;
  installedSkills(): Skill[];
  /** Switches off every tool that the role does not allow. */
  enforceTools(): void;
  allowsTool(name: string): boolean;
}

export const skillsFor = (view: RoleView | undefined, skills: Skill[]): string =>
  view ? skillSection(view, skills) : stockSkillSection(skills);

export const roleBlock = (view: RoleView | undefined): string | null =>
  view?.instructions ? `<roles>\n${view.instructions}\n</roles>` : null;

/** `prompt` with the wanted sections in place of the role block that we put there and of Pi's skill list. */
export function rewrite(prompt: string, oldBlock: string | null, wanted: Sections): string {
  const at = oldBlock ? prompt.lastIndexOf(oldBlock) : -1;
  const halves = at < 0 ? [prompt, ""] : [prompt.slice(0, at), prompt.slice(at + (oldBlock?.length ?? 0))];
  let listed = false;
  const [before, after] = halves.map((half) =>
    half.replace(SKILL_SECTION, () => {
      const list = listed ? "" : (wanted.skills ?? "");
      listed = true;
      return list;
    }),
  );
  const pieces = at < 0 ? [before, wanted.roles] : [`${before}${wanted.roles ?? ""}${after}`];
  return [...pieces, !listed && wanted.skills].filter(Boolean).join("\n\n");
}

/** Every provider's payload holds the prompt as one string, each in a place of its own. */
export function replaceSystemText(node: unknown, text: string, replacement: (text: string) => string): boolean {
  if (!Array.isArray(node) && (!isRecord(node) || ["user", "assistant", "tool", "model"].includes(String(node.role))))
    return false;
  return Object.entries(node).some(([key, value]) => {
    if (value !== text) return replaceSystemText(value, text, replacement);
    Object.assign(node, { [key]: replacement(text) });
    return true;
  });
}
