// The one error type, the limits that raise it, and the suggestions that go into its messages.
import editDistance from "damerau-levenshtein";

export type ErrorCode =
  | "UNKNOWN_ROLE"
  | "INVALID_ROLE"
  | "ROLE_CYCLE"
  | "ROLE_CONFIG_REQUIRED"
  | "UNKNOWN_MODEL"
  | "NOT_ALLOWED"
  | "HANDLE_CONFLICT"
  | "HANDLE_BUSY"
  | "RESUME_INCOMPATIBLE"
  | "LIMIT_EXCEEDED";

export const MAX = {
  fileBytes: 1024 * 1024,
  attachedBytes: 256 * 1024,
  compositionDepth: 64,
  roles: 10_000,
  subagentDepth: 3,
  runsAtOnce: 8,
  yamlAliases: 100,
  patternLength: 1024,
  patterns: 1000,
  filePatternCharacters: 64 * 1024,
  folderPatternCharacters: 1024 * 1024,
  commandLength: 32_000,
} as const;

export interface Place {
  path?: string;
  line?: number;
}

export interface Problem {
  level: "error" | "warning";
  code: string;
  path: string | null;
  line: number | null;
  message: string;
}

export class RoleError extends Error {
  readonly code: ErrorCode;
  readonly problem: Problem;

  constructor(code: ErrorCode, message: string, place: Place = {}) {
    const problem: Problem = { ...warning(code, message, place), level: "error" };
    super(formatProblem(problem));
    this.code = code;
    this.problem = problem;
  }
}

/** A command was called wrongly: exit status 2. */
export class UsageError extends Error {
  readonly code = "USAGE";
}

export function warning(code: string, message: string, { path, line }: Place = {}): Problem {
  return { level: "warning", code, path: path ?? null, line: line ?? null, message };
}

export function formatProblem({ path, line, message }: Problem): string {
  return path ? `${path}${line ? `:${line}` : ""}: ${message}` : message;
}

export const messageOf = (error: unknown): string => (error instanceof Error ? error.message : String(error));

/** The message with its code in front, for readers that get text only: a model, or a terminal. */
export const explain = (error: unknown): string =>
  error instanceof RoleError ? `${error.code}: ${error.message}` : messageOf(error);

/** Gives a RoleError as a value, so that one bad role does not end a job over many. Anything else is a bug. */
export function attempt<T>(job: () => T): T | RoleError {
  try {
    return job();
  } catch (error) {
    if (error instanceof RoleError) return error;
    throw error;
  }
}

/** Up to three of `names` within `slips` edits of `word`, the closest first. */
export function nearest(word: string, names: Iterable<string>, slips = Math.ceil(word.length / 3)): string[] {
  const wanted = word.toLowerCase();
  if (wanted.length > 64) return [];
  const close: [name: string, steps: number][] = [];
  for (const name of names) {
    if (Math.abs(name.length - wanted.length) > slips) continue;
    const { steps } = editDistance(wanted, name.toLowerCase());
    if (steps <= slips) close.push([name, steps]);
  }
  return close
    .sort((a, b) => a[1] - b[1])
    .slice(0, 3)
    .map(([name]) => name);
}

/** The one of `names` that `word` is probably a slip of the finger for. */
export const typoOf = (word: string, names: Iterable<string>): string | undefined =>
  nearest(word, names, word.length < 8 ? 1 : 2)[0];

export function didYouMean(names: readonly string[]): string {
  return names.length ? ` Did you mean ${names.map((name) => `"${name}"`).join(" or ")}?` : "";
}

const suggestions = new WeakMap<object, number>();

/** Whether a suggestion from `source` is still worth a pass over it. A report on thousands of roles gets a few. */
export function canSuggest(source: object): boolean {
  const given = suggestions.get(source) ?? 0;
  suggestions.set(source, given + 1);
  return given < 20;
}
