// What `load_skill` and `list_roles` answer.
import { readFile } from "node:fs/promises";
import { type ExtensionContext, type Skill, stripFrontmatter } from "@mariozechner/pi-coding-agent";
import { descriptionOf, isOffered } from "../catalog/catalog.ts";
import { compose, drawTree } from "../prepare/compose.ts";
import type { SkillIndex } from "../search/skill-index.ts";
import { search } from "../search/text-index.ts";
import { attempt, nearest, RoleError } from "../util/errors.ts";
import { oneLine, someOf } from "../util/text.ts";
import type { Conversation } from "./conversation.ts";
import { type Answer, answer } from "./results.ts";

const MATCHES = 5;
const ROLES_SHOWN = 30;

export async function loadSkill(query: string, installed: readonly Skill[], index: SkillIndex): Promise<Answer> {
  const skills = new Map(
    installed.filter((skill) => !skill.disableModelInvocation).map((skill) => [skill.name.toLowerCase(), skill]),
  );
  const skill = skills.get(query.trim().toLowerCase());
  if (skill) {
    const text = stripFrontmatter(await readFile(skill.filePath, "utf8")).trim();
    const { content } = answer(`Skill ${skill.name}. Its folder, for relative paths: ${skill.baseDir}\n\n${text}`, "");
    return { content, details: { summary: `loaded, ${text.split("\n").length} lines`, skill: skill.name } };
  }
  const misspelt = nearest(query.trim(), skills.keys(), 2).flatMap((name) => skills.get(name) ?? []);
  const found = [...new Set([...misspelt, ...index.search(installed, query, MATCHES)])].slice(0, MATCHES);
  if (!found.length) return answer("No skill matches. Try other words.", "no match");
  const lines = found.map(({ name, description }) => `- ${name}: ${oneLine(description, 240)}`);
  return answer(
    `No skill has that name. Load one of these by name:\n${lines.join("\n")}`,
    `closest: ${someOf(found.map(({ name }) => name))}`,
  );
}

export async function listRoles(conversation: Conversation, ctx: ExtensionContext, query?: string): Promise<Answer> {
  const catalog = conversation.loadCatalog(ctx);
  const active = conversation.standing.active?.role;
  const offered = catalog.entries().filter(isOffered);
  // The user's own roles first, since only so many fit.
  const found = query?.trim()
    ? search(
        offered.map((entry) => ({ entry, name: entry.name, description: descriptionOf(entry) })),
        query,
      ).map(({ entry }) => entry)
    : offered.toSorted((a, b) => Number(a.source === "shipped") - Number(b.source === "shipped"));
  const lines = found.slice(0, ROLES_SHOWN).flatMap((entry) => {
    const parts = attempt(() => compose(entry, catalog));
    const about = parts instanceof RoleError ? `(cannot be used: ${parts.code})` : oneLine(descriptionOf(entry), 120);
    const tree = parts instanceof RoleError ? [] : drawTree(parts, 6).map((line) => line.slice(0, 80));
    return [`${entry.name}${entry.name === active ? " (active)" : ""}${about && `: ${about}`}`, ...tree];
  });
  if (found.length > ROLES_SHOWN) lines.push(`${found.length - ROLES_SHOWN} more; narrow them with query.`);
  return answer(
    lines.join("\n") || "No role matches.",
    `${found.length} found: ${someOf(
      found.map(({ name }) => name),
      8,
    )}`,
  );
}
