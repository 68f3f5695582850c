// Sorts the installed skills into the few groups that their owner would recognise: by package or folder, then by the
// start of their names, then by topic. A skill that fits none is left out, since every role still names it.
import { cached } from "../util/memo.ts";
import { homeFinder, type InstalledSkill } from "./skill-homes.ts";
import { topicOf } from "./skill-topics.ts";

const MOST_GROUPS = 12;
const MOST_EVERYDAY = 12;
/** A home with this share of all the skills sorts nothing, so it is looked into. */
const NEARLY_ALL = 0.8;
/** Among many loose skills, a few names start alike by chance. */
const FAMILY_SHARE = 0.03;
/** First words that skills about anything may have. */
const PLAIN_WORD =
  /^(add|build|check|create|fix|generate|get|make|my|new|run|set|setup|the|to|tool|use|using|utility)$/;

export interface SkillGroup<Skill> {
  name: string;
  /** What its skills have in common, as a role's description. It is the same on every run. */
  about: string;
  /** The most used first. */
  skills: Skill[];
  /** Whether its skills exist only in this project. */
  inProject: boolean;
}

type Uses = ReadonlyMap<string, number>;
type Found<Skill> = Omit<SkillGroup<Skill>, "inProject">;

/** The most used groups first, and then the largest. */
export function groupSkills<Skill extends InstalledSkill>(
  skills: readonly Skill[],
  uses: Uses,
  agentDir: string,
): SkillGroup<Skill>[] {
  const usesOf = ({ name }: Skill) => uses.get(name) ?? 0;
  const total = ({ skills }: Found<Skill>) => skills.reduce((sum, skill) => sum + usesOf(skill), 0);
  const sorted = skills.toSorted((a, b) => usesOf(b) - usesOf(a) || a.name.localeCompare(b.name, "en"));
  const own = sorted.filter(({ sourceInfo }) => sourceInfo.scope !== "project");
  const projects = sorted.filter(({ sourceInfo }) => sourceInfo.scope === "project");
  const homesOf = homeFinder(agentDir);
  const groupsOf = (some: Skill[], inProject: boolean) =>
    sortOut(new Map(some.map((skill) => [skill, homesOf(skill)]))).map((group) => ({ ...group, inProject }));
  const groups = [
    ...groupsOf(own, false),
    ...groupsOf(projects, true).map((group) => ({ ...group, about: `${group.about}, in this project` })),
  ].sort((a, b) => total(b) - total(a) || b.skills.length - a.skills.length);

  const used = own.filter(usesOf).slice(0, MOST_EVERYDAY);
  const isCovered = !used.length || groups.some((group) => used.every((skill) => group.skills.includes(skill)));
  const everyday = { name: "everyday", about: "The skills that you load most", skills: used, inProject: false };
  return [...(isCovered ? [] : [everyday]), ...groups].slice(0, MOST_GROUPS);
}

/** Tries finer ways until one gives the user a choice. */
function sortOut<Skill extends InstalledSkill>(homes: Map<Skill, string[]>): Found<Skill>[] {
  const skills = [...homes.keys()];
  const atHome = [...bucket(skills, (skill) => homes.get(skill)?.[0])].filter(([, members]) => members.length > 1);
  const placed = new Set(atHome.flatMap(([, members]) => members));
  const loose = skills.filter((skill) => !placed.has(skill));
  const byHome = atHome.map(([home, members]) => ({
    name: nameOf(home),
    about: `Skills from ${home}`,
    skills: members,
  }));

  const whole = byHome.find((group) => group.skills.length >= NEARLY_ALL * skills.length);
  if (whole) {
    const inside = new Map(homes);
    for (const skill of whole.skills) inside.set(skill, homes.get(skill)?.slice(1) ?? []);
    const finer = sortOut(inside);
    if (finer.length > 1) return finer;
  }
  let groups: Found<Skill>[] = [];
  for (const fewest of [3, 2, 1]) {
    groups = [...byHome, ...sortLoose(loose, fewest)];
    if (groups.length > 1) break;
  }
  return groups;
}

function sortLoose<Skill extends InstalledSkill>(skills: Skill[], fewest: number): Found<Skill>[] {
  const families = [...bucket(skills, ({ name }) => prefixOf(name))].filter(
    ([, members]) => members.length >= Math.max(2, fewest, FAMILY_SHARE * skills.length),
  );
  const familyOf = new Map(families.flatMap(([prefix, members]) => members.map((skill) => [skill, prefix] as const)));
  // By one key, so that `marketing-*` and the other skills for marketing are one group.
  return [...bucket(skills, (skill) => familyOf.get(skill) ?? topicOf(skill))]
    .filter(([, members]) => members.length >= fewest)
    .map(([name, members]) => ({
      name: nameOf(name),
      about: members.every((skill) => familyOf.has(skill)) ? `The ${name}-* skills` : `Skills for ${name}`,
      skills: members,
    }));
}

/** `lark-doc` gives `lark`, and `tool-design-sprint-brief` gives `tool-design`. */
function prefixOf(name: string): string | undefined {
  const words = name.toLowerCase().split(/[-_:. ]/);
  const length = PLAIN_WORD.test(words[0] ?? "") ? 2 : 1;
  return words.length > length ? words.slice(0, length).join("-") : undefined;
}

/** `coreyhaines31/marketingskills` gives `marketing`, and `dotnet/skills` gives `dotnet`. */
function nameOf(home: string): string {
  const names = home.split("/").map((part) =>
    part
      .normalize()
      .toLowerCase()
      .replace(/skills?$/, "")
      .split(/[^\p{L}\p{N}\p{M}]+/u)
      .filter((word) => !/^(|pi|claude|codex|agents?|plugins?|skills?|cli)$/.test(word))
      .join("-"),
  );
  const fallback =
    home
      .toLowerCase()
      .match(/[a-z\d]+/g)
      ?.join("-") ?? "skills";
  return (names.findLast(Boolean) ?? fallback).slice(0, 40);
}

function bucket<T>(items: readonly T[], keyOf: (item: T) => string | undefined): Map<string, T[]> {
  const buckets = new Map<string, T[]>();
  for (const item of items) {
    const key = keyOf(item);
    if (key) cached(buckets, key, () => []).push(item);
  }
  return buckets;
}
