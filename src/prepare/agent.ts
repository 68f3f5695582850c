// A prepared role. Conversations and handles keep it as it is, so this is a stored format.
import { Type } from "@sinclair/typebox";
import { Value } from "@sinclair/typebox/value";
import type { Source } from "../catalog/entry.ts";
import type { Trust } from "../catalog/project.ts";
import { type ToolAccess, writeAccess } from "../policy/access.ts";
import type { AllowedAccess, Ceiling } from "../policy/ceiling.ts";
import type { ToolRules } from "../policy/policy.ts";
import type { MergedFields } from "../role/fields.ts";
import { type Reflex, Text } from "../role/schema.ts";
import type { Selector } from "../role/selectors.ts";
import type { Problem } from "../util/errors.ts";
import type { ModelChoice } from "./model.ts";

/** The fields that are resolved against what Pi has. Every other one is carried over as it was merged. */
type ResolvedField = "tools" | "skills" | "extensions" | "model" | "thinking";

export interface PreparedAgent extends ModelChoice, Omit<MergedFields, ResolvedField> {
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
  tools: ToolAccess[];
  /** What every call must pass. The first is the role's own. */
  limits: ToolRules[];
  /** What the role asks for and does not get. */
  cut: string[];
  allowedAccess?: AllowedAccess<MergedFields>[];
  /** Paths of the extensions that a subagent loads. */
  extensions?: string[];
  extensionSelectors: Selector[];
  reflexes: Reflex[];
  /** The projects that had a hand in this role, and the trust of the least trusted. */
  projects?: string[];
  projectTrust?: Trust;
  warnings: Problem[];
}

export type RoleCeiling = Ceiling<MergedFields>;

export const toolNames = (agent: Pick<PreparedAgent, "tools">): string[] => agent.tools.flatMap(writeAccess);

/** The fields that `agent` was prepared from, as far as it still has them. */
export function fieldsOf(agent: PreparedAgent): MergedFields {
  const { model, extensionSelectors, skillSelectors, limits } = agent;
  const extensions = extensionSelectors.length ? extensionSelectors : undefined;
  return { ...agent, model: model ? [model] : undefined, extensions, skills: skillSelectors, tools: limits[0] };
}

export function isPreparedAgent(value: unknown): value is PreparedAgent {
  const Texts = Type.Array(Text);
  const Named = Type.Array(Type.Object({ name: Text }));
  const Selectors = Type.Array(Type.Object({ allow: Type.Boolean(), patterns: Texts, from: Text }));
  const Limits = Type.Array(Selectors, { minItems: 1 });
  const schema = Type.Object({
    role: Text,
    names: Texts,
    parts: Texts,
    instructions: Text,
    skills: Named,
    skillSelectors: Selectors,
    tools: Named,
    limits: Limits,
    cut: Texts,
    allowedAccess: Type.Optional(Type.Array(Type.Object({ roles: Texts, limits: Limits, fields: Type.Object({}) }))),
    extensionSelectors: Selectors,
    reflexes: Type.Array(Type.Object({ say: Text })),
    warnings: Type.Array(Type.Object({ message: Text })),
  });
  return Value.Check(schema, value);
}
