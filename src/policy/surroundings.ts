// What a decision needs to know about the place where a call would run.

export interface Surroundings {
  cwd: string;
  /** What path scopes are relative to. */
  root: string;
  /** Scopes that ask or deny hold from these too: the repository's other projects, and the checkout behind a worktree. */
  otherRoots?(): readonly string[];
  /** Every absolute path that this Pi's `tool` could take `path` to mean. */
  pathsFor(tool: string, path: string, cwd: string): string[];
  /** Skills that may be read wherever they are. */
  skills(): readonly { filePath: string; baseDir: string }[];
  /** The files and folders that decide what roles may do, beside every `.pi` and `.git`. */
  protectedPaths(): readonly string[];
  /** Whether a shell line can be confined here. */
  hasSandbox(): boolean;
  /** The private worktree that the agent works in, if it has one. */
  worktree?: string;
}
