// The smallest change to a role's own `skills` that makes it list the wanted skills. Its parts stay, and so do
// its patterns while they are of use, so that skills which are installed later are treated as before.
import { parseSelectors, pick, type Selector } from "./selectors.ts";

export const entryOf = ({ allow, text }: Selector): string => (allow ? text : `!${text}`);

export const selectorsOf = (entries: readonly string[], from = ""): Selector[] =>
  entries.flatMap((entry) => parseSelectors([entry], { from }));

/** An entry that selects the skill `name`, also where a list would read the name as a word or as syntax. */
export const entryFor = (name: string): string =>
  name
    .replace(/^-|[()[\]{}"'“”‘’!*#,，、\\\p{Cc}]/gu, "?")
    .replace(/^(?:all|none|true|false)$/i, (word) => `${word.slice(0, -1)}[${word.at(-1)}]`);

/** More exceptions to a pattern than this, and than the skills that stay, are better said as a list of names. */
const MOST_EXCEPTIONS = 3;

/** Stands for the skills that are not installed yet. */
const LATER = { name: "\0" };

interface Lists {
  /** What its parts say, before the role's own entries. */
  inherited: readonly Selector[];
  own: readonly string[];
  skills: readonly { name: string }[];
}

/** The lists of own entries that give exactly `wanted`, the tidiest first. An empty one means no `skills` key. */
export function listsFor(wanted: ReadonlySet<string>, { inherited, own, skills }: Lists): string[][] {
  const all = [...skills, LATER];
  const listedBy = (entries: readonly string[]) => {
    const selectors = [...inherited, ...selectorsOf(entries)];
    return new Set(selectors.length ? Array.from(pick(selectors, all).keys(), ({ name }) => name) : []);
  };
  const before = listedBy(own);
  const changed = skills.filter(({ name }) => wanted.has(name) !== before.has(name));
  const entry = (name: string, allow: boolean) => `${allow ? "" : "!"}${entryFor(name)}`;
  const outdated = new Set(changed.map(({ name }) => entry(name, !wanted.has(name)).toLowerCase()));
  const kept = own.filter((written) => !outdated.has(written.toLowerCase()));

  const gives = (list: string[], later: boolean) => {
    const after = listedBy(list);
    return after.has(LATER.name) === later && skills.every(({ name }) => wanted.has(name) === after.has(name));
  };
  const completed = (start: string[], listed = listedBy(start)) => [
    ...start,
    ...skills
      .filter(({ name }) => wanted.has(name) !== listed.has(name))
      .map(({ name }) => entry(name, wanted.has(name))),
  ];

  // A list that only takes away starts from everything. So `!a` less its entry is `*`, and `a, !b` less `a` must
  // become `a, !b, !a`.
  const starts = [kept.join() === "!*" && !inherited.length ? [] : kept, ["*", ...kept], [...own]];
  const lists = starts.map((start) => completed(start)).filter((list) => gives(list, before.has(LATER.name)));

  const removed = changed.filter(({ name }) => !wanted.has(name));
  if (removed.length <= Math.max(MOST_EXCEPTIONS, wanted.size)) return lists;
  const narrow = kept.filter((written) => written.startsWith("!") || !pick(selectorsOf([written]), removed).size);
  // An entry that matches nothing makes the list start from nothing, as it will once it has the names.
  const named = completed(narrow, listedBy([...narrow, "\0\0"]));
  return gives(named, false) ? [named, ...lists] : lists;
}
