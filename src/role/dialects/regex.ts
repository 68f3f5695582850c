// Reads the simple regular expressions in other tools' files as wildcards. A file's expression is never run.

const MAX_ALTERNATIVES = 100;
const WILDCARDS = new Map([
  [".*", "*"],
  [".+", "?*"],
  [".", "?"],
]);

/**
 * Wildcards that together match just what the unanchored `regex` does, or nothing if it is not that simple.
 * `\.(md|txt)$` gives `*.md` and `*.txt`.
 */
export function wildcardsOf(regex: string): string[] | undefined {
  if (regex.length > 1000 || /\)[*+]|\\[()|]/.test(regex)) return undefined;
  const alternatives = new Set<string>();
  const queue = [regex];
  for (const text of queue) {
    const group = /\((?:\?:)?([^()]*)\)/.exec(text);
    if (group) {
      const [before, after] = [text.slice(0, group.index), text.slice(group.index + group[0].length)];
      queue.push(...(group[1] ?? "").split("|").map((option) => before + option + after));
    } else for (const alternative of text.split("|")) alternatives.add(alternative);
    if (queue.length > MAX_ALTERNATIVES || alternatives.size > MAX_ALTERNATIVES) return undefined;
  }
  const wildcards = [...alternatives].map(wildcardOf);
  return wildcards.every((wildcard) => wildcard !== undefined) ? wildcards : undefined;
}

function wildcardOf(alternative: string): string | undefined {
  const [, start, body, end] = /^(\^?)((?:[\w /-]|\\[./-]|\.[*+]?)*)(\$?)$/.exec(alternative) ?? [];
  if (body === undefined) return undefined;
  const text = body.replace(/\\.|\.[*+]?/g, (token) => WILDCARDS.get(token) ?? token.slice(1));
  return `${start ? "" : "*"}${text}${end ? "" : "*"}`.replace(/\*+/g, "*");
}
