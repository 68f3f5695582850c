// How two scopes stand to each other, by their text alone. Each answer is "yes" only when that is certain.
import { matches } from "../util/patterns.ts";

export interface Scope {
  text: string;
  /** A command for the shell, or else a path. */
  isCommand: boolean;
  wildcard?: true;
  literal?: true;
}

const SPECIAL = /[*?{]/;
const leavesProject = (path: string): boolean => /^([/~\\]|[a-z]:)|\.\./i.test(path);

/** Whether every call that fits `narrow` fits `wide`: `git *` covers `git diff *`, and `docs/**` covers `docs/*.md`. */
export function covers(wide: Scope, narrow: Scope): boolean {
  if (wide.literal) return wide.text === narrow.text && (narrow.literal || !SPECIAL.test(narrow.text));
  if (wide.text === narrow.text) return wide.wildcard || !narrow.wildcard;
  const ending = wide.isCommand ? " *" : "/**";
  const prefix = wide.text.slice(0, -ending.length);
  if (wide.text.endsWith(ending) && !SPECIAL.test(prefix)) {
    const rest = narrow.text.startsWith(prefix) ? narrow.text.slice(prefix.length) : undefined;
    return rest === "" || (rest?.[0] === ending[0] && (wide.isCommand || !rest?.includes("..")));
  }
  if (wide.isCommand || wide.wildcard || leavesProject(narrow.text)) return false;
  return (
    wide.text === "**" || (!/[*?{[]/.test(narrow.text) && !wide.text.includes("[") && matches(wide.text, narrow.text))
  );
}

/** Whether no call fits both, because what they start with differs. */
export function areDisjoint(a: Scope, b: Scope): boolean {
  if (!a.isCommand && (leavesProject(a.text) || leavesProject(b.text))) return false;
  const [x, y] = [fixedStart(a), fixedStart(b)];
  return !x.startsWith(y) && !y.startsWith(x);
}

/** `git diff *` gives "git diff ", which tells it from `git difftool`. A whole command ends in a line break. */
function fixedStart({ text, isCommand }: Scope): string {
  const at = text.search(SPECIAL);
  if (at >= 0) return text.slice(0, at);
  return isCommand ? `${text} \n` : `${text}/`;
}
