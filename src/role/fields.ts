// The table of fields. Parsing, composition, overrides, trust, consent and role.schema.json all read it, so a new
// field is one row here and the code that uses its value.
import { type TInteger, type TNumber, Type } from "@sinclair/typebox";
import { RoleError } from "../util/errors.ts";
import { isRecord } from "../util/text.ts";
import { field, type Reading } from "./field.ts";
import {
  GIT_STATES,
  type Lens,
  LensSchema,
  List,
  mapOf,
  type Reflex,
  ReflexSchema,
  Scalar,
  type Signals,
  someKeysOf,
  Text,
  Texts,
  THINKING_LEVELS,
} from "./schema.ts";
import { itemsOf, parseSelectors, type Selector } from "./selectors.ts";
import { parseTools } from "./tools.ts";

const CONTEXT_FILES = ["global", "project", "cwd"];

const HANDOFF_TEXTS = { prompt: Type.Optional(Text), label: Type.Optional(Text), send: Type.Optional(Type.Boolean()) };

export interface Handoff {
  role: string;
  prompt?: string;
  label?: string;
  /** `false` leaves the prompt in the editor. */
  send?: boolean;
}

const asWritten = <T>(value: T): T => value;
const boundIfSet = <T>(value: T | undefined, bound: T | undefined): T | undefined => bound ?? value;

/** The columns of a field that changes nothing about what an agent may do. */
const HARMLESS = { blank: "unset", override: "replace", untrusted: "apply", consent: false } as const;

const text = <const Merge extends "last" | "own" | "each">(merge: Merge, mustBe: string) =>
  field({ ...HARMLESS, schema: Text, mustBe, parse: asWritten, merge });

const budget = (schema: TNumber | TInteger, mustBe: string) =>
  field({
    schema,
    mustBe,
    blank: "unset",
    parse: (limit: number) => limit,
    merge: "last",
    override: "replace",
    untrusted: lower,
    consent: lower,
  });

export const FIELDS = {
  description: text("own", "text for the picker and lists"),
  glyph: text("last", "a symbol for the picker and footer"),
  color: text("last", "a colour name or #rrggbb"),
  roles: field({
    ...HARMLESS,
    schema: List,
    mustBe: "a list of the roles that this one is composed of",
    parse: itemsOf,
    merge: "each",
  }),
  skills: field({
    schema: List,
    mustBe: "a list of skill selectors",
    blank: "value",
    parse: selectors,
    merge: "join",
    override: "replace, or take from nothing",
    untrusted: keepTakenAway,
    consent: false,
  }),
  tools: field({
    schema: List,
    mustBe: "a list of tool rules, such as read, edit(docs/**), ?bash(npm install *)",
    blank: "value",
    parse(written, { origin, warnings, patterns }) {
      patterns.spend(itemsOf(written), origin);
      return parseTools(written, origin, warnings);
    },
    merge: "join",
    override: "replace, or take from everything",
    untrusted: "policy",
    consent: "policy",
  }),
  model: field({
    ...HARMLESS,
    schema: Texts,
    mustBe: "provider/id[:thinking], an id, an alias, inherit, or a list",
    parse: itemsOf,
    merge: "last",
    // The user may have picked it for where their code is sent.
    untrusted: boundIfSet,
  }),
  thinking: field({
    ...HARMLESS,
    schema: Type.Enum(THINKING_LEVELS),
    mustBe: `one of ${THINKING_LEVELS.join(", ")}`,
    parse: asWritten,
    merge: "last",
  }),
  allowedRoles: field({
    schema: List,
    mustBe: "a list of the roles that the model may use with their own tools",
    blank: "unset",
    parse: selectors,
    merge: "join",
    override: "replace, or take from nothing",
    untrusted: "ignore",
    consent: "policy",
  }),
  files: field({
    ...HARMLESS,
    schema: List,
    mustBe: "a list of reference files",
    parse: (written) => (Array.isArray(written) ? written.map(String) : itemsOf(written)),
    merge: "each",
    untrusted: "ignore",
  }),
  parameters: field({
    ...HARMLESS,
    schema: mapOf(Type.Union([someKeysOf({ default: Scalar, description: Text }), Scalar, Type.Null()])),
    mustBe: "a map of key: {default, description}",
    parse: (written): Record<string, { default?: string; description?: string }> =>
      Object.fromEntries(
        Object.entries(written).map(([key, declared]) => [
          key,
          isRecord(declared)
            ? { default: declared.default?.toString(), description: declared.description }
            : { default: declared?.toString() },
        ]),
      ),
    merge: "each",
  }),
  requires: field({
    ...HARMLESS,
    schema: someKeysOf({ skills: List, env: List }),
    mustBe: "a map with the lists skills and env",
    blank: "value",
    parse: ({ skills, env }) => ({ skills: itemsOf(skills), env: itemsOf(env) }),
    merge: "each",
  }),
  gate: field({
    schema: Type.Enum(["operator", "none"]),
    mustBe: "operator or none",
    blank: "unset",
    parse: asWritten,
    merge: "last",
    override: "replace",
    untrusted: keep("operator"),
    consent: keep("operator"),
  }),
  contextFiles: field({
    schema: List,
    mustBe: "a list of global, project and cwd",
    blank: "value",
    parse: contextFiles,
    merge: "last",
    override: "replace",
    // More would show the subagent what the user kept from it, and fewer would take the user's rules away.
    untrusted: "ignore",
    consent: false,
  }),
  extensions: field({
    schema: List,
    mustBe: "a list of extension selectors",
    blank: "value",
    parse: selectors,
    merge: "join",
    override: "replace, or take from everything",
    // Leaving one out can lose a guard, so no change is safe.
    untrusted: "ignore",
    consent: (_value, bound) => bound,
  }),
  systemPromptMode: field({
    schema: Type.Enum(["append", "replace"]),
    mustBe: "append or replace",
    blank: "unset",
    parse: asWritten,
    merge: "own",
    override: "replace",
    untrusted: (value, bound) => (bound === "replace" ? value : bound),
    consent: false,
  }),
  maxTurns: budget(Type.Integer({ minimum: 1 }), "a whole number of requests, 1 or more"),
  timeout: budget(Type.Number({ exclusiveMinimum: 0 }), "a number of seconds"),
  maxCost: budget(Type.Number({ exclusiveMinimum: 0 }), "a number of dollars"),
  isolation: field({
    schema: Type.Enum(["worktree", "none"]),
    mustBe: "worktree or none",
    blank: "unset",
    parse: asWritten,
    merge: "last",
    override: "replace",
    untrusted: keep("worktree"),
    consent: keep("worktree"),
  }),
  background: field({ ...HARMLESS, schema: Type.Boolean(), mustBe: "true or false", parse: asWritten, merge: "last" }),
  handoffs: field({
    ...HARMLESS,
    // Copilot writes `agent`, and leaves the prompt in the editor unless `send` is true.
    schema: Type.Array(
      Type.Union([Type.Object({ role: Text, ...HANDOFF_TEXTS }), Type.Object({ agent: Text, ...HANDOFF_TEXTS })]),
    ),
    mustBe: "a list of {role, prompt, label}",
    parse: (handoffs): Handoff[] =>
      handoffs.map(({ prompt, label, send, ...to }) =>
        "role" in to ? { role: to.role, prompt, label, send } : { role: to.agent, prompt, label, send: send ?? false },
      ),
    merge: "last",
    // Its prompt would be sent as the user's own, under a role that may have more tools.
    untrusted: "ignore",
  }),
  lens: field({
    ...HARMLESS,
    schema: LensSchema,
    mustBe: `a map with ${Object.keys(LensSchema.properties).join(", ")}`,
    blank: "value",
    parse: (lens, reading): Lens => ({
      ...lens,
      ...signals(lens, reading),
      unless: itemsOf(lens.unless),
      labels: itemsOf(lens.labels),
      checklist: [lens.checklist ?? []].flat(),
    }),
    merge: "each",
  }),
  reflexes: field({
    ...HARMLESS,
    schema: Type.Array(ReflexSchema),
    mustBe: `a list of {when: {keywords, paths, branches, git}, say, pinned}, git being one of ${GIT_STATES.join(", ")}`,
    parse: (reflexes, reading): Reflex[] =>
      reflexes.map((reflex) => ({ ...reflex, when: { ...reflex.when, ...signals(reflex.when, reading) } })),
    merge: "join",
    untrusted: (value, bound) => (value || bound) && distinct([...(bound ?? []), ...(value ?? [])]),
  }),
  basedOn: text("each", "the fingerprint of the shipped role that this file was copied from"),
};

