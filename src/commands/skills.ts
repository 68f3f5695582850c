// `skills`: what each skill costs and who lists it, and the checklist that changes one role's skills.
import type { Skill } from "@mariozechner/pi-coding-agent";
import { type Entry, isOffered } from "../catalog/entry.ts";
import { entryNamed } from "../catalog/lookup.ts";
import { keptLine } from "../catalog/save.ts";
import type { PreparedAgent } from "../prepare/agent.ts";
import { type Context, listedSkills } from "../prepare/prepare.ts";
import { resolve } from "../prepare/resolve.ts";
import { itemsOf, pick, selectorsFor } from "../role/selectors.ts";
import { problemLines, reviewer } from "../session/review.ts";
import { askTicks } from "../ui/ask-ticks.ts";
import { box, type Group, tickedIn } from "../ui/ticks.ts";
import { attempt, didYouMean, nearest, RoleError, UsageError } from "../util/errors.ts";
import { cached } from "../util/memo.ts";
import { checkPatterns, isPattern } from "../util/patterns.ts";
import { count, figure, oneLine, someOf } from "../util/text.ts";
import { afterChange, PROJECT, report } from "./change.ts";
import { type Call, columns, defineCommand, type Report } from "./command.ts";
import { type SkillsFile, skillsFile } from "./skills-save.ts";
import { costOf, type Listable, listable, pastUse, stockCost, toItem } from "./skills-use.ts";

const NO_SKILLS = "No skills are installed that the model can see.";

export const skills = defineCommand({
  name: "skills",
  takes: "[ROLE]",
  does: "List each skill's cost and uses, or choose a role's skills",
  options: {
    add: { value: "A,B", repeats: true, help: "Skills for the role to list; a pattern stands for those it matches" },
    remove: { value: "A,B", repeats: true, help: "Skills for it to list no longer" },
    project: PROJECT,
  },
  async run(call) {
    const { library, inventory, ctx, args, options } = call;
    const isScripted = Boolean(options.add || options.remove);
    const { context, validate } = await reviewer(library);
    if (args[0] === undefined) {
      if (isScripted) throw new UsageError("--add and --remove need a role: skills ROLE --add NAME.");
      return table(call, context);
    }
    const entry = entryNamed(args[0], context.catalog);
    const { agent, problems } = validate(entry);
    if (!agent) return { json: { ok: false, problems }, text: problemLines(problems).join("\n"), failed: true };
    const installed = listable(inventory.skills());
    if (!isScripted && (!ctx.hasUI || "json" in options || !installed.length)) return table(call, context, agent);

    // A role may still name a skill that has been uninstalled, which is just when the user wants to remove it.
    const stale = itemsOf(options.remove)
      .filter((name) => !isPattern(name) && !installed.some((skill) => skill.name.toLowerCase() === name.toLowerCase()))
      .filter((name) => agent.skillSelectors.some(({ allow, text }) => allow && text === name))
      .map((name) => ({ name }));
    const before = new Set([...namesIn(agent), ...stale.map(({ name }) => name)]);
    const file = skillsFile(entry, context.catalog, [...installed, ...stale], options.project);
    const wanted = isScripted
      ? fromOptions(options, before, [...stale, ...inventory.skills()])
      : await fromChecklist(call, agent, file);
    return save(call, entry, file, before, wanted ?? before);
  },
});

const namesIn = (agent: PreparedAgent): Set<string> => new Set(agent.skills.map(({ name }) => name));

async function table({ inventory, library }: Call, context: Context, agent?: PreparedAgent): Promise<Report> {
  const installed = listable(inventory.skills());
  const { uses, conversations } = await pastUse(inventory);
  const listedBy = new Map<string, string[]>();
  for (const entry of context.catalog.entries().filter(isOffered)) {
    const selectors = attempt(() => resolve(entry, context.catalog, context.tools).fields.skills);
    if (!selectors || selectors instanceof RoleError) continue;
    for (const { name } of listedSkills(selectors, installed)) cached(listedBy, name, () => []).push(entry.name);
  }
  const own = agent && namesIn(agent);
  const rows = installed
    .map((skill) => ({
      name: skill.name,
      tokens: costOf(skill),
      uses: uses.get(skill.name) ?? 0,
      roles: listedBy.get(skill.name) ?? [],
      listed: own?.has(skill.name),
    }))
    .sort((a, b) => Number(b.listed ?? 0) - Number(a.listed ?? 0) || b.uses - a.uses || b.tokens - a.tokens);
  const cells = rows.map(({ name, tokens, uses, roles, listed }) => [
    `${own ? `${box(Boolean(listed))} ` : ""}${oneLine(name)}`,
    figure(tokens).padStart(6),
    figure(uses).padStart(4),
    roles.length ? someOf(roles, 4) : "",
  ]);
  const lines = [
    ...columns([["Skill", "Tokens", "Uses", "Listed by"], ...cells]),
    "",
    `Tokens are for each request of a role that lists it. Uses are in ${count(conversations, "past conversation")}.`,
    agent
      ? `${agent.role} lists ${count(agent.skills.length, "skill")}: ${library.costOf(agent)}.`
      : `With no role, these cost about ${figure(stockCost(inventory.skills()))} tokens a request.`,
  ];
  return { json: { role: agent?.role, skills: rows, conversations }, text: rows.length ? lines.join("\n") : NO_SKILLS };
}

