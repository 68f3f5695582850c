// The one preparation hook: a role, resolved against what this Pi really has, as plain JSON.
import { type Catalog, type Entry, entryNamed, isOffered, type Source } from "../catalog/catalog.ts";
import type { Trust } from "../catalog/project.ts";
import type { Reflex, RoleFields } from "../role/schema.ts";
import { itemsOf, parseSelectors, pick, type Selector, selectorsFor, selects, startsOpen } from "../role/selectors.ts";
import { BUILT_IN_TOOLS, isKnownTool, parseTools, ROLE_TOOLS } from "../role/tools.ts";
import { type Problem, RoleError, typoOf } from "../util/errors.ts";
import { isPattern } from "../util/patterns.ts";
import { compose, joined, lastSet, type Part } from "./compose.ts";
import { writeInstructions } from "./instructions.ts";
import {
  beyond,
  type Ceiling,
  grantOf,
  isGiven,
  type Limit,
  narrowed,
  scopesOf,
  type ToolFacts,
  writeTool,
} from "./limits.ts";
import { chooseModel, type ModelChoice } from "./model.ts";
import { meetRequirements, type Parameters } from "./requirements.ts";
import { holdUnvouched } from "./unvouched.ts";

export interface AgentOptions {
  role: string;
  model?: string;
  /** Can only narrow the role's tools. */
  tools?: string | string[];
  /** Read after the role's selectors. */
  skills?: string | string[];
  parameters?: Parameters;
}

export interface SkillFacts {
  name: string;
  filePath: string;
  disableModelInvocation?: boolean;
}

export interface Inventory {
  /** `provider/id` of each model that can be used, the current provider's first. */
  models: readonly string[];
  tools: readonly ToolFacts[];
  skills: readonly SkillFacts[];
  extensions?: readonly { names: string[]; path: string }[];
}

export interface Context extends Inventory {
  /** The roles, and with them the working folder and its trust. */
  catalog: Catalog;
  ceilings?: readonly Ceiling[];
  subagent?: boolean;
  signal?: AbortSignal;
}

export interface PreparedAgent
  extends ModelChoice,
    Pick<RoleFields, "glyph" | "color" | "gate" | "contextFiles" | "systemPromptMode" | "allowedRoles"> {
  role: string;
  /** The role's name and its file's. */
  names: string[];
  description: string;
  source: Source;
  path: string;
  parts: string[];
  instructions: string;
  skills: { name: string; path: string; from: string }[];
  skillSelectors: Selector[];
  /** The working tools. */
  tools: { name: string; from: string; scopes?: string[] }[];
  /** What every call must pass. The first is the role's own. */
  limits: Limit[];
  /** What the role asks for and does not get. */
  cut: string[];
  /** Paths of the extensions that a subagent loads. */
  extensions?: string[];
  extensionSelectors: Selector[];
  reflexes: Reflex[];
  /** The project's trust, if the project had a hand in this role. */
  projectTrust?: Trust;
  warnings: Problem[];
}

const CALL = { from: "the call" };

export function prepareAgent(options: AgentOptions, context: Context): PreparedAgent {
  context.signal?.throwIfAborted();
  const entry = entryNamed(options.role, context.catalog);
  if (!isOffered(entry)) {
    throw new RoleError(
      "UNKNOWN_ROLE",
      `"${entry.name}" starts with "_", so it is only a part. Name it in another role's \`roles\`.`,
    );
  }
  return prepareEntry(entry, options, context);
}

/** Prepares any entry of the catalog, one that is only a part too. */
export function prepareEntry(entry: Entry, options: Omit<AgentOptions, "role">, context: Context): PreparedAgent {
  const { catalog } = context;
  const parts = compose(entry, catalog);
  const warnings = parts.flatMap((part) => part.warnings);
  const fromProject = parts.some((part) => part.entry.fromProject);
  const unvouched = fromProject && catalog.workspace.trust !== "trusted";
  const held = unvouched ? holdUnvouched(entry, parts, catalog, context.tools) : undefined;

  const own = toolLimit(parts, context.tools);
  const asked = options.tools === undefined ? [own] : [own, parseTools(options.tools, CALL, warnings)];
  const names = [...new Set([entry.name, entry.stem])];
  const above = ceilingLimits(context.ceilings ?? [], { names, projectTrust: unvouched ? "limited" : undefined });
  const imposed = [...(held?.limits ?? []), ...above];
  const limits = narrowed(asked, imposed);

  const skillSelectors = skillSelection(parts, options.skills);
  const parameters = meetRequirements(parts, options.parameters ?? {}, catalog.settings, context.skills);
  const { instructions, usesProjectNote } = writeInstructions(parts, catalog, {
    subagent: Boolean(context.subagent),
    parameters,
  });
  const extensions = joined(parts, (part) => part.extensions) ?? [];

  return {
    role: entry.name,
    names,
    description: parts.at(-1)?.description ?? "",
    glyph: lastSet(parts, "glyph"),
    color: lastSet(parts, "color"),
    source: entry.source,
    path: entry.path,
    parts: parts.map((part) => part.name),
    instructions,
    skills: skillGrants(skillSelectors, context.skills).map(([{ name, filePath }, from]) => ({
      name,
      path: filePath,
      from,
    })),
    skillSelectors,
    tools: workingTools(limits, context.tools),
    limits,
    cut: imposed.length
      ? beyond(
          asked,
          workingTools(asked, context.tools).map(({ name }) => name),
          imposed,
          context.tools,
        )
      : [],
    ...modelOf(parts, options.model, context, warnings),
    allowedRoles: held ? held.allowedRoles : joined(parts, (part) => part.allowedRoles),
    gate: lastSet(parts, "gate"),
    contextFiles: lastSet(parts, "contextFiles"),
    extensions: context.extensions
      ?.filter((extension) => selects(extensions, ...extension.names))
      .map(({ path }) => path),
    extensionSelectors: extensions,
    systemPromptMode: parts.at(-1)?.systemPromptMode,
    reflexes: joined(parts, (part) => part.reflexes) ?? [],
    projectTrust: fromProject || usesProjectNote ? catalog.workspace.trust : undefined,
    warnings: [...warnings, ...(held?.warnings ?? [])],
  };
}

