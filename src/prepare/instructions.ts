// The text that a composition sends: each part's body, notes and files in a wrapper that it cannot leave.
import { existsSync } from "node:fs";
import { dirname } from "node:path";
import type { Catalog } from "../catalog/catalog.ts";
import { ALL_ROLES } from "../catalog/notes.ts";
import type { Project } from "../catalog/project.ts";
import { MAX, RoleError } from "../util/errors.ts";
import { isInside, resolveFrom } from "../util/paths.ts";
import { readText } from "../util/text.ts";
import type { Part } from "./compose.ts";

const MAIN_ONLY = /^[^\S\n]*<!--\s*main only\s*-->[^\S\n]*(?:\n|$)/im;

interface Audience {
  subagent: boolean;
  parameters: ReadonlyMap<string, string>;
}

/** Also gives the projects whose notes went into it. */
export function writeInstructions(
  parts: readonly Part[],
  catalog: Catalog,
  audience: Audience,
): { instructions: string; projects: Project[] } {
  const attach = attacher(catalog.workspace.root);
  const projects: Project[] = [];
  const blocks = parts.flatMap((part) => {
    const notes = catalog.notes.for(...(part === parts.at(-1) ? [ALL_ROLES] : []), part.name, part.entry.stem);
    projects.push(...notes.flatMap(({ project }) => project ?? []));
    const texts = [part.text ?? "", ...notes.map((note) => note.text)].map((text) => render(text, audience));
    const text = [...texts, ...attach(part)].filter(Boolean).join("\n\n");
    return text ? `<role name="${attribute(part.name)}">\n${defuse(text)}\n</role>` : [];
  });
  return { instructions: blocks.join("\n"), projects };
}

function render(text: string, { subagent, parameters }: Audience): string {
  const [shared = "", ...mainOnly] = text.includes("<!--") ? text.split(MAIN_ONLY) : [text];
  const meant = subagent ? shared : shared + mainOnly.join("");
  const fillIn = (written: string, key: string) => parameters.get(key) ?? written;
  return (parameters.size ? meant.replace(/\{\{ *([^{}\s]+) *\}\}/g, fillIn) : meant).trim();
}

/** Only what could close or forge a wrapper is touched: `Array<Role>` and `i < roles.length` are code. */
export const defuse = (text: string): string =>
  text.replace(/<(?=\s*\/\s*roles?(?![\w-])|\s*role\s[^<>]{0,200}name\s*=)/gi, "&lt;").replace(/<(?=roles?>)/g, "&lt;");

const attribute = (text: string): string => text.replace(/[&<>"]/g, (mark) => `&#${mark.charCodeAt(0)};`);

/** Reads parts' `files`, each once, against one budget. */
function attacher(root: string): (part: Part) => string[] {
  const attached = new Set<string>();
  let bytes = 0;
  return (part) =>
    (part.files ?? []).flatMap((written) => {
      const place = part.places.files;
      const folders = [dirname(part.path), part.entry.projects[0]?.root ?? root];
      const path = folders.map((folder) => resolveFrom(folder, written)).find((candidate) => existsSync(candidate));
      if (!path)
        throw new RoleError("INVALID_ROLE", `the file "${written}" is neither beside the role nor in ${root}.`, place);
      // The folder of a settings file also holds Pi's credentials.
      if (!folders.slice(part.entry.text() ? 0 : 1).some((folder) => isInside(folder, path))) {
        throw new RoleError(
          "NOT_ALLOWED",
          `"${written}" is outside the project and the role's folder. Copy it into one of them.`,
          place,
        );
      }
      if (attached.has(path)) return [];
      attached.add(path);
      const text = readText(path);
      bytes += Buffer.byteLength(text);
      if (bytes > MAX.attachedBytes) {
        throw new RoleError(
          "LIMIT_EXCEEDED",
          "the attached files exceed 256 KB. Name some in the text instead.",
          place,
        );
      }
      return `<file path="${attribute(written)}">\n${text.trim()}\n</file>`;
    });
}
