// Whether a sed script or an awk program only prints. Both languages can also write files and run commands.

// Seds disagree on whether `[/]` ends the expression, so a bracket may not hold the delimiter.
const expression = (end: string) =>
  String.raw`(?:\\.|\[(?:\^|(?!\^))(?:\[:\w+:\]|[^\][${end}\n])+\]|[^\\[${end}\n])*[${end}]`;
const substitution = (end: string) => String.raw`s[${end}]${expression(end)}(?:\\.|[^\\${end}\n])*[${end}][gpiI\d]*`;
const ADDRESS = String.raw`(?:\d+(?:~\d+)?|\$|/${expression("/")}I?)`;
const RANGE = String.raw`${ADDRESS}(?:, *(?:${ADDRESS}|\+\d+))?`;
const ACTION = [...Array.from("/|#,@:!", substitution), "[pPdDnNgGhHxlqQ=]"].join("|");
const SED_STEP = String.raw`[\s;}]+|(?:${RANGE} *)?(?:! *)?(?:\{|(?:${ACTION}) *(?=[;}\n]|$))`;

/** Addresses, blocks, `s` without its `w` and `e` flags, and the one-letter commands that take no text. */
export const sedOnlyPrints = (script: string): boolean => script.replace(new RegExp(SED_STEP, "gy"), "") === "";

/** `>` and `|` redirect only after a `print`, so `NR > 1 { print }` passes and `{ print > "x" }` does not. */
export function awkOnlyPrints(program: string): boolean {
  if (/system|getline|extension|ARGV|SYMTAB|@|\\\r?\n/.test(program)) return false;
  const start = program.indexOf("print");
  return start < 0 || !/[>|]/.test(program.slice(start).replace(/\|\||>=/g, ""));
}