function modelOf(
  parts: readonly Part[],
  fromCall: string | undefined,
  context: Context,
  warnings: Problem[],
): ModelChoice {
  const index = fromCall ? parts.length : parts.findLastIndex((part) => part.model);
  const wanted = fromCall ? itemsOf(fromCall) : (parts[index]?.model ?? []);
  const { model, thinking } = chooseModel(
    wanted,
    context.catalog.settings.models,
    context.models,
    parts[index]?.places.model,
    warnings,
  );
  // A level after the model's name yields only to a `thinking` that is set later.
  return { model, thinking: lastSet(parts.slice(index + 1), "thinking") ?? thinking ?? lastSet(parts, "thinking") };
}

function skillSelection(parts: readonly Part[], fromCall: AgentOptions["skills"]): Selector[] {
  const own = joined(parts, (part) => part.skills) ?? selectorsFor(false, ["*"], "");
  if (fromCall === undefined) return own;
  // Joined to a list that only takes away, a call's plain entry would make it start from nothing.
  const start = startsOpen(own) ? selectorsFor(true, ["*"], own[0]?.from ?? "") : [];
  return [...start, ...own, ...parseSelectors(fromCall, CALL)];
}

/** The selected skills that the model may see, each with the role that gave it. */
const skillGrants = <T extends SkillFacts>(selectors: readonly Selector[], skills: readonly T[]): [T, string][] =>
  [...pick(selectors, skills)].filter(([skill]) => !skill.disableModelInvocation);

export const listedSkills = <T extends SkillFacts>(selectors: readonly Selector[], skills: readonly T[]): T[] =>
  skillGrants(selectors, skills).map(([skill]) => skill);

export function workingTools(limits: readonly Limit[], inventory: readonly ToolFacts[]): PreparedAgent["tools"] {
  return inventory
    .filter((tool) => !ROLE_TOOLS.includes(tool.name) && isGiven(limits, tool, () => inventory))
    .map(({ name }) => ({ name, from: grantOf(limits[0] ?? [], name)?.from || "Pi", scopes: scopesOf(limits, name) }))
    .filter(({ scopes }) => scopes?.length !== 0);
}

export const toolNames = (agent: Pick<PreparedAgent, "tools">): string[] => agent.tools.flatMap(writeTool);

/** The limits of each ceiling whose `allowedRoles` does not name the role. None reaches an untrusted project's. */
export function ceilingLimits(
  ceilings: readonly Ceiling[],
  role: Pick<PreparedAgent, "names" | "projectTrust">,
): Limit[] {
  const lifts = ({ allowedRoles }: Ceiling) =>
    allowedRoles && role.projectTrust !== "limited" && selects(allowedRoles, ...role.names);
  return ceilings.flatMap((ceiling) => (lifts(ceiling) ? [] : ceiling.limits));
}

/** The parts' tools as one limit. A denial that is one slip away from a tool would deny nothing, so it is refused. */
function toolLimit(parts: readonly Part[], inventory: readonly ToolFacts[]): Limit {
  const limit = joined(parts, (part) => part.tools) ?? [];
  for (const selector of limit) {
    const name = selector.text.toLowerCase();
    if (
      selector.allow ||
      isPattern(name) ||
      isKnownTool(name) ||
      selector.patterns[0] !== name ||
      name.startsWith("mcp__")
    )
      continue;
    const known = [...BUILT_IN_TOOLS, ...ROLE_TOOLS, "delegate", ...inventory.map((tool) => tool.name.toLowerCase())];
    const meant = known.includes(name) ? undefined : typoOf(name, known);
    if (meant)
      throw new RoleError(
        "INVALID_ROLE",
        `there is no tool "${selector.text}" to take away. Did you mean "${meant}"?`,
        selector,
      );
  }
  return limit;
}
