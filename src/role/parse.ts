// One file, or one override from settings, to a Role.

import { type Place, type Problem, RoleError } from "../util/errors.ts";
import { checkPatterns } from "../util/patterns.ts";
import { isRecord } from "../util/text.ts";
import { translate } from "./dialects.ts";
import { readDocument, refuseStrayRestriction } from "./header.ts";
import { type Field, Frontmatter, type Role, type RoleFields, type Signals, validate } from "./schema.ts";
import { itemsOf, type Origin, parseSelectors } from "./selectors.ts";
import { parseTools } from "./tools.ts";

const CONTEXT_FILES = ["global", "project", "cwd"];

/** `beside` is the header that a folder role keeps in a JSON file next to its text. */
export function parseRole(
  name: string,
  path: string,
  text: string,
  beside?: { path: string; data: Record<string, unknown> },
): Role {
  // An interrupted save must not turn a read-only role into one without limits.
  if (!text.trim() && !beside && name !== "_base")
    throw new RoleError("INVALID_ROLE", "is empty. Write the role, or remove the file.", { path, line: 1 });
  const document = readDocument(text, path);
  refuseStrayRestriction(document, text, path);
  const { data, entries, body } = document;
  const lines = new Map(entries.map(({ key, line }) => [key, line]));
  const placeOf = (key: string): Place => ({
    path: key in data || !beside ? path : beside.path,
    line: lines.get(key) ?? 1,
  });
  if (name.toLowerCase() === "off") {
    throw new RoleError("INVALID_ROLE", 'the name "off" is reserved for `/role off`. Choose another.', placeOf("name"));
  }
  const role: Role = { ...parseFields(name, { ...beside?.data, ...data }, placeOf), name, path, text: body };
  if (typeof data.role === "string") role.strayRole = { name: data.role, ...placeOf("role") };
  return role;
}

export function parseFields(
  name: string,
  data: Record<string, unknown>,
  placeOf: (key: string) => Place,
): Omit<Role, "name" | "path"> {
  const { fields, denials, warnings } = translate(data, placeOf);
  const role: Omit<Role, "name" | "path"> = { places: {}, warnings };
  for (const [field, { value, place }] of fields) {
    // An empty list selects nothing, and an empty map has usually lost its indentation. Other keys are just not set.
    const isEmpty = value === null || value === "";
    if (
      field === "name" ||
      (isEmpty && !["tools", "skills", "extensions", "contextFiles", "lens", "requires"].includes(field))
    )
      continue;
    validate(field, Frontmatter.properties[field], value, place);
    Object.assign(role, { [field]: convert(field, { [field]: value }, { ...place, from: name }, warnings) });
    role.places[field] = place;
  }
  for (const { field, names, place } of denials) {
    const parse = field === "tools" ? parseTools : parseSelectors;
    const denied = names.map((denial) => `!${denial.replace(/^!/, "")}`);
    role[field] = [...(role[field] ?? []), ...parse(denied, { ...place, from: name }, warnings)];
    role.places[field] ??= place;
  }
  return role;
}

/** A valid value in the one form that the rest of the code reads. */
function convert(
  field: Exclude<Field, "name">,
  valid: Frontmatter,
  origin: Origin,
  warnings: Problem[],
): RoleFields[keyof RoleFields] {
  const signals = (data: { keywords?: unknown; paths?: unknown; branches?: unknown }): Signals => {
    const [paths, branches] = [itemsOf(data.paths), itemsOf(data.branches)];
    checkPatterns([...paths, ...branches], origin);
    return { keywords: itemsOf(data.keywords), paths, branches };
  };
  switch (field) {
    case "tools":
      return parseTools(valid.tools, origin, warnings);
    case "skills":
    case "allowedRoles":
    case "extensions":
      return parseSelectors(valid[field], origin);
    case "roles":
    case "model":
      return itemsOf(valid[field]);
    case "files":
      return Array.isArray(valid.files) ? valid.files.map(String) : itemsOf(valid.files);
    case "contextFiles": {
      const kinds = itemsOf(valid.contextFiles).flatMap((kind) =>
        /^(true|all)$/.test(kind) ? CONTEXT_FILES : /^(false|none)$/.test(kind) ? [] : kind,
      );
      const unknown = kinds.find((kind) => !CONTEXT_FILES.includes(kind));
      if (unknown)
        throw new RoleError(
          "INVALID_ROLE",
          `\`contextFiles\` takes global, project and cwd, not "${unknown}".`,
          origin,
        );
      return kinds;
    }
    case "requires":
      return { skills: itemsOf(valid.requires?.skills), env: itemsOf(valid.requires?.env) };
    case "parameters":
      return Object.fromEntries(
        Object.entries(valid.parameters ?? {}).map(([key, declared]) => {
          const { default: fallback, description } = isRecord(declared)
            ? declared
            : { default: declared, description: undefined };
          return [key, { default: fallback?.toString(), description }];
        }),
      );
    case "lens": {
      const lens = valid.lens ?? {};
      return {
        ...lens,
        ...signals(lens),
        unless: itemsOf(lens.unless),
        labels: itemsOf(lens.labels),
        checklist: [lens.checklist ?? []].flat(),
      };
    }
    case "reflexes":
      return valid.reflexes?.map((reflex) => ({ ...reflex, when: { ...reflex.when, ...signals(reflex.when) } }));
    default:
      return valid[field];
  }
}