function fromOptions(
  options: { add?: string[]; remove?: string[] },
  before: Set<string>,
  all: Listable[],
): Set<string> {
  const named = (given: string[] | undefined) =>
    itemsOf(given).flatMap((text) => {
      checkPatterns([text], {});
      const found = [...pick(selectorsFor(true, [text], ""), all).keys()];
      if (listable(found).length) return listable(found).map(({ name }) => name);
      if (found.length) throw new UsageError(`"${text}" has \`disable-model-invocation\`, so no role can list it.`);
      const near = isPattern(text)
        ? []
        : nearest(
            text,
            all.map(({ name }) => name),
          );
      throw new UsageError(`no installed skill matches "${text}".${didYouMean(near)}`);
    });
  const removed = new Set(named(options.remove));
  return new Set([...before, ...named(options.add)].filter((name) => !removed.has(name)));
}

async function fromChecklist({ inventory, library, dialogs }: Call, agent: PreparedAgent, file: SkillsFile) {
  const use = await pastUse(inventory);
  const own = namesIn(agent);
  const rank = ({ name }: Skill) => (own.has(name) ? use.conversations + 1 : 0) + (use.uses.get(name) ?? 0);
  const items = listable(inventory.skills())
    .filter(({ name }) => !file.takenAwayBy(name))
    .sort((a, b) => rank(b) - rank(a) || a.name.localeCompare(b.name, "en"))
    .map((skill) => toItem(skill, use, own.has(skill.name)));
  const group: Group = { name: agent.role, about: agent.description, items };
  const ticked = () => new Set(tickedIn(group).map(({ name }) => name));
  const total = () => {
    const cost = library.costOf({ ...agent, skillSelectors: file.selectorsFor(ticked()) });
    return `${figure(ticked().size)} of ${figure(items.length)}: ${cost}`;
  };
  const ticks = { title: `Skills of ${agent.role}`, intro: [], groups: [group], total };
  return (await dialogs.show(undefined, (ui) => askTicks(ui, inventory.hasTerminal, ticks))) ? ticked() : undefined;
}

async function save(
  call: Call,
  entry: Entry,
  file: SkillsFile,
  had: Set<string>,
  wanted: Set<string>,
): Promise<Report> {
  const added = [...wanted].filter((name) => !had.has(name));
  const removed = [...had].filter((name) => !wanted.has(name));
  const json = { ok: true, path: entry.path, kept: null, problems: [], skills: [...had], added, removed };
  if (!added.length && !removed.length) return { json, text: "Nothing was changed." };
  for (const name of added) {
    const path = file.takenAwayBy(name);
    if (path)
      throw new RoleError("NOT_ALLOWED", `an override takes "${name}" from "${entry.name}". Change it there.`, {
        path,
      });
  }

  const { path, kept = null } = await file.save(wanted);
  const { context, validate } = await reviewer(call.library);
  // Read back, since a project's file may be held to less than it says.
  const { agent, problems } = validate(entryNamed(entry.name, context.catalog));
  if (!agent) return report(path, [`Saved ${path}`], { kept: kept ?? undefined, problems });
  const listed = namesIn(agent);
  const held = added.filter((name) => !listed.has(name));
  const lines = [
    ...problemLines(problems),
    `Saved ${path}`,
    ...(added.length ? [`Added: ${someOf(added)}`] : []),
    ...(removed.length ? [`Removed: ${someOf(removed)}`] : []),
    ...(held.length ? [`Not in force while you have not trusted this project: ${someOf(held)}`] : []),
    `${agent.role} lists ${count(listed.size, "skill")}: ${call.library.costOf(agent)}.`,
    ...keptLine(kept ?? undefined),
    ...afterChange(call, entry),
  ];
  return {
    json: { ...json, ok: !held.length, path, kept, problems, skills: [...listed] },
    text: lines.join("\n"),
    failed: held.length > 0,
  };
}
