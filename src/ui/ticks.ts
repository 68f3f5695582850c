// What a checklist holds, apart from how it is shown: the terminal and RPC both change it in place.

export interface Item {
  name: string;
  /** Short figures for the columns beside the name. */
  figures: string[];
  about: string;
  ticked: boolean;
}

export interface Group {
  name: string;
  about: string;
  items: Item[];
  /** The ticks that it had when it was unticked as a whole. */
  earlier?: Item[];
}

export interface Ticks {
  title: string;
  /** Lines above the list. */
  intro: string[];
  /** Without `rename` there is one group, and only its items are shown. */
  groups: Group[];
  /** Gives the reason if the name cannot be used. */
  rename?(group: Group, name: string): string | undefined;
  /** The running total, while the user is in `group`. */
  total(group: Group): string;
}

export const tickedIn = ({ items }: Group): Item[] => items.filter(({ ticked }) => ticked);

export const box = (ticked: boolean): string => (ticked ? "[x]" : "[ ]");

export const share = (group: Group): string => `${tickedIn(group).length} of ${group.items.length}`;

/** Unticks a group, or gives it back the ticks that it had. */
export function toggleGroup(group: Group): void {
  const ticked = tickedIn(group);
  const wanted = new Set(ticked.length ? [] : (group.earlier ?? group.items));
  if (ticked.length) group.earlier = ticked;
  for (const item of group.items) item.ticked = wanted.has(item);
}

export function toggleAll(items: readonly Item[]): void {
  const ticked = items.some((item) => !item.ticked);
  for (const item of items) item.ticked = ticked;
}
