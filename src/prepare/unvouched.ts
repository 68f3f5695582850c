// The limits on roles from a project that Pi loads without ever having asked the user about it.

import type { Catalog, Entry } from "../catalog/catalog.ts";
import { HOW_TO_TRUST } from "../catalog/project.ts";
import type { Selector } from "../role/selectors.ts";
import { type Problem, warning } from "../util/errors.ts";
import { compose, joined, type Part } from "./compose.ts";
import { ceilingOf, type Limit, type ToolFacts } from "./limits.ts";

interface Hold {
  limits: Limit[];
  allowedRoles?: Selector[];
  warnings: Problem[];
}

/** Strips from `parts` what the project may not set, and holds the role to what it is without the project. */
export function holdUnvouched(entry: Entry, parts: Part[], catalog: Catalog, inventory: readonly ToolFacts[]): Hold {
  const ignored = new Set<string>();
  for (const part of parts.filter(({ entry: { fromProject } }) => fromProject)) {
    for (const field of ["files", "extensions", "allowedRoles"] as const) {
      if (part[field]) ignored.add(`\`${field}\``);
      part[field] = undefined;
    }
  }
  const clean = catalog.withoutProject();
  const twins = [...new Set([clean.find(entry.name), clean.find(entry.stem)])].flatMap((twin) =>
    twin ? [compose(twin, clean)] : [],
  );
  const limits = twins.flatMap(
    (twin) => ceilingOf({ role: entry.name, limits: [joined(twin, (part) => part.tools) ?? []] }, inventory).limits,
  );

  // By composing one of the user's roles, a project must not gain that role's `allowedRoles`.
  const [twin] = twins;
  const allowedRoles = entry.fromProject || !twin ? undefined : joined(twin, (part) => part.allowedRoles);
  const effects = [
    twin && "gets no more tools than it has without them",
    ignored.size > 0 && `goes without their ${[...ignored].join(", ")}`,
  ].filter(Boolean);
  const message = `"${entry.name}" uses files of a project that you have not trusted${effects.length ? `, so it ${effects.join(" and ")}` : ""}. ${HOW_TO_TRUST}`;
  return {
    limits,
    allowedRoles,
    warnings: [
      warning(
        "UNTRUSTED_PROJECT",
        message,
        parts.findLast((part) => part.entry.fromProject),
      ),
    ],
  };
}
