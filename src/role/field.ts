// What a row of the table of fields must say. No column has a default, so a new field cannot fail open.
import type { Static, TSchema } from "@sinclair/typebox";
import type { Problem } from "../util/errors.ts";
import type { PatternBudget } from "../util/patterns.ts";
import type { Origin } from "./selectors.ts";

/** The value that is being read: where it stands, and what its file has used up and been warned of. */
export interface Reading {
  origin: Origin;
  warnings: Problem[];
  patterns: PatternBudget;
}

/** Gives `value`, or as much of it as is no looser than `bound`. */
export type Hold<Value> = (value: Value | undefined, bound: Value | undefined) => Value | undefined;

export interface Row<Schema extends TSchema, Value, Merge extends MergeRule = MergeRule> {
  schema: Schema;
  /** Ends the sentence "`key` must be …". */
  mustBe: string;
  /** Whether a key with nothing after it is a value, such as an empty list, or is the same as no key. */
  blank: "value" | "unset";
  /** A valid value, in the one form that the rest of the code reads. */
  parse(written: Static<Schema>, reading: Reading): Value;
  merge: Merge;
  /**
   * What a value in `roles.overrides` does. A list that only takes away is never put in the role's place, where it
   * would mean "all but these": it takes from the role's list, which if absent stands for everything or for nothing.
   */
  override: "replace" | "replace, or take from everything" | "replace, or take from nothing";
  /**
   * What a project that is not trusted may do. `apply`: set it. `ignore`: nothing. A function: set it, within the
   * value that the role has without the project. `policy`: the same, by `compare` and the ceilings in src/policy.
   */
  untrusted: "apply" | "ignore" | "policy" | Hold<NoInfer<Value>>;
  /** Whether loosening it in a role that the user has chosen waits for their yes, and what holds until then. */
  consent: false | "policy" | Hold<NoInfer<Value>>;
}

/** `join`: the parts' lists, in order. `last`: the last that is set. `own`: the role's. `each`: read part by part. */
export type MergeRule = "join" | "last" | "own" | "each";

/** Only infers the row's types. */
export const field = <Schema extends TSchema, Value, const Merge extends MergeRule>(
  row: Row<Schema, Value, Merge>,
): Row<Schema, Value, Merge> => row;
