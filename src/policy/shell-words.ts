// The words of one shell command: how to write them, and how to read them against a list of known options.

export interface ShellWord {
  value: string;
  /** Whether the shell will replace it with the names of files. */
  glob: boolean;
}

export interface KnownOptions {
  /** Letters that take no value. */
  flags?: string;
  /** Letters that take the rest of their word, or else the next word. */
  valued?: string;
  /** Whole names with spaces between them. `name=` takes the next word if it has no `=value`. */
  long?: string;
  /** For a command whose GNU and BSD versions disagree about an option that follows an operand. */
  optionsFirst?: boolean;
}

export interface Arguments {
  options: { name: string; value?: string }[];
  operands: ShellWord[];
}

/** One word for a shell. A backslash goes outside the quotes, where fish reads it as the others do. */
export const quote = (text: string): string =>
  /^[\w/.-]+$/.test(text) ? text : `'${text.replace(/['\\]/g, "'\\$&'")}'`;

/** `*.ts` becomes an option where a file is named `--output=x.ts`; `src/*.ts` never does. */
export const mayBecomeOption = ({ value, glob }: ShellWord): boolean => glob && !/^[\w./~]/.test(value);

/** The options and operands in `words`, or nothing if one of them is, or could become, an option that is not known. */
export function readArguments(words: readonly ShellWord[], known: KnownOptions): Arguments | undefined {
  const { options, operands }: Arguments = { options: [], operands: [] };
  const rest = words.values();
  for (const word of rest) {
    if (mayBecomeOption(word)) return undefined;
    if (!/^-./s.test(word.value)) {
      operands.push(word);
      continue;
    }
    if (known.optionsFirst && operands.length) return undefined;
    if (word.value === "--") return { options, operands: [...operands, ...rest] };
    const found = word.value.startsWith("--") ? longOption(word.value, known) : shortOptions(word.value, known);
    if (!found) return undefined;
    for (const { name, value, takesNext } of found) {
      const next: ShellWord | undefined = takesNext ? rest.next().value : undefined;
      // A version of the command in which this option takes no value would obey a value such as `-o`.
      if (next && (next.glob || /^-(?!\d*$|>)/.test(next.value))) return undefined;
      options.push({ name, value: next?.value ?? value });
    }
  }
  return { options, operands };
}

type Found = { name: string; value?: string; takesNext?: boolean }[] | undefined;

function longOption(word: string, { long = "" }: KnownOptions): Found {
  const [, name, value] = /^--([\w-]+)(?:=(.*))?$/s.exec(word) ?? [];
  if (!name) return undefined;
  const valued = ` ${long} `.includes(` ${name}= `);
  if (!valued && !` ${long} `.includes(` ${name} `)) return undefined;
  return [{ name, value, takesNext: valued && value === undefined }];
}

function shortOptions(word: string, { flags = "", valued = "" }: KnownOptions): Found {
  const found: Found = [];
  for (let at = 1; at < word.length; at++) {
    const name = word.charAt(at);
    if (valued.includes(name))
      return [...found, { name, value: word.slice(at + 1), takesNext: at === word.length - 1 }];
    if (!flags.includes(name)) return undefined;
    found.push({ name });
  }
  return found;
}

export type Check = (words: readonly ShellWord[]) => boolean;

/** Passes words that have only `known` options, and that `also` accepts. */
export const only =
  (known: KnownOptions, also: (read: Arguments) => boolean = () => true): Check =>
  (words) => {
    const read = readArguments(words, known);
    return read !== undefined && also(read);
  };
