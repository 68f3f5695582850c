// `init`: shows what the skills cost, proposes roles for them, and writes the ones that the user accepts.
import { dirname } from "node:path";
import { keyOf } from "../catalog/catalog.ts";
import { toEntry } from "../catalog/entry.ts";
import { isOff } from "../catalog/lookup.ts";
import { changeFiles, saveFile } from "../catalog/save.ts";
import { fileRole } from "../catalog/scan.ts";
import { settingsPath } from "../catalog/settings.ts";
import { type Context, prepareEntry } from "../prepare/prepare.ts";
import { askTicks } from "../ui/ask-ticks.ts";
import { type Group, tickedIn } from "../ui/ticks.ts";
import { attempt, explain, RoleError } from "../util/errors.ts";
import { count, figure, oneLine, someOf } from "../util/text.ts";
import { type Call, columns, defineCommand, type Report } from "./command.ts";
import { checkDefault, currentDefault, isEverywhere, onlyHere, saveDefault } from "./init-default.ts";
import { LEAN, nameProblem, type Proposed, pathOf, propose, textOf } from "./init-proposal.ts";
import { listable, pastUse, stockCost } from "./skills-use.ts";

/** Written only where `roles.shipped: false` has taken the shipped one away. */
const OWN_LEAN: Proposed = {
  name: LEAN,
  about: "Pi as it is, with every skill named instead of described",
  items: [],
  source: "user",
};

/** What `init` is about to do. */
interface Plan {
  context: Context;
  roles: Proposed[];
  /** The user's default so far. */
  current?: string;
  /** The default that was chosen, or `off`. Without one it stays as it is. */
  chosen?: string;
}

export const init = defineCommand({
  name: "init",
  takes: "",
  does: "Show what your skills cost, and propose roles for them",
  options: {
    yes: { help: `Write the proposal, and make ${LEAN} your default if you have none` },
    default: { value: "ROLE|off", help: "The role that conversations start in, in place of any that you have" },
  },
  async run(call) {
    const { library, inventory, ctx, options } = call;
    const skills = listable(inventory.skills());
    const use = await pastUse(inventory);
    const context = library.context();
    const { roles, existing } = propose(skills, use, context.catalog);
    const plan: Plan = { context, roles, current: currentDefault(context.catalog.workspace) };
    const tokens = stockCost(inventory.skills());
    const intro = [
      skills.length
        ? `With no role, your ${count(skills.length, "skill")} cost${skills.length > 1 ? "" : "s"} about ${figure(tokens)} tokens on every request.`
        : "No skills are installed that the model can see, so there is nothing to save yet.",
      ...(use.uses.size
        ? [`${count(use.conversations, "past conversation")} loaded ${use.uses.size} of them. Used skills come first.`]
        : []),
      ...(existing.length ? [`Left as they are: ${someOf(existing)}.`] : []),
      ...(skills.length && !roles.length && !existing.length
        ? ["They fall into no groups, so no role is proposed."]
        : []),
    ];
    const facts = { existing, skills: skills.length, tokens, conversations: use.conversations };

    const isAsked = ctx.hasUI && !options.yes && !("json" in options) && skills.length > 0;
    // A wrong name is refused before any question is asked.
    if (options.default !== undefined) plan.chosen = named(options.default, plan);
    else if (!isAsked && !plan.current && skills.length) plan.chosen = named(LEAN, plan);
    if (isAsked && !(await ask(call, plan, intro)))
      return { json: { ok: true, roles: [] }, text: "Nothing was written." };

    const { json, text, failed } = isAsked || options.yes ? await carryOut(call, plan) : preview(call, plan);
    return { json: { ...json, ...facts }, text: [...(isAsked ? [] : [...intro, ""]), text].join("\n").trim(), failed };
  },
});

