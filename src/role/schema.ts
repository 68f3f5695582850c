// The shapes that fields' values take, and the check that a value has its shape.
import { type Static, type TObject, type TPartial, type TRecord, type TSchema, Type } from "@sinclair/typebox";
import { Value } from "@sinclair/typebox/value";
import { type Place, RoleError } from "../util/errors.ts";

export const THINKING_LEVELS = ["off", "minimal", "low", "medium", "high", "xhigh", "max"] as const;
export type Thinking = (typeof THINKING_LEVELS)[number];
export const GIT_STATES = ["dirty", "staged", "unpushed", "just-pushed", "default-branch"] as const;
export type GitState = (typeof GIT_STATES)[number];

export const Text = Type.String();
export const Texts = Type.Union([Text, Type.Array(Text)]);
export const Scalar = Type.Union([Text, Type.Number(), Type.Boolean()]);
export const List = Type.Union([Scalar, Type.Array(Scalar), Type.Null()]);

/** A map with none but these keys, all optional. `Type.Partial` would copy every schema at each start-up. */
export const someKeysOf = <T extends Record<string, TSchema>>(properties: T) =>
  ({ type: "object", properties, additionalProperties: false }) as unknown as TPartial<TObject<T>>;

/** A map with any keys. `Type.Record` would copy `values` in the same way. */
export const mapOf = <T extends TSchema>(values: T) =>
  ({ type: "object", patternProperties: { "^.*$": values } }) as unknown as TRecord<string, T>;

const Weight = Type.Number({ minimum: 0 });

export const LensSchema = someKeysOf({
  keywords: List,
  unless: List,
  paths: List,
  branches: List,
  labels: List,
  threshold: Type.Number({ exclusiveMinimum: 0 }),
  weights: someKeysOf({ keywords: Weight, paths: Weight, branches: Weight, labels: Weight }),
  mode: Type.Enum(["augment", "rewrite", "decompose"]),
  checklist: Texts,
  status: Type.Enum(["active", "candidate"]),
});

export const ReflexSchema = Type.Object(
  {
    when: someKeysOf({ keywords: List, paths: List, branches: List, git: Type.Enum(GIT_STATES) }),
    say: Text,
    pinned: Type.Optional(Type.Boolean()),
  },
  { additionalProperties: false },
);

export interface Signals {
  keywords: string[];
  paths: string[];
  branches: string[];
}

export interface Lens extends Signals, Pick<Static<typeof LensSchema>, "threshold" | "weights" | "mode" | "status"> {
  unless: string[];
  labels: string[];
  checklist: string[];
}

export interface Reflex {
  when: Signals & { git?: GitState };
  say: string;
  pinned?: boolean;
}

/** Refuses `value`, which the user wrote under `key`, unless it fits. `mustBe` ends the sentence "`key` must be …". */
export function validate(key: string, shape: { schema: TSchema; mustBe: string }, value: unknown, place: Place): void {
  if (Value.Check(shape.schema, value)) return;
  const inner = Value.Errors(shape.schema, value).find((error) => error.instancePath)?.instancePath;
  const detail = inner ? ` Look at \`${key}${inner.replaceAll("/", ".")}\`.` : "";
  throw new RoleError("INVALID_ROLE", `\`${key}\` must be ${shape.mustBe}.${detail}`, place);
}
