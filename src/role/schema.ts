// The frontmatter's schema, and the Role that a valid file becomes. role.schema.json is generated from it.
import { type Static, type TObject, type TPartial, type TSchema, Type } from "@sinclair/typebox";
import { Value } from "@sinclair/typebox/value";
import { type Place, type Problem, RoleError } from "../util/errors.ts";
import type { Selector } from "./selectors.ts";

export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type Thinking = (typeof THINKING_LEVELS)[number];
export type GitState = (typeof GIT_STATES)[number];
const GIT_STATES = ["dirty", "staged", "unpushed", "just-pushed", "default-branch"] as const;

const strict = { additionalProperties: false };
const Text = Type.String();
const Scalar = Type.Union([Text, Type.Number(), Type.Boolean()]);
const List = Type.Union([Scalar, Type.Array(Scalar), Type.Null()]);
const described = <T extends TSchema>(schema: T, description: string): T => ({ ...schema, description });
// The same as `Type.Partial`, which would copy every schema at each start-up.
const optional = <T extends Record<string, TSchema>>(properties: T, options = {}) =>
  ({ type: "object", properties, ...options }) as unknown as TPartial<TObject<T>>;
const Weight = Type.Number({ minimum: 0 });

const Lens = optional(
  {
    keywords: List,
    unless: List,
    paths: List,
    branches: List,
    labels: List,
    threshold: Type.Number({ exclusiveMinimum: 0 }),
    weights: optional({ keywords: Weight, paths: Weight, branches: Weight, labels: Weight }, strict),
    mode: Type.Enum(["augment", "rewrite", "decompose"]),
    checklist: Type.Union([Text, Type.Array(Text)]),
    status: Type.Enum(["active", "candidate"]),
  },
  strict,
);
const Reflex = Type.Object(
  {
    when: optional({ keywords: List, paths: List, branches: List, git: Type.Enum(GIT_STATES) }, strict),
    say: Text,
    pinned: Type.Optional(Type.Boolean()),
  },
  strict,
);
const Parameter = optional({ default: Scalar, description: Text }, strict);

/** Each description finishes the sentence "`key` must be …". */
export const Frontmatter = optional({
  name: described(Text, "the role's name; the file name by default"),
  description: described(Text, "text for the picker and lists"),
  glyph: described(Text, "a symbol for the picker and footer"),
  color: described(Text, "a colour name or #rrggbb"),
  roles: described(List, "a list of the roles that this one is composed of"),
  skills: described(List, "a list of skill selectors"),
  tools: described(List, "a list of tool selectors, such as read, edit(docs/**), bash(git diff *)"),
  model: described(Type.Union([Text, Type.Array(Text)]), "provider/id[:thinking], an id, an alias, inherit, or a list"),
  thinking: described(Type.Enum(THINKING_LEVELS), `one of ${THINKING_LEVELS.join(", ")}`),
  allowedRoles: described(List, "a list of the roles that the model may use with their own tools"),
  files: described(List, "a list of reference files"),
  parameters: described(
    Type.Record(Text, Type.Union([Parameter, Scalar, Type.Null()])),
    "a map of key: {default, description}",
  ),
  requires: described(optional({ skills: List, env: List }, strict), "a map with the lists skills and env"),
  gate: described(Type.Enum(["operator", "none"]), "operator or none"),
  contextFiles: described(List, "a list of global, project and cwd"),
  extensions: described(List, "a list of extension selectors"),
  systemPromptMode: described(Type.Enum(["append", "replace"]), "append or replace"),
  lens: described(Lens, `a map with ${Object.keys(Lens.properties).join(", ")}`),
  reflexes: described(
    Type.Array(Reflex),
    `a list of {when: {keywords, paths, branches, git}, say, pinned}, git being one of ${GIT_STATES.join(", ")}`,
  ),
  basedOn: described(Text, "the fingerprint of the shipped role that this file was copied from"),
});
export type Frontmatter = Static<typeof Frontmatter>;
export type Field = keyof Frontmatter;

/** Refuses `value`, which the user wrote under `key`, unless it fits `schema`. */
export function validate(key: string, schema: TSchema & { description?: string }, value: unknown, place: Place): void {
  if (Value.Check(schema, value)) return;
  const inner = Value.Errors(schema, value).find((error) => error.instancePath)?.instancePath;
  const detail = inner ? ` Look at \`${key}${inner.replaceAll("/", ".")}\`.` : "";
  throw new RoleError("INVALID_ROLE", `\`${key}\` must be ${schema.description}.${detail}`, place);
}

export interface Signals {
  keywords: string[];
  paths: string[];
  branches: string[];
}

export interface Lens extends Signals, Pick<Static<typeof Lens>, "threshold" | "weights" | "mode" | "status"> {
  unless: string[];
  labels: string[];
  checklist: string[];
}

export interface Reflex {
  when: Signals & { git?: GitState };
  say: string;
  pinned?: boolean;
}

/** What a file or an override sets. An absent field adds nothing to a composition. */
export interface RoleFields
  extends Pick<Frontmatter, "description" | "glyph" | "color" | "thinking" | "gate" | "systemPromptMode" | "basedOn"> {
  text?: string;
  roles?: string[];
  skills?: Selector[];
  tools?: Selector[];
  allowedRoles?: Selector[];
  extensions?: Selector[];
  model?: string[];
  files?: string[];
  contextFiles?: string[];
  parameters?: Record<string, { default?: string; description?: string }>;
  requires?: { skills: string[]; env: string[] };
  lens?: Lens;
  reflexes?: Reflex[];
}

export interface Role extends RoleFields {
  name: string;
  path: string;
  /** Where each field was set. */
  places: Partial<Record<keyof RoleFields, Place>>;
  warnings: Problem[];
  /** A value under `role:`, which may be a job title or a slip for `roles:`. Only the catalog can tell. */
  strayRole?: Place & { name: string };
}
