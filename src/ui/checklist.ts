// A checklist in the terminal: filter, tick, rename, and a running total. Only the rows in view are drawn.
import type { Theme } from "@mariozechner/pi-coding-agent";
import {
  type Component,
  type Focusable,
  Input,
  type KeybindingsManager,
  matchesKey,
  truncateToWidth,
  visibleWidth,
  wrapTextWithAnsi,
} from "@mariozechner/pi-tui";
import { cached } from "../util/memo.ts";
import { oneLine } from "../util/text.ts";
import { pad } from "./picker.ts";
import { box, type Group, type Item, share, type Ticks, tickedIn, toggleAll, toggleGroup } from "./ticks.ts";

const MOST_ROWS = 12;
/** Our lines around the list, and Pi's footer. */
const OTHER_LINES = 11;

interface Row {
  group: Group;
  /** Absent in the group's own row. */
  item?: Item;
}

interface ChecklistOptions {
  ticks: Ticks;
  theme: Theme;
  keys: KeybindingsManager;
  screenRows(): number;
  done(accepted: boolean): void;
}

export class Checklist implements Component, Focusable {
  focused = false;
  readonly #options: ChecklistOptions;
  readonly #filter = new Input();
  readonly #open = new Set<Group>();
  /** Until the next tick or new name. */
  readonly #totals = new Map<Group, string>();
  #renaming?: { group: Group; input: Input; problem?: string };
  #rows: Row[] = [];
  #cursor = 0;

  constructor(options: ChecklistOptions) {
    this.#options = options;
    this.#findRows();
  }

  invalidate(): void {}

  handleInput(data: string): void {
    if (this.#renaming) this.#inName(this.#renaming, data);
    else this.#inList(data);
  }

  #inList(data: string): void {
    const { keys, done, ticks } = this.#options;
    const row = this.#rows[this.#cursor];
    const count = this.#rows.length || 1;
    const isFiltered = this.#filter.getValue() !== "";
    const isCancel = keys.matches(data, "tui.select.cancel");
    if (isCancel && !isFiltered) done(false);
    else if (isCancel) {
      this.#filter.setValue("");
      if (row?.item) this.#open.add(row.group);
      this.#findRows(row);
    } else if (keys.matches(data, "tui.select.confirm")) done(true);
    else if (keys.matches(data, "tui.select.up")) this.#cursor = (this.#cursor + count - 1) % count;
    else if (keys.matches(data, "tui.select.down")) this.#cursor = (this.#cursor + 1) % count;
    else if (keys.matches(data, "tui.select.pageUp")) this.#cursor = Math.max(0, this.#cursor - MOST_ROWS);
    else if (keys.matches(data, "tui.select.pageDown")) this.#cursor = Math.min(count - 1, this.#cursor + MOST_ROWS);
    else if (matchesKey(data, "space")) {
      if (row?.item) toggleAll([row.item]);
      else if (row) toggleGroup(row.group);
      this.#totals.clear();
    } else if (matchesKey(data, "ctrl+a")) {
      const found = this.#rows.flatMap(({ item }) => item ?? []);
      toggleAll(isFiltered ? found : (row?.group.items ?? []));
      this.#totals.clear();
    } else if (row && ticks.rename && matchesKey(data, "ctrl+r")) this.#renaming = { ...row, input: new Input() };
    else if (row && ticks.rename && !isFiltered && (matchesKey(data, "right") || matchesKey(data, "left"))) {
      if (matchesKey(data, "right")) this.#open.add(row.group);
      else this.#open.delete(row.group);
      this.#findRows(row);
    } else {
      const before = this.#filter.getValue();
      this.#filter.handleInput(data);
      if (this.#filter.getValue() !== before) this.#findRows();
    }
  }

  #inName(renaming: { group: Group; input: Input; problem?: string }, data: string): void {
    const { keys, ticks } = this.#options;
    if (keys.matches(data, "tui.select.cancel")) this.#renaming = undefined;
    else if (keys.matches(data, "tui.select.confirm")) {
      const name = renaming.input.getValue().trim();
      renaming.problem = name ? ticks.rename?.(renaming.group, name) : undefined;
      if (!renaming.problem) this.#renaming = undefined;
      this.#totals.clear();
    } else renaming.input.handleInput(data);
  }

