// `list` and `show`.

import { truncateToWidth } from "@mariozechner/pi-tui";
import { descriptionOf, type Entry, isOffered } from "../catalog/entry.ts";
import { entryNamed, ignoredFolders } from "../catalog/lookup.ts";
import { HOW_TO_TRUST } from "../catalog/project.ts";
import { workingTools, writeAccess } from "../policy/access.ts";
import { withCaps } from "../policy/policy.ts";
import { type PreparedAgent, toolNames } from "../prepare/agent.ts";
import { compose, drawTree } from "../prepare/compose.ts";
import { type Context, policyIn } from "../prepare/prepare.ts";
import { SANDBOX, type ToolRule, writeRule } from "../role/rules.ts";
import type { MainRole } from "../session/main-role.ts";
import { distinct, problemLines, type Review, reviewer } from "../session/review.ts";
import { roleSection } from "../session/role-section.ts";
import { rulesFor, withRules } from "../session/state.ts";
import { badge } from "../ui/labels.ts";
import { count, oneLine } from "../util/text.ts";
import { columns, defineCommand, parametersOf, SET } from "./command.ts";
import { stateOf } from "./shipped.ts";

function asJson({ entry, agent, problems }: Review, { model }: MainRole) {
  return {
    name: entry.name,
    description: descriptionOf(entry),
    source: entry.source,
    path: entry.path,
    parts: agent?.parts ?? [],
    skills: agent?.skills.map(({ name }) => name) ?? [],
    tools: agent ? toolNames(agent) : [],
    model: model.effective(agent, { byUser: true }).model ?? null,
    problems,
    replaces: entry.replaces
      ? { source: entry.replaces.source, path: entry.replaces.path, state: stateOf(entry) ?? null }
      : null,
  };
}

function origin(entry: Entry): string {
  const state = stateOf(entry);
  const replaces = entry.replaces && `replaces ${entry.replaces.source}${state ? ` (${state})` : ""}`;
  return [replaces, entry.overridden && `settings override ${entry.overridden.join(", ")}`].filter(Boolean).join("; ");
}

/** One row a role, on a terminal. A pipe gets the whole line. */
const fitted = (line: string): string =>
  process.stdout.isTTY ? truncateToWidth(line, process.stdout.columns - 2, "…") : line;

export const list = defineCommand({
  name: "list",
  takes: "",
  does: "List every role, its source and what it replaces",
  async run({ main, library }) {
    const { context, review } = await reviewer(library);
    const active = main.role.active?.role;
    const reviewed = context.catalog
      .entries()
      .filter(isOffered)
      .map((entry) => {
        const json = asJson(review(entry), main);
        const about = json.parts.length ? oneLine(json.description, 100) : "(cannot be used)";
        const note = origin(entry);
        return {
          json,
          row: [
            `${entry.name === active ? "*" : " "} ${entry.name}`,
            entry.source,
            note ? `[${note}] ${about}` : about,
          ],
        };
      });
    const problems = distinct([...context.catalog.problems, ...reviewed.flatMap(({ json }) => json.problems)]);
    const footer = problems.length
      ? ["", `${count(problems.length, "problem")}; \`check\` shows ${problems.length > 1 ? "them" : "it"}.`]
      : [];
    const hidden = ignoredFolders(context.catalog.workspace).length
      ? ["", `This project is not trusted, so its roles are left out. ${HOW_TO_TRUST}`]
      : [];
    return {
      json: { roles: reviewed.map(({ json }) => json), problems },
      text: [...columns(reviewed.map(({ row }) => row)).map(fitted), ...footer, ...hidden].join("\n"),
    };
  },
});

