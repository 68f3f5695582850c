// The prompt's section on skills: writing it for a role, and finding it in a prompt that is already text.
import { dirname } from "node:path";
import { formatSkillsForPrompt, type Skill } from "@mariozechner/pi-coding-agent";
import { listedSkills } from "../prepare/prepare.ts";
import { nameLine, unlistedSkills } from "../prepare/skill-names.ts";
import type { Selector } from "../role/selectors.ts";
import { oneLine } from "../util/text.ts";

const OPENING = "Use load_skill to load a skill that fits the task.";
const NAMES = "Other skills:";

const PIS_LIST = String.raw`The following skills provide specialized(?:(?!<available_skills>)[\s\S]){0,600}<available_skills>[\s\S]*?</available_skills>`;
const OUR_LIST = String.raw`${OPENING}(?:\n<available_skills>[\s\S]*?</available_skills>)?(?:\n${NAMES}.*)?`;
export const SKILL_SECTION = new RegExp(String.raw`(?:<skills>\n)?(?:${PIS_LIST}|${OUR_LIST})(?:\n</skills>)?`, "g");

/** What decides a role's skills in the prompt. */
export interface SkillView {
  selectors: readonly Selector[];
  /** Whether the model has `load_skill`. */
  canLoad: boolean;
  /** Whether the skills that it does not list are named. */
  namesOthers: boolean;
}

export const stockSkillSection = (skills: Skill[]): string => formatSkillsForPrompt(skills).trim();

export function skillTiers({ selectors, canLoad, namesOthers }: SkillView, skills: Skill[]) {
  const listed = listedSkills(selectors, skills);
  return { listed, others: nameLine(canLoad && namesOthers ? unlistedSkills(selectors, skills, listed) : []) };
}

/** The role's own skills with their descriptions, and then the names of the others. Empty if there are none. */
export function skillSection(view: SkillView, skills: Skill[]): string {
  const { listed, others } = skillTiers(view, skills);
  // Without `load_skill` the model needs Pi's form, which has the paths.
  if (!view.canLoad) return stockSkillSection(listed);
  const lines = listed.map(
    ({ name, description }) => `- ${oneLine(`${name}: ${description}`, 2000).replace(/<(?=\W*\w*skills)/gi, "&lt;")}`,
  );
  const tiers = [
    lines.length > 0 && `<available_skills>\n${lines.join("\n")}\n</available_skills>`,
    others.text && `${NAMES} ${others.text}`,
  ].filter(Boolean);
  return tiers.length ? [OPENING, ...tiers].join("\n") : "";
}

/** The skills in Pi's list within `prompt`, which another extension may have edited. `known` if it has no such list. */
export function skillsInPrompt(prompt: string, known: Skill[]): Skill[] {
  const list = new RegExp(PIS_LIST).exec(prompt)?.[0];
  if (!list || list === stockSkillSection(known)) return known;
  const entities: Record<string, string> = { lt: "<", gt: ">", quot: '"', apos: "'", amp: "&" };
  const byName = new Map(known.map((skill) => [skill.name, skill]));
  const found = Array.from(list.matchAll(/<skill>[\s\S]*?<\/skill>/g), ([entry]) => {
    const [name = "", description = "", filePath = ""] = ["name", "description", "location"].map((tag) =>
      new RegExp(`<${tag}>([\\s\\S]*?)</${tag}>`)
        .exec(entry)?.[1]
        ?.replace(/&(\w+);/g, (all, key) => entities[key] ?? all),
    );
    return byName.get(name) ?? ({ name, description, filePath, baseDir: dirname(filePath) } as Skill);
  });
  // A list in some other form says nothing that we can read.
  return found.length || /<available_skills>\s*<\//.test(list) ? found : known;
}
