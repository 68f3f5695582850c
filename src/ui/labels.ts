// How a role's name looks in the footer, the picker and lists.
import type { Handoff } from "../role/fields.ts";
import { type ToolRule, writeRule } from "../role/rules.ts";
import { oneLine, someOf } from "../util/text.ts";

const COLOURS = new Map(
  Object.entries({
    red: 31,
    green: 32,
    yellow: 33,
    blue: 34,
    magenta: 35,
    purple: 35,
    cyan: 36,
    white: 37,
    gray: 90,
    grey: 90,
    orange: "38;5;208",
    pink: "38;5;212",
  }),
);

export function paint(text: string, color = ""): string {
  const hex = /^#([\da-f]{2})([\da-f]{2})([\da-f]{2})$/i.exec(color)?.slice(1);
  const code = hex
    ? `38;2;${hex.map((pair) => Number.parseInt(pair, 16)).join(";")}`
    : COLOURS.get(color.toLowerCase());
  return code && !process.env.NO_COLOR ? `\x1b[${code}m${text}\x1b[39m` : text;
}

export const badge = (name: string, glyph?: string): string =>
  `${oneLine(glyph ?? "", 12) || "◆"} ${oneLine(name, 60)}`;

interface Footer {
  active?: { role: string; glyph?: string; color?: string };
  /** The ceiling, once the model has moved away from it. */
  chosen?: { role: string };
  /** What the user has allowed. */
  allowed?: ToolRule[];
}

export function footer({ active, chosen, allowed = [] }: Footer, coloured: boolean): string | undefined {
  if (!active && !chosen && !allowed.length) return undefined;
  return [
    active ? paint(badge(active.role, active.glyph), coloured ? active.color : undefined) : "no role",
    chosen && `(you chose ${oneLine(chosen.role, 60)})`,
    allowed.length > 0 &&
      `+ ${someOf(
        allowed.toReversed().map((rule) => oneLine(writeRule(rule), 40)),
        2,
      )}`,
  ]
    .filter(Boolean)
    .join(" ");
}

export function handoffLine(handoffs: readonly Handoff[]): string | undefined {
  const offers = handoffs.map(({ role, label }) => oneLine(label ? `${label} (${role})` : role, 50));
  return offers.length ? `/roles next → ${someOf(offers, 3)}` : undefined;
}
