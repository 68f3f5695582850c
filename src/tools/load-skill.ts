// `load_skill`: a skill's text by its name, or else the skills that fit the words.
import { readFile } from "node:fs/promises";
import { defineTool, type Skill, stripFrontmatter } from "@mariozechner/pi-coding-agent";
import { Type } from "@sinclair/typebox";
import type { SkillIndex } from "../search/skill-index.ts";
import { compactly } from "../ui/renderers.ts";
import { nearest } from "../util/errors.ts";
import { isRecord, oneLine, someOf } from "../util/text.ts";
import { type Answer, answer, withCode } from "./answer.ts";

const MATCHES = 5;
const MOST_DESCRIBED = 60;

interface Uses {
  skills(): Skill[];
  index(): SkillIndex;
}

export const loadSkillTool = (uses: Uses) =>
  defineTool({
    name: "load_skill",
    description: "Load a skill by name, or search unlisted skills by task",
    parameters: Type.Object({ skill: Type.String() }),
    // "By name" leads some models to call it that.
    prepareArguments: (given) =>
      (isRecord(given) && "name" in given ? { skill: given.name, ...given } : given) as { skill: string },
    ...compactly("skill", "skill"),
    // Users, and skills that refer to each other, write a name as Pi's command for it.
    execute: (_id, { skill }) =>
      withCode(() => loadSkill(skill.trim().replace(/^\/?skill:\s*/i, ""), uses.skills(), uses.index())),
  });

async function loadSkill(
  query: string,
  installed: readonly Skill[],
  index: SkillIndex,
): Promise<Answer<{ skill?: string }>> {
  const skills = new Map(
    installed.filter((skill) => !skill.disableModelInvocation).map((skill) => [skill.name.toLowerCase(), skill]),
  );
  const skill = skills.get(query.toLowerCase());
  if (skill) {
    const text = stripFrontmatter(await readFile(skill.filePath, "utf8")).trim();
    const { content } = answer(`Skill ${skill.name}. Its folder, for relative paths: ${skill.baseDir}\n\n${text}`);
    return { content, details: { summary: `loaded, ${text.split("\n").length} lines`, skill: skill.name } };
  }
  // A family that the prompt folds, which a model may copy with its count: `lark-* (24)`.
  const [, prefix] = /^([^\s*]+)\*(?: \(\d+\))?$/.exec(query.toLowerCase()) ?? [];
  const family = prefix ? [...skills].filter(([name]) => name.startsWith(prefix)).map(([, member]) => member) : [];
  if (family.length) return answer(`Load one of these by name:\n${listFamily(family)}`, `${family.length} skills`);

  const misspelt = nearest(query, skills.keys(), 2).flatMap((name) => skills.get(name) ?? []);
  const found = [...new Set([...misspelt, ...index.search(installed, query, MATCHES)])].slice(0, MATCHES);
  if (!found.length) return answer("No skill matches. Try other words.", "no match");
  const lines = found.map(({ name, description }) => `- ${name}: ${oneLine(description, 240)}`);
  return answer(
    `No skill has that name. Load one of these by name:\n${lines.join("\n")}`,
    `closest: ${someOf(found.map(({ name }) => name))}`,
  );
}

function listFamily(family: readonly Skill[]): string {
  if (family.length > MOST_DESCRIBED) return family.map(({ name }) => name).join(" ");
  return family.map(({ name, description }) => `- ${name}: ${oneLine(description, 160)}`).join("\n");
}
