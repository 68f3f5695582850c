// A Markdown file as a header and a body. Every role file is looked at here, and few need their header parsed.
import { RoleError } from "../util/errors.ts";
import { lineAt } from "../util/text.ts";
import { type Entry, readHeader } from "./header.ts";
import { unquote, withoutComment } from "./selectors.ts";

export interface Document {
  data: Record<string, unknown>;
  /** The top-level keys as they were written. */
  entries: Entry[];
  body: string;
}

const OPENING = /^\s*-{3,}(.*)(?:\n|$)/;
const CLOSING = /^(?:-{3,}|\.\.\.)[^\S\n]*$/m;

export const isClosing = (line: string): boolean => CLOSING.test(line);

/** The header, unparsed; all that follows the opening line if it is never closed. */
export function headerText(text: string): string {
  const after = text.slice(OPENING.exec(text)?.[0].length ?? text.length);
  return after.slice(0, CLOSING.exec(after)?.index);
}

/** The name that a header declares, found without parsing it: a broken file must still hold its name's place. */
export function declaredName(text: string): string | undefined {
  const header = headerText(text);
  const indent = /^( *)[^\s#]/m.exec(header)?.[1] ?? "";
  const line = indent ? header.replace(new RegExp(`^${indent}`, "gm"), "") : header;
  // With the `i` flag this would take half a millisecond to compile, at every start.
  const [, value] =
    /^["']?[Nn][Aa][Mm][Ee]["']?[^\S\n]*[:：][^\S\n]*(?:[>|][+-]?)?(?:\n[^\S\n]+)?(.*)/m.exec(line) ?? [];
  return (value && unquote(withoutComment(value))) || undefined;
}

/** False only if parsing the header would find no lens, in any dialect. */
export const mayBeLens = (text: string): boolean => /lens|signals|quality/i.test(headerText(text));

export function readDocument(text: string, path: string): Document {
  const opening = OPENING.exec(text);
  if (!opening) return { data: {}, entries: [], body: text.trim() };
  const start = opening[0].length;
  const line = lineAt(text, opening[0].trimEnd().length);
  if (!/^(ya?ml|#.*)?$/i.test(opening[1]?.trim() ?? "")) {
    throw new RoleError("INVALID_ROLE", "the header must be YAML. Start it with a line that holds only `---`.", {
      path,
      line,
    });
  }
  const closing = CLOSING.exec(text.slice(start));
  if (!closing)
    throw new RoleError("INVALID_ROLE", "the header is never closed. End it with a line that holds only `---`.", {
      path,
      line,
    });
  const header = readHeader(text.slice(start, start + closing.index), path, line + 1);
  return { ...header, body: text.slice(start + closing.index + closing[0].length).trim() };
}
