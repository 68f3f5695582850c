// Judges a file tool's call against path scopes, and gives its objection or nothing.
import { statSync } from "node:fs";
import { basename, relative, sep } from "node:path";
import { fileURLToPath } from "node:url";
import { realPath, resolveFrom } from "../util/paths.ts";
import { matches } from "../util/patterns.ts";
import { oneLine } from "../util/text.ts";

/** One list for each limit in force. A call must fit some scope of every list. */
export type ScopeLists = readonly (readonly string[])[];

interface Places {
  cwd: string;
  root: string;
  /** Skills that may be read wherever they are. */
  skills: readonly { filePath: string; baseDir: string }[];
}

export function pathObjection(
  tool: string,
  path: string,
  lists: ScopeLists,
  { cwd, root, skills }: Places,
): string | undefined {
  // The hosts differ in which of these they take the path to mean, so all of them must pass.
  const spellings = new Set([
    path,
    path.replace(/^@/, ""),
    path.replace(/[\u00a0\u2000-\u200a\u202f\u205f\u3000]/g, " "),
  ]);
  const fits = (spelling: string): boolean => {
    const written = resolveFrom(cwd, spelling.startsWith("file://") ? fileURLToPath(spelling) : spelling);
    const real = realPath(written);
    const searches = ["grep", "find", "ls"].includes(tool);
    return (
      lists.every((scopes) => scopes.some((scope) => inScope(real, scope, root, searches))) ||
      skills.some((skill) => inSkill(written, real, skill))
    );
  };
  try {
    return [...spellings].every(fits) ? undefined : `${oneLine(path)} is outside the paths that you may ${tool}`;
  } catch {
    return `cannot tell where ${oneLine(path)} leads`;
  }
}

function inScope(real: string, scope: string, root: string, searches: boolean): boolean {
  const absolute = /^[~/]/.test(scope);
  const path = (absolute ? real : relative(realPath(root), real)).split(sep).join("/");
  const pattern = absolute ? resolveFrom("/", scope) : scope;
  // A search of a folder reaches everything in it, so the scope must cover names that nobody would list.
  const covers = () =>
    ["\u0001", "\u0001/\u0001"].every((below) => matches(pattern, path ? `${path}/${below}` : below));
  if (!searches) return matches(pattern, path);
  return covers() || (matches(pattern, path) && !statSync(real, { throwIfNoEntry: false })?.isDirectory());
}

function inSkill(written: string, real: string, { filePath, baseDir }: Places["skills"][number]): boolean {
  // A skill that is a single file shares its folder with the skills that the role hides.
  if (basename(filePath) !== "SKILL.md") return written === filePath;
  return written.startsWith(baseDir + sep) && real.startsWith(realPath(baseDir) + sep);
}
