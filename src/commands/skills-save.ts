// Saves a role's skills where its list is written: in its file, in the JSON beside it, or in an override in settings.
import { readFileSync } from "node:fs";
import { basename, sep } from "node:path";
import { isDeepStrictEqual } from "node:util";
import { type Catalog, roleFolder } from "../catalog/catalog.ts";
import type { Entry } from "../catalog/entry.ts";
import { changeFiles, saveFile, snapshot } from "../catalog/save.ts";
import { changeSettings } from "../host/settings-file.ts";
import { compose, type Part } from "../prepare/compose.ts";
import { merge } from "../prepare/merge.ts";
import { type Selector, selectorsFor, selects, startsOpen } from "../role/selectors.ts";
import { entryOf, listsFor, selectorsOf } from "../role/skill-list.ts";
import { asRead, isSkillsKey, withSkills } from "../role/skills-text.ts";
import { RoleError, UsageError } from "../util/errors.ts";
import { withJsonValue } from "../util/json-edit.ts";
import { isRecord, parseJson, readText } from "../util/text.ts";
import { ownFile } from "./own-file.ts";

/** Where a role's own list is, as it was when the user was shown it. */
interface Home {
  path: string;
  inherited: Selector[];
  own: Selector[];
  /** Gives the save of `list`, unless it cannot be written here with that meaning. */
  saver(list: string[]): (() => Promise<string | undefined>) | undefined;
}

export interface SkillsFile {
  /** The role's selectors, its parts' too, as they would be with `wanted`. */
  selectorsFor(wanted: ReadonlySet<string>): Selector[];
  /** The place that takes this skill from the role, whatever its list says. */
  takenAwayBy(skill: string): string | undefined;
  save(wanted: ReadonlySet<string>): Promise<{ path: string; kept?: string }>;
}

export function skillsFile(
  entry: Entry,
  catalog: Catalog,
  installed: readonly { name: string }[],
  project: boolean | undefined,
): SkillsFile {
  const parts = compose(entry, catalog);
  const role = parts.at(-1) as Part;
  const inherited = merge(parts.slice(0, -1)).skills ?? [];
  const isInSettings = entry.overridden?.includes("skills") || entry.path.endsWith(".json");
  const home = isInSettings ? inSettings(role, inherited, catalog) : inFile(role, inherited, catalog, project);
  const restrictions = role.restrictions.skills ?? [];
  const takenAwayBy = (skill: string) => restrictions.find((rule) => !selects([rule], skill))?.path;
  // What an override takes away stays in the file as it is.
  const skills = installed.filter(({ name }) => !takenAwayBy(name));
  const lists = (wanted: ReadonlySet<string>) =>
    listsFor(wanted, { inherited: home.inherited, own: home.own.map(entryOf), skills });
  return {
    takenAwayBy,
    selectorsFor(wanted) {
      const selectors = [...home.inherited, ...selectorsOf(lists(wanted)[0] ?? [], role.name)];
      return selectors.length ? [...selectors, ...restrictions] : selectorsFor(false, ["*"], "");
    },
    async save(wanted) {
      const { path } = home;
      for (const list of lists(wanted)) {
        const save = home.saver(list);
        if (save) return { path, kept: await save() };
      }
      throw new RoleError("NOT_ALLOWED", "its `skills` cannot be changed alone. Change them by hand.", { path });
    },
  };
}

function inFile(role: Part, inherited: Selector[], catalog: Catalog, project: boolean | undefined): Home {
  const { workspace } = catalog;
  const { entry, skills: own = [] } = role;
  const { path, original, draftOf, write } = ownFile(entry, catalog, project);
  const isCopy = path !== entry.path;
  if (isCopy && entry.source === "project" && !path.startsWith(roleFolder(workspace, "project") + sep))
    throw new UsageError(`${entry.path} would hide your copy. Change it there, or copy it here with --project.`);

  const listedIn = role.places.skills?.path;
  if (!isCopy && listedIn && basename(listedIn) === "kit.json") {
    const seen = snapshot(listedIn);
    const text = readFileSync(listedIn, "utf8");
    const changed = (list: string[]) => withList(text, [], parseJson(readText(listedIn), listedIn), list);
    return {
      path: listedIn,
      inherited,
      own,
      saver: (list) => () => changeFiles(workspace, [seen], () => saveFile(workspace, listedIn, changed(list))),
    };
  }
  const raw = isCopy ? original : readFileSync(path, "utf8");
  const saver = (list: string[]) => {
    const text = withSkills(raw, list, path);
    // Another key, or the JSON beside the file, may have a say in its skills too.
    const draft = text === undefined ? undefined : draftOf(asRead(text)).load();
    if (text === undefined || !draft || draft instanceof RoleError) return undefined;
    return isDeepStrictEqual(draft.skills?.map(entryOf) ?? [], list) ? () => write(text) : undefined;
  };
  return { path, inherited, own, saver };
}

/** An override replaces the list of the role's parts too, so it starts from theirs. */
function inSettings(role: Part, inherited: Selector[], catalog: Catalog): Home {
  const path = role.places.skills?.path ?? role.path;
  const overrides = catalog.settings.overrides.filter(({ value }) => catalog.find(value.name) === role.entry);
  const lists = ({ value }: (typeof overrides)[number]) => Object.keys(value.fields).some(isSkillsKey);
  const listedIn = role.skills?.[0]?.path ?? path;
  const here = overrides.filter((override) => override.path === listedIn);
  const { name = role.name, fields = {} } = (here.findLast(lists) ?? here.at(-1))?.value ?? {};
  const save = (list: string[]) =>
    changeSettings(catalog.workspace, listedIn, (text, { roles }) => {
      const now = isRecord(roles) && isRecord(roles.overrides) ? roles.overrides[name] : undefined;
      if (!isDeepStrictEqual(now, fields))
        throw new Error(`${listedIn} was changed meanwhile, so it is left as it is.`);
      return withList(text, ["roles", "overrides", name], fields, list);
    });
  return {
    path: listedIn,
    inherited: [],
    own: [...inherited, ...(role.skills ?? [])],
    // An override that allows nothing would take from the file's list instead of replacing it.
    saver: (list) => (startsOpen(selectorsOf(list)) ? undefined : () => save(list)),
  };
}

/** `text` with `list` as the skills of the object `fields` at `keys`: as comma text if it was that before. */
function withList(text: string, keys: string[], fields: Record<string, unknown>, list: string[]): string {
  const key = Object.keys(fields).findLast(isSkillsKey) ?? "skills";
  const value = typeof fields[key] === "string" ? list.join(", ") : list;
  return withJsonValue(text, [...keys, key], list.length ? value : undefined);
}