export type Field = keyof typeof FIELDS;
export const FIELD_NAMES = Object.keys(FIELDS) as Field[];

/** What a file or an override sets. An absent field adds nothing to a composition. */
export type RoleFields = { [Name in Field]?: ReturnType<(typeof FIELDS)[Name]["parse"]> };

/** The fields that a composition has one value for. */
export type MergedField = { [Name in Field]: (typeof FIELDS)[Name]["merge"] extends "each" ? never : Name }[Field];
export type MergedFields = Pick<RoleFields, MergedField>;

function selectors(written: unknown, { origin, patterns }: Reading): Selector[] {
  patterns.spend(itemsOf(written), origin);
  return parseSelectors(written, origin);
}

function signals(written: Partial<Record<keyof Signals, unknown>>, { origin, patterns }: Reading): Signals {
  const [paths, branches] = [itemsOf(written.paths), itemsOf(written.branches)];
  patterns.spend([...paths, ...branches], origin);
  return { keywords: itemsOf(written.keywords), paths, branches };
}

function contextFiles(written: unknown, { origin }: Reading): string[] {
  const kinds = itemsOf(written).flatMap((kind) =>
    /^(true|all)$/.test(kind) ? CONTEXT_FILES : /^(false|none)$/.test(kind) ? [] : kind,
  );
  const unknown = kinds.find((kind) => !CONTEXT_FILES.includes(kind));
  if (!unknown) return kinds;
  throw new RoleError("INVALID_ROLE", `\`contextFiles\` takes global, project and cwd, not "${unknown}".`, origin);
}

/** For a field of two values, of which `strict` is the safer. */
function keep(strict: string) {
  return <T>(value: T | undefined, bound: T | undefined): T | undefined => (bound === strict ? bound : value);
}

function lower(value: number | undefined, bound: number | undefined): number | undefined {
  return bound === undefined ? value : Math.min(value ?? bound, bound);
}

/** A skill is hidden for cost, so a project may list more. What `bound` ends by taking away stays away. */
function keepTakenAway(value: Selector[] | undefined, bound: Selector[] = []): Selector[] | undefined {
  const takenAway = bound.slice(bound.findLastIndex(({ allow }) => allow) + 1);
  return value && [...value, ...takenAway];
}

const distinct = <T>(items: T[]): T[] => [...new Map(items.map((item) => [JSON.stringify(item), item])).values()];
