// Finds the role files below a folder. A file is read for its outline, and parsed only when somebody needs the role.
import { type Dirent, existsSync, readdirSync, realpathSync } from "node:fs";
import { basename, dirname, join, sep } from "node:path";
import { FOLDER_FORMATS, type FolderFormat } from "../role/dialects/folders.ts";
import { declaredName, mayBeLens } from "../role/document.ts";
import { parseRole } from "../role/parse.ts";
import type { Role } from "../role/role.ts";
import { attempt, MAX, messageOf, RoleError } from "../util/errors.ts";
import { once } from "../util/memo.ts";
import { isInside, statsOf } from "../util/paths.ts";
import { PatternBudget } from "../util/patterns.ts";
import { oneLine, parseJson, readText } from "../util/text.ts";
import type { Outline, RoleCache } from "./role-cache.ts";

export interface RoleFile extends Outline {
  /** The file's name without its ending, or the folder's name. It finds the role too. */
  stem: string;
  path: string;
  /** Empty if the file cannot be read. */
  text(): string;
  /** Set for a role that is a whole folder. */
  folder?: string;
  /** The JSON file that such a role has its header in, if it has one. */
  configPath?: string;
  load(): Role | RoleError;
}

const SKIPPED = /^(readme|_index)\.md$|\.chain\.md$/i;

export const isRoleFileName = (name: string): boolean => /\.md$/i.test(name) && !SKIPPED.test(name);

interface ScanOptions {
  /** Links that lead out of this folder are not followed. */
  jail?: string;
  /** Is given every folder that was listed, and every link that was followed. */
  seen?: { folders: string[]; links: string[] };
  cache?: RoleCache;
}

/** What the files of one folder share. */
interface Shared {
  /** Its budget for patterns. */
  left: { characters: number };
  cache?: RoleCache;
}

/** Role files, the shallower first. */
export function scanFolder(top: string, { jail, seen, cache }: ScanOptions = {}): RoleFile[] {
  const shared = { left: { characters: MAX.folderPatternCharacters }, cache };
  const reachable = (path: string) => !jail || isInside(jail, path);
  if (!existsSync(top) || !reachable(top)) return [];
  const found: { path: string; format?: FolderFormat }[] = [];
  const visited = new Set<string>();
  const queue = [top];
  for (const folder of queue) {
    const real = realpathSync.native(folder);
    if (visited.has(real)) continue;
    visited.add(real);
    seen?.folders.push(folder);

    const items = list(folder).filter(({ name }) => !name.startsWith(".") && name !== "node_modules");
    seen?.links.push(...items.filter((item) => item.isSymbolicLink()).map(({ name }) => folder + sep + name));
    const format = folder === top ? undefined : formatOf((name) => items.some((item) => item.name === name));
    if (format) {
      if ([format.text, format.config].every((name) => reachable(join(folder, name))))
        found.push({ path: folder, format });
      continue;
    }
    for (const item of items) {
      const path = folder + sep + item.name;
      if (item.isSymbolicLink() && !reachable(path)) continue;
      if (item.isSymbolicLink() ? isFolder(path) : item.isDirectory()) queue.push(path);
      else if (isRoleFileName(item.name)) found.push({ path });
    }
    if (found.length > MAX.roles || queue.length > 2 * MAX.roles) throw tooManyRoles(top);
  }
  const read = (outlines?: Outline[]) =>
    found.map(({ path, format }, at) =>
      format ? folderRole(path, format, undefined, shared) : fileRole(path, undefined, shared, outlines?.[at]),
    );
  const paths = found.map(({ path }) => path);
  // A saved listing leaves each file to be read later, by when it may be a link out of the jail.
  return cache && !jail ? cache.listing(top, paths, read) : read();
}

/** The roles at a path that a user names: a file, a folder role, or a folder of roles. */
export function scanPath(path: string): RoleFile[] {
  if (isFolder(path)) return [folderRoleAt(path) ?? scanFolder(path)].flat();
  const isPart = FOLDER_FORMATS.some(({ text, config }) => [text, config].includes(basename(path)));
  return [(isPart && folderRoleAt(dirname(path))) || fileRole(path)];
}

/** The role that `folder` is, if it is one; or, given `draft`, the role that it would be with that text. */
export function folderRoleAt(folder: string, draft?: string): RoleFile | undefined {
  const format = formatOf((name) => existsSync(join(folder, name)));
  return format && folderRole(folder, format, draft);
}

export const tooManyRoles = (path: string) =>
  new RoleError("LIMIT_EXCEEDED", `more than ${MAX.roles} roles are installed. Move some out.`, { path });

/** The role in the file at `path`; or, given `draft`, the role that it would hold with that text. */
export function fileRole(path: string, draft?: string, shared?: Shared, known?: Outline): RoleFile {
  const read = once(() => draft ?? attempt(() => readText(path)));
  const text = () => (read() instanceof RoleError ? "" : String(read()));
  const stem = basename(path).replace(/(\.(agent|chatmode))?\.md$/i, "");
  const isBase = stem === "_meta" || stem === "_base";
  const name = known?.name ?? (isBase ? "_base" : oneLine(declaredName(text()) ?? stem));
  const load = (): Role | RoleError => {
    const text = read();
    if (text instanceof RoleError) return text;
    const parse = () => parseRole(name, path, text, { patterns: new PatternBudget(shared?.left) });
    return attempt(() => shared?.cache?.parsed({ name, path, text }, shared.left, parse) ?? parse());
  };
  return { name, stem, path, mayBeLens: known?.mayBeLens ?? mayBeLens(text()), text, load: once(load) };
}

function folderRole(folder: string, format: FolderFormat, draft?: string, shared?: Shared): RoleFile {
  const [path, configPath] = [join(folder, format.text), join(folder, format.config)];
  const stem = basename(folder) === "base" ? "_base" : basename(folder);
  const read = attempt(() => {
    const data = existsSync(configPath) ? format.header(parseJson(readText(configPath), configPath)) : {};
    return { text: draft ?? readText(path), beside: { path: configPath, data } };
  });
  if (read instanceof RoleError)
    return { name: stem, stem, path, folder, mayBeLens: true, text: () => "", load: () => read };
  const { text, beside } = read;
  const name = stem === "_base" ? stem : oneLine(declaredName(text) ?? String(beside.data.name ?? stem));
  const parse = () => parseRole(name, path, text, { beside, patterns: new PatternBudget(shared?.left) });
  const config = existsSync(configPath) ? { configPath } : {};
  return { name, stem, path, folder, ...config, mayBeLens: true, text: () => text, load: once(() => attempt(parse)) };
}

const formatOf = (has: (name: string) => boolean): FolderFormat | undefined =>
  FOLDER_FORMATS.find(({ text, config, configRequired }) => has(text) && (!configRequired || has(config)));

const isFolder = (path: string): boolean => statsOf(path)?.isDirectory() ?? false;

/** A folder that cannot be listed may hold a role that replaces a wider one, so it is not skipped in silence. */
function list(folder: string): Dirent[] {
  try {
    return readdirSync(folder, { withFileTypes: true }).sort((a, b) => (a.name < b.name ? -1 : 1));
  } catch (error) {
    throw new RoleError("INVALID_ROLE", `this role folder cannot be listed (${messageOf(error)}).`, { path: folder });
  }
}

/** The examples that belong to a lens. */
export const evalFileOf = ({ path, stem, name }: RoleFile): string | undefined =>
  [stem, name].map((base) => join(dirname(path), `${base}.eval.yaml`)).find(existsSync);