  /** The cursor stays on `keep` or its group, or else goes to the first row that the filter found. */
  #findRows(keep?: Row): void {
    const { groups, rename } = this.#options.ticks;
    const typed = this.#filter.getValue().trim().toLowerCase();
    const has = (text: string) => text.toLowerCase().includes(typed);
    this.#rows = groups.flatMap((group) => {
      const isWhole = !typed || (rename && has(group.name));
      const items = isWhole
        ? group.items
        : [
            ...group.items.filter(({ name }) => has(name)),
            ...group.items.filter(({ name, about }) => !has(name) && has(about)),
          ];
      const rows = items.map((item) => ({ group, item }));
      if (!rename) return rows;
      return items.length ? [{ group }, ...(typed || this.#open.has(group) ? rows : [])] : [];
    });
    const positions = keep
      ? [keep.item, undefined].map((wanted) =>
          this.#rows.findIndex(({ group, item }) => group === keep.group && item === wanted),
        )
      : [
          this.#rows.findIndex(({ group, item }) => has((item ?? group).name)),
          this.#rows.findIndex(({ item }) => item),
        ];
    this.#cursor = positions.find((position) => position >= 0) ?? 0;
  }

  render(width: number): string[] {
    const { theme, ticks, screenRows } = this.#options;
    const row = this.#rows[this.#cursor];
    const group = row?.group ?? ticks.groups[0];
    const input = this.#renaming?.input ?? this.#filter;
    // So that an input method's window opens at its cursor.
    input.focused = this.focused;
    const wrap = (text: string) => wrapTextWithAnsi(text, Math.max(10, width - 2)).map((line) => ` ${line}`);
    const intro = ticks.intro.flatMap(wrap);
    const height = Math.max(3, Math.min(MOST_ROWS, screenRows() - OTHER_LINES - intro.length));
    const rule = theme.fg("border", "─".repeat(width));
    const problem = this.#renaming?.problem;
    const position = this.#rows.length > height ? `${this.#cursor + 1}/${this.#rows.length} · ` : "";
    const prompt = this.#renaming ? `New name for ${this.#renaming.group.name}` : `${position}type to filter`;
    return [
      rule,
      ` ${theme.bold(ticks.title)}  ${theme.fg(this.#renaming ? "accent" : "dim", prompt)}`,
      ...intro,
      ...input.render(width),
      ...this.#list(width, height),
      ` ${
        problem
          ? theme.fg("error", problem)
          : theme.fg(
              "muted",
              oneLine(
                row?.item?.about ??
                  (row
                    ? tickedIn(row.group)
                        .map(({ name }) => name)
                        .join(", ")
                    : ""),
                width,
              ),
            )
      }`,
      ` ${group ? cached(this.#totals, group, () => ticks.total(group)) : ""}`,
      ` ${theme.fg("dim", this.#hints())}`,
      rule,
    ].map((line) => truncateToWidth(line, width, "…"));
  }

  #hints(): string {
    if (this.#renaming) return "enter rename · esc keep the name";
    const more = this.#options.ticks.rename ? "→ skills · ctrl+r rename · " : "";
    return `space tick · ctrl+a all · ${more}enter accept · esc ${this.#filter.getValue() ? "clear" : "quit"}`;
  }

  /** Always the same number of lines, so that the screen does not jump while the user types. */
  #list(width: number, height: number): string[] {
    const { theme, ticks } = this.#options;
    const first = Math.max(0, Math.min(this.#cursor - Math.floor(height / 2), this.#rows.length - height));
    const nameWidth = Math.min(48, Math.floor(width * 0.45));
    const rows = this.#rows.slice(first, first + height).map(({ group, item }) => ({
      label: item
        ? `${ticks.rename ? "  " : ""}${box(item.ticked)} ${oneLine(item.name)}`
        : `${box(tickedIn(group).length > 0)} ${group.name}`,
      figures: item ? item.figures.join("  ") : share(group).padStart(10),
      about: (item ?? group).about,
    }));
    const hasItems = this.#rows.some(({ item }) => item);
    const labelWidth = hasItems
      ? nameWidth
      : Math.min(nameWidth, Math.max(...rows.map(({ label }) => visibleWidth(label))));
    const lines = rows.map(({ label, figures, about }, index) => {
      const here = first + index === this.#cursor;
      const name = pad(here ? theme.bold(label) : label, labelWidth);
      return `${here ? theme.fg("accent", "→") : " "} ${name} ${figures}  ${theme.fg("muted", oneLine(about, width))}`;
    });
    if (!lines.length) lines.push(theme.fg("muted", "  Nothing matches."));
    const most = ticks.groups.reduce((sum, { items }) => sum + items.length + (ticks.rename ? 1 : 0), 0);
    return Array.from({ length: Math.min(height, most) }, (_, index) => lines[index] ?? "");
  }
}
