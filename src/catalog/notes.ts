// Notes: facts that are appended to a role's text without touching its file.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readDocument } from "../role/header.ts";
import { itemsOf } from "../role/selectors.ts";
import { cached, once } from "../util/memo.ts";
import { isInside, resolveFrom } from "../util/paths.ts";
import { checkPatterns, matches } from "../util/patterns.ts";
import { readText } from "../util/text.ts";
import type { Catalog } from "./catalog.ts";
import type { Workspace } from "./project.ts";

export const ALL_ROLES = "_all";

export interface Note {
  text: string;
  fromProject: boolean;
}

export const noteFolder = ({ agentDir, root }: Workspace, source: "user" | "project"): string =>
  join(source === "user" ? agentDir : join(root, ".pi"), "role-notes");

const shelves = new WeakMap<Catalog, { name: string; read(): Note[] }[]>();

/** The notes filed under any of `names`: the user's, then the project's. */
export function notesFor(catalog: Catalog, ...names: string[]): Note[] {
  const shelf = cached(shelves, catalog, () => listNotes(catalog.workspace));
  const wanted = names.map((name) => `${name.toLowerCase()}.md`);
  return shelf.filter(({ name }) => wanted.includes(name)).flatMap(({ read }) => read());
}

function listNotes(workspace: Workspace): { name: string; read(): Note[] }[] {
  const sources = workspace.trust === "untrusted" ? (["user"] as const) : (["user", "project"] as const);
  return sources.flatMap((source) => {
    const folder = noteFolder(workspace, source);
    return (existsSync(folder) ? readdirSync(folder) : []).map((name) => ({
      name: name.toLowerCase(),
      read: once(() => readNote(join(folder, name), source === "project", workspace)),
    }));
  });
}

function readNote(path: string, fromProject: boolean, { root, cwd, trust }: Workspace): Note[] {
  if (fromProject && trust !== "trusted" && !isInside(root, path)) return [];
  const { data, body } = readDocument(readText(path), path);
  if (!fromProject && "projects" in data) {
    const patterns = itemsOf(data.projects).map((pattern) =>
      /^[~/]/.test(pattern) ? resolveFrom("/", pattern) : `**/${pattern}`,
    );
    checkPatterns(patterns, { path });
    // `~/work/**` covers `~/work` itself, and `~/work` covers what is below it.
    const fits = (pattern: string) =>
      [root, cwd].some((folder) => matches(`${pattern.replace(/\/\*\*$/, "")}/**`, `${folder}/.x`));
    if (!patterns.some(fits)) return [];
  }
  return [{ text: body, fromProject }];
}