export const show = defineCommand({
  name: "show",
  takes: "ROLE",
  does: "Show what a role sends, who gave what, and its cost",
  options: { set: SET },
  async run({ main, library, args: [name = ""], options }) {
    const { context, review } = await reviewer(library);
    const asWritten = review(entryNamed(name, context.catalog), parametersOf(options.set));
    const allowed = rulesFor(main.role.state.allowed, asWritten.entry.name);
    const reviewed = { ...asWritten, agent: asWritten.agent && asSent(asWritten.agent, allowed, context) };
    const { entry, agent, problems } = reviewed;
    const json = {
      ...asJson(reviewed, main),
      instructions: agent?.instructions ?? "",
      allowed: allowed.map(writeRule),
    };
    if (!agent) return { json, text: problemLines(problems).join("\n"), failed: true };

    const { model, thinking } = main.model.effective(agent, { byUser: true });
    const facts = [
      ["File", `${entry.path} (${[entry.source, origin(entry)].filter(Boolean).join(", ")})`],
      ["Model", `${model ?? "the current one"}${thinking ? `, thinking ${thinking}` : ""}`],
      ["May use", agent.allowedRoles?.map(({ allow, text }) => `${allow ? "" : "!"}${text}`).join(", ") ?? ""],
      ["Gate", agent.gate === "operator" ? "you review its answers as a subagent" : ""],
      ["Allowed", allowed.length ? `${allowed.map(writeRule).join(", ")}, by you in this conversation` : ""],
      ["Sandbox", toolNames(agent).some((rule) => rule.includes(SANDBOX)) ? describeSandbox(context) : ""],
      ["Limits", BUDGETS.flatMap((field) => (agent[field] ? `${field} ${agent[field]}` : [])).join(", ")],
      ["Next", agent.handoffs?.map(({ role }) => role).join(", ") ?? ""],
      ["Cost", library.costOf(agent)],
    ];
    const sections = [
      [
        `${badge(agent.role, agent.glyph)}${agent.description && `: ${oneLine(agent.description, 400)}`}`,
        ...columns(facts.filter(([, value]) => value)),
      ],
      agent.parts.length > 1
        ? ["Parts", ...[agent.role, ...drawTree(compose(entry, context.catalog))].map((line) => `  ${line}`)]
        : [],
      ...grants(agent),
      agent.instructions ? ["Instructions", agent.instructions] : [],
      problemLines(problems),
    ];
    return {
      json,
      text: sections
        .filter((lines) => lines.length)
        .map((lines) => lines.join("\n"))
        .join("\n\n"),
    };
  },
});

const BUDGETS = ["maxTurns", "timeout", "maxCost", "isolation"] as const;

/** With what the user has allowed, and the line that tells the model its scopes. */
function asSent(agent: PreparedAgent, allowed: ToolRule[], context: Context): PreparedAgent {
  const limits = withRules(agent.limits, allowed);
  const instructions = roleSection(agent.instructions, policyIn(context, limits));
  return { ...agent, limits, instructions, tools: workingTools(limits, context.tools) };
}

const describeSandbox = ({ surroundings }: Context): string =>
  surroundings.hasSandbox() ? "works here" : "none works here, so only commands that are known to read can run";

/** Tools and skills, each under the part that gave it. */
export function grants({ tools, skills, limits }: PreparedAgent): string[][] {
  const scoped = limits.flatMap(withCaps).filter(({ scope }) => scope);
  const giverOf = (tool: string, written: string) =>
    scoped.find((rule) => rule.patterns.includes(tool) && writeRule({ ...rule, text: tool }) === written)?.from;
  const section = (title: string, given: { from: string; names: string[] }[]): string[] => {
    const byPart = new Map<string, string[]>();
    for (const { from, names } of given) if (!byPart.get(from)?.push(...names)) byPart.set(from, names);
    return given.length
      ? [
          title,
          ...columns(
            [...byPart].map(([from, names]) => [`from ${from}`, names.join(", ")]),
            "  ",
          ),
        ]
      : [`${title}: none`];
  };
  return [
    section(
      "Tools",
      tools.flatMap((tool) =>
        writeAccess(tool).map((written) => ({ from: giverOf(tool.name, written) ?? tool.from, names: [written] })),
      ),
    ),
    section(
      "Skills",
      skills.map(({ from, name }) => ({ from, names: [name] })),
    ),
  ];
}
