// Text on its way in from a file, and on its way out to a terminal.
import { createHash } from "node:crypto";
import { closeSync, constants, openSync, readSync } from "node:fs";
import { stripVTControlCharacters } from "node:util";
import { MAX, messageOf, RoleError } from "./errors.ts";

const utf8 = new TextDecoder("utf-8", { fatal: true });
// One byte more than the limit, so a single read both fetches a file and shows that it is too big.
const buffer = Buffer.allocUnsafeSlow(MAX.fileBytes + 1);

/** A file's text without a byte-order mark, every line ending in `\n`. */
export function readText(path: string): string {
  let size: number;
  try {
    const file = openSync(path, constants.O_RDONLY | constants.O_NONBLOCK);
    try {
      size = readSync(file, buffer, 0, buffer.length, null);
    } finally {
      closeSync(file);
    }
  } catch (error) {
    throw new RoleError("INVALID_ROLE", `cannot be read (${messageOf(error)}).`, { path });
  }
  if (size > MAX.fileBytes) throw new RoleError("LIMIT_EXCEEDED", "is larger than 1 MB. Shorten it.", { path });
  const notText = () => new RoleError("INVALID_ROLE", "is not UTF-8 text. Save it as UTF-8.", { path, line: 1 });
  let text: string;
  try {
    text = utf8.decode(buffer.subarray(0, size));
  } catch {
    throw notText();
  }
  if (text.includes("\0")) throw notText();
  return text.includes("\r") ? text.replace(/\r\n?/g, "\n") : text;
}

export const isRecord = (value: unknown): value is Record<string, unknown> =>
  typeof value === "object" && value !== null && !Array.isArray(value);

/** The JSON object in `text`, which came from `path`. */
export function parseJson(text: string, path: string): Record<string, unknown> {
  let value: unknown;
  try {
    value = JSON.parse(text);
  } catch (error) {
    // The engine's message can quote the file, and settings files hold keys.
    const position = /position (\d+)/.exec(messageOf(error))?.[1];
    const line = position ? lineAt(text, Number(position)) : undefined;
    throw new RoleError("INVALID_ROLE", "is not valid JSON. Look for a comment, or a missing or extra comma.", {
      path,
      line,
    });
  }
  if (!isRecord(value)) throw new RoleError("INVALID_ROLE", "must hold a JSON object.", { path, line: 1 });
  return value;
}

export const fingerprint = (...pieces: (string | Buffer)[]): string =>
  pieces
    .reduce((hash, piece) => hash.update(piece), createHash("sha256"))
    .digest("hex")
    .slice(0, 16);

export const lineAt = (text: string, offset: number): number => text.slice(0, offset).split("\n").length;

/** Text that cannot move the cursor, change colours or reverse the reading order. */
export function printable(text: string): string {
  return stripVTControlCharacters(text).replace(/(?![\n\t])[\p{Cc}\u202a-\u202e\u2066-\u2069]/gu, "");
}

/** Text to judge, with each character that a terminal would obey or hide written out as its code. */
export const revealed = (text: string): string =>
  text.replace(/(?![\n\t])[\p{Cc}\p{Cf}]/gu, (mark) => `\\u{${mark.codePointAt(0)?.toString(16)}}`);

/** Printable text on one line of at most `length` characters. */
export function oneLine(text: string, length = 200): string {
  if (text.length <= length && /^[!-~]*$/.test(text)) return text;
  const line = printable(text.slice(0, length * 4))
    .replace(/\s+/g, " ")
    .trim();
  return line.length > length ? `${line.slice(0, length - 1).replace(/[\ud800-\udbff]$/, "")}…` : line;
}

/** Up to `most` names, and how many more there are. */
export function someOf(names: readonly string[], most = 20): string {
  if (!names.length) return "none";
  return names.slice(0, most).join(", ") + (names.length > most ? ` and ${names.length - most} more` : "");
}

export const figure = (number: number): string => number.toLocaleString("en");

export const count = (number: number, thing: string): string => `${figure(number)} ${thing}${number === 1 ? "" : "s"}`;
