// Notes: facts that are appended to a role's text without touching its file.
import { existsSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { readDocument } from "../role/document.ts";
import { itemsOf } from "../role/selectors.ts";
import { once } from "../util/memo.ts";
import { isInside, resolveFrom } from "../util/paths.ts";
import { checkPatterns, matches } from "../util/patterns.ts";
import { readText } from "../util/text.ts";
import { type Project, readableProjects, type Workspace } from "./project.ts";

export const ALL_ROLES = "_all";

export interface Note {
  text: string;
  /** Absent for the user's own. */
  project?: Project;
}

export const noteFolder = ({ agentDir, root }: Workspace, source: "user" | "project"): string =>
  join(source === "user" ? agentDir : join(root, ".pi"), "role-notes");

/** The notes of a workspace. Each file is read when a role first needs it. */
export class Notes {
  readonly #files: () => { name: string; path: string; layer: number; read(): Note[] }[];

  constructor(workspace: Workspace) {
    this.#files = once(() =>
      [undefined, ...readableProjects(workspace)].flatMap((project, layer) => {
        const folder = noteFolder({ ...workspace, ...project }, project ? "project" : "user");
        return (existsSync(folder) ? readdirSync(folder) : []).map((name) => {
          const path = join(folder, name);
          return { name: name.toLowerCase(), path, layer, read: once(() => readNote(path, project, workspace)) };
        });
      }),
    );
  }

  /** The notes filed under `names`: the user's in that order, then each project's. */
  for(...names: string[]): Note[] {
    const wanted = names.map((name) => `${name.toLowerCase()}.md`);
    return this.#files()
      .filter(({ name }) => wanted.includes(name))
      .sort((a, b) => a.layer - b.layer || wanted.indexOf(a.name) - wanted.indexOf(b.name))
      .flatMap(({ read }) => read());
  }

  paths(): string[] {
    return this.#files().map(({ path }) => path);
  }
}

function readNote(path: string, project: Project | undefined, { root, cwd }: Workspace): Note[] {
  if (project?.trust === "limited" && !isInside(project.root, path)) return [];
  const { data, body } = readDocument(readText(path), path);
  if (!project && "projects" in data) {
    const patterns = itemsOf(data.projects).map((pattern) =>
      /^[~/]/.test(pattern) ? resolveFrom("/", pattern) : `**/${pattern}`,
    );
    checkPatterns(patterns, { path });
    // `~/work/**` covers `~/work` itself, and `~/work` covers what is below it.
    const fits = (pattern: string) =>
      [root, cwd].some((folder) => matches(`${pattern.replace(/\/\*\*$/, "")}/**`, `${folder}/.x`));
    if (!patterns.some(fits)) return [];
  }
  return [{ text: body, project }];
}
