// How a role's name looks in the footer, the picker and lists.
import { oneLine } from "../util/text.ts";
import type { Standing } from "./conversation.ts";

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

/** The active role, and the ceiling too once the model has moved away from it. */
export function footer({ chosen, active }: Standing, coloured: boolean): string | undefined {
  if (!active && !chosen) return undefined;
  const label = active ? paint(badge(active.role, active.glyph), coloured ? active.color : undefined) : "no role";
  return chosen && chosen !== active ? `${label} (you chose ${oneLine(chosen.role, 60)})` : label;
}
