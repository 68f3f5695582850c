// What a confined line may write, and what each operating system's sandbox must offer.
import { join, relative, sep } from "node:path";
import { realPath } from "../../util/paths.ts";

/** All paths are absolute. */
export interface Confinement {
  cwd: string;
  root: string;
  /** Folders that the role may write as a whole. */
  writable: readonly string[];
  /** Protected or denied paths, which may not exist yet. They win over `writable`. */
  readOnly: readonly string[];
}

export interface ConfinedLine {
  /** For Pi's own bash tool, in place of the line. */
  command: string;
  /** To be called when the call has ended, however it ended, and also if it never ran. */
  done(): void;
}

export interface Backend {
  confine(line: string, confinement: Confinement): ConfinedLine;
}

export interface Setup {
  program: string;
  shell: string;
  /** Ours alone: no line may write here, except in `temporary`. */
  folder: string;
  temporary: string;
}

/** Protected at any depth, since a monorepo has more than one of each. */
export const PROTECTED_NAMES = [".git", ".pi"];

/** Like `isInside`, for paths whose links are already resolved. */
export const within = (folder: string, path: string): boolean =>
  path === folder || path.startsWith(folder.endsWith(sep) ? folder : folder + sep);

/** The real paths of the writable folders. One that is a link in the project is left out: a line could have made it. */
export function writableFolders({ root, writable, readOnly }: Confinement): string[] {
  const denied = readOnly.flatMap(resolved);
  const folders = writable.flatMap((folder) =>
    resolved(folder).filter((real) => !within(root, folder) || real === join(realPath(root), relative(root, folder))),
  );
  return [...new Set(folders)].filter((folder) => !denied.some((path) => within(path, folder)));
}

/** The real path, or none if it leads through a file, a loop or a closed folder. */
export function resolved(path: string): string[] {
  try {
    return [realPath(path)];
  } catch {
    return [];
  }
}
