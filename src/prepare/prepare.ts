// The one preparation: a role, resolved against what this Pi really has, as plain JSON.
import type { Catalog } from "../catalog/catalog.ts";
import { type Entry, isOffered, leastTrust } from "../catalog/entry.ts";
import { entryNamed } from "../catalog/lookup.ts";
import { workingTools } from "../policy/access.ts";
import { accessFor, listsOver } from "../policy/ceiling.ts";
import { compare } from "../policy/compare.ts";
import { narrowed, type Policy, type ToolFacts, type ToolRules } from "../policy/policy.ts";
import type { Surroundings } from "../policy/surroundings.ts";
import type { MergedFields } from "../role/fields.ts";
import { itemsOf, parseSelectors, pick, type Selector, selectorsFor, selects, startsOpen } from "../role/selectors.ts";
import { parseTools, withExtensionTools } from "../role/tools.ts";
import { type Problem, RoleError } from "../util/errors.ts";
import type { PreparedAgent, RoleCeiling } from "./agent.ts";
import { describeAllowedRoles } from "./allowed-roles.ts";
import { lastSet } from "./compose.ts";
import { writeInstructions } from "./instructions.ts";
import { hold } from "./merge.ts";
import { chooseModel, type ModelChoice } from "./model.ts";
import { meetRequirements, type Parameters } from "./requirements.ts";
import { type Resolved, resolve, untrustedNotice } from "./resolve.ts";
import { refuseMistypedDenials } from "./unmatched.ts";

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

/** What a role is prepared against. */
export interface Context {
  /** The roles, and with them the working folder and its trust. */
  catalog: Catalog;
  /** `provider/id` of each model that can be used, the current provider's first. */
  models: readonly string[];
  currentModel?: string;
  tools: readonly ToolFacts[];
  skills: readonly SkillFacts[];
  extensions?: readonly { names: string[]; path: string }[];
  surroundings: Surroundings;
  ceilings?: readonly RoleCeiling[];
  subagent?: boolean;
}

const CALL = { from: "the call" };

export const policyIn = (context: Pick<Context, "tools" | "surroundings">, lists: readonly ToolRules[]): Policy => ({
  lists,
  tools: () => context.tools,
  surroundings: context.surroundings,
});

export function prepareAgent(options: AgentOptions, context: Context): PreparedAgent {
  const entry = entryNamed(options.role, context.catalog);
  if (!isOffered(entry)) {
    const message = `"${entry.name}" starts with "_", so it is only a part. Name it in another role's \`roles\`.`;
    throw new RoleError("UNKNOWN_ROLE", message);
  }
  return prepareEntry(entry, options, context);
}

/** Prepares any entry of the catalog, one that is only a part too. */
export function prepareEntry(entry: Entry, options: Omit<AgentOptions, "role">, context: Context): PreparedAgent {
  const { catalog, ceilings = [] } = context;
  const resolved = resolve(entry, catalog, context.tools);
  const { parts, warnings } = resolved;
  const identity = {
    role: entry.name,
    names: [...new Set([entry.name, entry.stem])],
    projectTrust: leastTrust(parts.flatMap((part) => part.entry.projects)),
  };
  const bounds = ceilings.flatMap((ceiling) => accessFor(ceiling, identity)?.fields ?? []);
  const fields = bounds.reduce((values, bound) => hold("consent", values, bound), resolved.fields);
  const { tools = [], skills, extensions = [], model: _model, thinking: _thinking, ...carried } = fields;

  refuseMistypedDenials(tools, context.tools);
  const written = options.tools === undefined ? [tools] : [tools, parseTools(options.tools, CALL, warnings)];
  const asked = written.map((list) => withExtensionTools(list, context.tools));
  const imposed = [...resolved.imposed, ...listsOver(ceilings, identity, context.tools)];
  const limits = narrowed(asked, imposed);
  const skillSelectors = skillSelection(skills, options.skills);

  const required = [...resolved.trustedParts.map((part) => ({ ...part, parameters: undefined })), ...parts];
  const parameters = meetRequirements(required, options.parameters ?? {}, catalog.settings, context.skills);
  const text = writeInstructions(parts, catalog, { subagent: Boolean(context.subagent), parameters });
  const projects = [...parts.flatMap((part) => part.entry.projects), ...text.projects];
  if (leastTrust(projects) !== identity.projectTrust)
    warnings.push(untrustedNotice(`"${entry.name}" has a note from this project`));

  return {
    ...carried,
    ...identity,
    ...modelOf(resolved, fields, options.model, context, warnings),
    description: carried.description ?? "",
    source: entry.source,
    path: entry.path,
    parts: parts.map((part) => part.name),
    instructions: [text.instructions, describeAllowedRoles(fields.allowedRoles, entry.name, catalog)]
      .filter(Boolean)
      .join("\n"),
    skills: listedBy(skillSelectors, context.skills).map(([{ name, filePath }, from]) => ({
      name,
      path: filePath,
      from,
    })),
    skillSelectors,
    tools: workingTools(limits, context.tools),
    limits,
    cut: imposed.length ? compare(policyIn(context, imposed), policyIn(context, asked)) : [],
    extensions: context.extensions?.filter(({ names }) => selects(extensions, ...names)).map(({ path }) => path),
    extensionSelectors: extensions,
    reflexes: carried.reflexes ?? [],
    projects: projects.length ? [...new Set(projects.map(({ root }) => root))] : undefined,
    projectTrust: projects.length ? leastTrust(projects) : undefined,
    warnings,
  };
}

function modelOf(
  { parts }: Resolved,
  fields: MergedFields,
  fromCall: string | undefined,
  context: Context,
  warnings: Problem[],
): ModelChoice {
  const index = fromCall ? parts.length : parts.findLastIndex((part) => part.model);
  const wanted = fromCall ? itemsOf(fromCall) : (fields.model ?? []);
  // A project that is not trusted may add an alias, but not give one of the user's another meaning.
  const { catalog } = context;
  const isLimited = wanted.length > 0 && leastTrust(catalog.workspace.projects) !== "trusted";
  const aliases = new Map([...catalog.settings.models, ...(isLimited ? catalog.trustedOnly().settings.models : [])]);
  const choice = chooseModel(wanted, { ...context, aliases }, parts[index]?.places.model, warnings);
  // A level after the model's name yields only to a `thinking` that is set later.
  return { ...choice, thinking: lastSet(parts.slice(index + 1), "thinking") ?? choice.thinking ?? fields.thinking };
}

function skillSelection(own = selectorsFor(false, ["*"], ""), fromCall: AgentOptions["skills"]): Selector[] {
  if (fromCall === undefined) return own;
  // Joined to a list that only takes away, a call's plain entry would make it start from nothing.
  const start = startsOpen(own) ? selectorsFor(true, ["*"], own[0]?.from ?? "") : [];
  return [...start, ...own, ...parseSelectors(fromCall, CALL)];
}

/** The selected skills that the model may see, each with the role that gave it. */
const listedBy = <T extends SkillFacts>(selectors: readonly Selector[], skills: readonly T[]): [T, string][] =>
  [...pick(selectors, skills)].filter(([skill]) => !skill.disableModelInvocation);

export const listedSkills = <T extends SkillFacts>(selectors: readonly Selector[], skills: readonly T[]): T[] =>
  listedBy(selectors, skills).map(([skill]) => skill);
