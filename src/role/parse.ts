// One file, or one override from settings, to a Role.
import { type Place, RoleError } from "../util/errors.ts";
import { PatternBudget } from "../util/patterns.ts";
import { lineAt } from "../util/text.ts";
import { plainKey } from "./dialects/dialect.ts";
import { isRestriction, type Translation, translate } from "./dialects/index.ts";
import { type Document, isClosing, readDocument } from "./document.ts";
import { FIELDS } from "./fields.ts";
import type { Header, Role } from "./role.ts";
import { validate } from "./schema.ts";

interface Options {
  /** The header that a folder role keeps in a JSON file next to its text. */
  beside?: { path: string; data: Record<string, unknown> };
  patterns?: PatternBudget;
}

export function parseRole(name: string, path: string, text: string, { beside, patterns }: Options = {}): Role {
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
  const role: Role = {
    ...parseHeader(name, { ...beside?.data, ...data }, placeOf, patterns, path),
    name,
    path,
    text: body,
  };
  if (typeof data.role === "string") role.strayRole = { name: data.role, ...placeOf("role") };
  return role;
}

export function parseHeader(
  name: string,
  data: Record<string, unknown>,
  placeOf: (key: string) => Place,
  patterns = new PatternBudget(),
  file?: string,
): Header {
  const { fields, ...header }: Translation & Header = translate(data, { from: name, file, placeOf, patterns });
  const { warnings } = header;
  for (const [field, { value, place }] of fields) {
    const row = FIELDS[field];
    if ((value === null || value === "") && row.blank === "unset") continue;
    validate(field, row, value, place);
    const parsed = row.parse(value as never, { origin: { ...place, from: name }, warnings, patterns });
    Object.assign(header, { [field]: parsed });
    header.places[field] = place;
  }
  return header;
}

/** A restriction in the body usually means that a `---` is missing or misplaced. */
function refuseStrayRestriction({ data, entries, body }: Document, text: string, path: string): void {
  const keys = new Set(Object.keys(data).map(plainKey));
  const lines = body.split("\n");
  const firstGap = lines.findIndex((line) => !line.trim());
  // Below a header, a fence holds an example. Without one, it holds the role as it was pasted from a chat.
  const lastFence = entries.length ? lines.findLastIndex((line) => /^(```|~~~)/.test(line)) : -1;
  const isPasted = !entries.length && lines.some((line) => isClosing(line));
  let fenced = false;
  lines.forEach((line, index) => {
    if (/^(```|~~~)/.test(line)) fenced = !fenced && index < lastFence;
    const key = /^([a-z][\w-]*)\s*[:=]/.exec(line)?.[1];
    if (!key || fenced || !isRestriction(key) || keys.has(plainKey(key))) return;
    if (key !== "tools" && !isPasted && firstGap >= 0 && index > firstGap) return;
    const message = `\`${key}\` is outside the header, where it limits nothing. Move it between two \`---\` lines at the top, or indent it if it is only text.`;
    throw new RoleError("INVALID_ROLE", message, { path, line: lineAt(text, text.lastIndexOf(body)) + index });
  });
}