/** The default that `name` stands for, among the proposed roles and those that exist. */
function named(name: string, { roles, context }: Plan): string {
  if (isOff(name)) return "off";
  const proposed = roles.find((role) => keyOf(role.name) === keyOf(name));
  if (proposed?.source === "project") throw onlyHere(name);
  if (keyOf(name) === LEAN && !context.catalog.find(LEAN)) return LEAN;
  return proposed?.name ?? checkDefault(name, context);
}

/** For a role that is proposed or that exists. */
function costOf({ library }: Call, { roles, context }: Plan, name: string): string {
  const { catalog } = context;
  const role = roles.find((each) => each.name === name);
  const draft = (of: Proposed) => toEntry(fileRole(pathOf(of, catalog), textOf(of)), "user");
  const entry = role ? draft(role) : (catalog.find(name) ?? draft(OWN_LEAN));
  const agent = attempt(() => prepareEntry(entry, {}, context));
  return agent instanceof RoleError ? oneLine(agent.message) : library.costOf(agent);
}

/** Lets the user change `plan`, and says whether they accepted it. */
async function ask(call: Call, plan: Plan, intro: string[]): Promise<boolean> {
  const { roles, context, current } = plan;
  const given = roles.find(({ name }) => name === plan.chosen);
  const ticks = {
    title: "Roles to write",
    intro: [...intro, "A role describes its own skills. The model can still load the others by name."],
    groups: roles,
    total: (group: Group) =>
      `${group.name}: ${tickedIn(group).length ? costOf(call, plan, group.name) : "not written"}`,
    rename(group: Group, name: string) {
      const problem = nameProblem(name, group as Proposed, roles, context.catalog);
      if (!problem) group.name = name;
      return problem;
    },
  };
  const accepted = await call.dialogs.show(undefined, async (ui) => {
    for (;;) {
      if (roles.length && !(await askTicks(ui, call.inventory.hasTerminal, ticks))) return false;
      if (given) plan.chosen = tickedIn(given).length ? given.name : undefined;
      if (plan.chosen) return true;
      const choices = defaultChoices(call, plan);
      const question = `Start ${current ? "new conversations" : "every conversation"} in which role?`;
      const answer = await ui.select([...(roles.length ? [] : intro), question].join("\n"), [...choices.keys()]);
      plan.chosen = choices.get(answer ?? "");
      // Escape goes back to the checklist, where the ticks and names still are.
      if (plan.chosen || !roles.length) return Boolean(plan.chosen);
    }
  });
  return Boolean(accepted);
}

/** By label. The first is what Enter takes, so it never replaces the user's default. */
function defaultChoices(call: Call, plan: Plan): Map<string, string> {
  const { current } = plan;
  const written = plan.roles.filter((role) => role.source === "user" && tickedIn(role).length).map(({ name }) => name);
  const offered = [LEAN, ...written].filter((name) => name !== current);
  return new Map([
    ...(current ? [[`Keep ${oneLine(current)}`, current] as const] : []),
    ...offered.map((name) => [`${name}: ${costOf(call, plan, name)}`, name] as const),
    ...(current && isOff(current) ? [] : [["No default", "off"] as const]),
  ]);
}

const asJson = (roles: Proposed[], { context }: Plan) =>
  roles.map((role) => ({
    name: role.name,
    skills: tickedIn(role).map(({ name }) => name),
    description: role.about,
    path: pathOf(role, context.catalog),
  }));

const defaultAfter = ({ chosen, current }: Plan): string | null =>
  chosen === "off" ? null : (chosen ?? current ?? null);

function preview(call: Call, plan: Plan): Report {
  const { roles, chosen, current } = plan;
  const blocks = roles.flatMap((role) => [
    `${role.name}: ${role.about}`,
    `  ${someOf(
      tickedIn(role).map(({ name }) => oneLine(name)),
      6,
    )}`,
    `  ${costOf(call, plan, role.name)}`,
  ]);
  const steps = [
    roles.length > 0 && `writes ${roles.length > 1 ? "these roles" : "this role"}`,
    chosen &&
      chosen !== current &&
      (chosen === "off" ? current && "takes your default away" : `makes ${chosen} your default`),
  ].filter(Boolean);
  const lines = [
    ...blocks,
    ...(blocks.length ? [""] : []),
    ...(chosen && chosen !== "off" ? [`Under ${chosen}: ${costOf(call, plan, chosen)}.`] : []),
    ...(steps.length ? [`Nothing was written. With --yes, init ${steps.join(" and ")}.`] : []),
  ];
  return {
    json: { ok: true, written: false, roles: asJson(roles, plan), defaultRole: defaultAfter(plan) },
    text: lines.join("\n"),
  };
}

