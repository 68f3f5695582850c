// A working tree as it was before a run's first shell line, so that what the lines changed can be told afterwards,
// even if they commit it or undo the user's own edits. Only what differs from HEAD is read, and nothing is written.
import { lstatSync } from "node:fs";
import { join, relative, sep } from "node:path";
import { attempt, RoleError } from "../util/errors.ts";
import { readText } from "../util/text.ts";
import { type Checkout, findCheckout, gitList, objectOf, readable, runGit } from "./git.ts";
import { changedFiles } from "./snapshot.ts";

/** A tree may hold thousands of untracked files. The rest are known only by their stamps. */
const MOST_TEXTS = 200;

/** Differs after every change to the file. It is empty if there is none. */
export function stampOf(path: string): string {
  try {
    const { ctimeMs, size } = lstatSync(path);
    return `${ctimeMs} ${size}`;
  } catch {
    return "";
  }
}

/** Empty for a file that is not there, and nothing for one that is no short text. */
export function contentOf(path: string): string | undefined {
  const text = stampOf(path) && attempt(() => readText(path));
  return text instanceof RoleError ? undefined : text;
}

export class Baseline {
  readonly #checkout: Checkout;
  readonly #head?: string;
  readonly #uncommitted: Map<string, { stamp: string; text?: string }>;

  private constructor(checkout: Checkout, head: string | undefined, uncommitted: string[]) {
    this.#checkout = checkout;
    this.#head = head;
    this.#uncommitted = new Map(
      uncommitted.map((path, at) => [
        path,
        { stamp: stampOf(path), text: at < MOST_TEXTS ? contentOf(path) : undefined },
      ]),
    );
  }

  /** Gives nothing outside git. */
  static async take(cwd: string): Promise<Baseline | undefined> {
    const checkout = await findCheckout(cwd).catch(() => undefined);
    return (
      checkout && new Baseline(checkout, ...(await Promise.all([objectOf(checkout, "HEAD"), changedFiles(checkout)])))
    );
  }

  /** The absolute paths of the files that have changed since, whoever changed them. */
  async changed(): Promise<string[]> {
    const now = await Promise.all([changedFiles(this.#checkout), this.#committedSince()]);
    return [...new Set([...this.#uncommitted.keys(), ...now.flat()])].filter((path) => {
      const was = this.#uncommitted.get(path);
      return !was || (was.stamp !== stampOf(path) && (!was.text || was.text !== contentOf(path)));
    });
  }

  /** What `contentOf` would have given then. */
  async contentOf(path: string): Promise<string | undefined> {
    const was = this.#uncommitted.get(path);
    if (was || !this.#head) return was ? was.text : "";
    const name = relative(this.#checkout.folder, path).split(sep).join("/");
    const { output } = await runGit(this.#checkout, ["cat-file", "blob", `${this.#head}:${name}`], { codes: [0, 128] });
    return output.includes(0) ? undefined : output.toString().replace(/\r\n?/g, "\n");
  }

  async #committedSince(): Promise<string[]> {
    const head = await objectOf(this.#checkout, "HEAD");
    const commits = [this.#head, head].filter((commit) => commit !== undefined);
    if (head === this.#head) return [];
    const command = commits.length === 2 ? "diff-tree" : "ls-tree";
    const names = await gitList(this.#checkout, [command, "-r", "--name-only", ...commits]);
    return names.map((name) => join(this.#checkout.folder, readable(name)));
  }
}
