// The roles that `delegate` names. They are in every request, so they are held to a budget whatever they are called.
import type { Catalog } from "../catalog/catalog.ts";
import { isOffered } from "../catalog/entry.ts";
import { oneLine } from "../util/text.ts";

/** With the words around them, at most 100. */
const TOKENS_FOR_NAMES = 90;
const PIECES = /[-_]?[a-z]+|\d{1,3}|./gsu;
/** Letters that cannot be spoken are no word, and take nearly a token each. */
const UNSPEAKABLE = /[^aeiouy]{4}|[aeiou]{3}|q(?!u)|[jqxz][^aeiouy]|^[^aeiouy]*$/;

/** Too many rather than too few: no text takes more tokens than bytes, and only words take far fewer. */
function mostTokensIn(piece: string): number {
  if (/^\d/.test(piece)) return 1;
  const [word] = /[a-z]+/.exec(piece) ?? [];
  return word && !UNSPEAKABLE.test(word) ? Math.ceil(piece.length / 2.5) : Buffer.byteLength(piece);
}

/** The project's and the user's roles, as far as they fit. `list_roles` has the rest. */
export function callableRoles(catalog: Catalog): string {
  const own = ["project", "user"].flatMap((layer) => catalog.entries().filter(({ source }) => source === layer));
  const shown: string[] = [];
  let left = TOKENS_FOR_NAMES;
  for (const entry of own.filter(isOffered).slice(0, TOKENS_FOR_NAMES)) {
    const name = oneLine(entry.name, 64);
    const cost = (name.match(PIECES) ?? []).reduce((sum, piece) => sum + mostTokensIn(piece), 1);
    if (cost > left) continue;
    shown.push(name);
    left -= cost;
  }
  return shown.length ? `. Roles: ${shown.join(", ")}; more in list_roles` : "";
}