async function carryOut(call: Call, plan: Plan): Promise<Report> {
  const { library } = call;
  const { catalog } = plan.context;
  const { workspace } = catalog;
  const roles = plan.roles.filter((role) => tickedIn(role).length);
  const needsLean = plan.chosen === LEAN && !isEverywhere(LEAN, catalog);
  const files = [...roles, ...(needsLean ? [OWN_LEAN] : [])].map((role) => ({ role, path: pathOf(role, catalog) }));
  // A snapshot without a state says that nothing is there.
  await changeFiles(workspace, files, () => {
    const now = library.read();
    const taken = roles.find(({ name }) => now.find(name));
    if (taken) throw new Error(`a role "${taken.name}" was added meanwhile, so nothing was written. Try again.`);
    for (const { role, path } of files) saveFile(workspace, path, textOf(role));
  });
  const rows = files.map(({ role }) => [role.name, count(tickedIn(role).length, "skill")]);
  const folders = [...new Set(files.map(({ path }) => dirname(path)))].join(" and ");
  const advice = "Groups by topic are a guess. `skills ROLE` shows a role's skills, and changes them.";
  const lines = rows.length
    ? [`Wrote ${count(rows.length, "role")} in ${folders}:`, ...columns(rows, "  "), advice]
    : [];
  const json = { ok: true, written: true, roles: asJson(roles, plan), defaultRole: defaultAfter(plan) };
  try {
    lines.push(...(await applyDefault(call, plan)));
  } catch (error) {
    const message = `Your default was not set: ${explain(error)}`;
    const failure = { ok: false, defaultRole: plan.current ?? null, error: { code: "FAILED", message } };
    return { json: { ...json, ...failure }, text: [...lines, message].join("\n"), failed: true };
  }
  lines.push(...(await enterDefault(call, plan)));
  const skillsCommand = `${call.ctx.hasUI ? "/roles" : "pi-roles"} skills`;
  if (roles.length) lines.push(`Switch with /role NAME, and change a role's skills with ${skillsCommand} NAME.`);
  return { json, text: lines.join("\n") };
}

async function applyDefault(call: Call, plan: Plan): Promise<string[]> {
  const { chosen, current } = plan;
  const { workspace } = call.library.read();
  if (!chosen || chosen === (current ?? "off"))
    return current ? [`Your default stays ${oneLine(current)}. Change it with init --yes --default ROLE.`] : [];
  if (chosen !== "off") checkDefault(chosen, call.library.context());
  await saveDefault(workspace, chosen, current);
  const path = settingsPath(workspace.agentDir);
  const { defaultRolePath = path } = call.library.read().settings;
  return [
    ...(chosen === "off"
      ? [`Took "defaultRole" out of ${path}`]
      : [
          `Set "defaultRole": "${chosen}" in ${path}`,
          `New conversations start in ${chosen}: ${costOf(call, plan, chosen)}.`,
        ]),
    ...(defaultRolePath === path ? [] : [`In this project, the default in ${defaultRolePath} comes first.`]),
  ];
}

/** A conversation that is held for the role that it asked for must not go on under a wider one. */
async function enterDefault({ ctx, main, startup }: Call, { chosen }: Plan): Promise<string[]> {
  if (!ctx.hasUI || !chosen || isOff(chosen) || main.role.active || startup.blocker) return [];
  await main.choose(chosen);
  return [`This conversation is in ${chosen} now.`];
}
