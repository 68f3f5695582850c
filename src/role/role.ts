// What a valid file becomes.
import type { Place, Problem } from "../util/errors.ts";
import type { Field, RoleFields } from "./fields.ts";
import type { ToolRule } from "./rules.ts";

/** What a header sets, or an override in settings. */
export interface Header extends RoleFields {
  /** Entries that only take away. They come after the field's own, and never make a list start from everything. */
  restrictions: Partial<Record<Field, ToolRule[]>>;
  /** Where each field was set. */
  places: Partial<Record<Field, Place>>;
  warnings: Problem[];
}

export interface Role extends Header {
  name: string;
  path: string;
  text?: string;
  /** A value under `role:`, which may be a job title or a slip for `roles:`. Only the catalog can tell. */
  strayRole?: Place & { name: string };
}
