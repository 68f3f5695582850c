// The benchmarks' input: skills from a folder or generated, and generated roles, lenses and prompts.
import { existsSync, readdirSync, readFileSync } from "node:fs";
import { join } from "node:path";
import matter from "gray-matter";
import { skill } from "../test/support/pi.ts";

let seed = 1;
const random = () => {
  seed = (seed * 48271) % 2147483647;
  return seed / 2147483647;
};

export const shuffled = (items) =>
  items
    .map((item) => [random(), item])
    .sort((a, b) => a[0] - b[0])
    .map(([, item]) => item);

const SYLLABLES = "ba con de er for ing la ment or pro re sta tion un ver".split(" ");
const VOCABULARY = Array.from({ length: 20_000 }, () =>
  shuffled(SYLLABLES)
    .slice(0, 2 + Math.floor(random() * 3))
    .join(""),
);
/** Made-up words, a few of them common and most rare, as in real text. */
export const words = (count) =>
  Array.from({ length: count }, () => VOCABULARY[Math.floor(VOCABULARY.length ** random()) - 1]).join(" ");

export const jsonLines = (path) =>
  readFileSync(path, "utf8")
    .trim()
    .split("\n")
    .map((line) => JSON.parse(line));

/** From `skills.jsonl` (`{name, description, body}`) or from the SKILL.md files below `folder`; generated without one. */
export function readSkills(folder) {
  if (!folder)
    return Array.from({ length: 500 }, (_, index) => ({
      name: `${words(1)}-${index}`,
      description: words(45),
      body: words(700),
    }));
  if (existsSync(join(folder, "skills.jsonl"))) return shuffled(jsonLines(join(folder, "skills.jsonl")));
  const files = readdirSync(folder, { recursive: true }).filter((name) => name.endsWith("SKILL.md"));
  return shuffled(files).flatMap((name) => {
    const { data, content } = matter(readFileSync(join(folder, name), "utf8").replace(/^---\w+/, "---"), {});
    return data.name && data.description ? { name: data.name, description: data.description, body: content } : [];
  });
}

/** `count` skills. Past the end of the list they repeat under new names. */
export function skillsOf(all, count) {
  return Array.from({ length: count }, (_, index) => {
    const source = all[index % all.length];
    return index < all.length ? source : { ...source, name: `${source.name}-${Math.floor(index / all.length)}` };
  });
}

export const skillFiles = (skills) =>
  Object.fromEntries(
    skills.map(({ name, description, body }) => [`skills/${name}/SKILL.md`, skill(name, description, body)]),
  );

/** Roles of a usual size. Every fifth is composed of the two before it. */
export function rolesOf(count, skills) {
  return Object.fromEntries(
    Array.from({ length: count }, (_, index) => {
      const parts = index % 5 === 4 ? `\nroles: role-${index - 1}, role-${index - 2}` : "";
      const listed = skills.length ? `\nskills: ${skills[index % skills.length].name}` : "";
      return [
        `role-${index}`,
        `---\nname: role-${index}\ndescription: ${words(12)}${parts}${listed}\ntools: read, bash, edit, write\n---\n${words(120)}\n`,
      ];
    }),
  );
}
