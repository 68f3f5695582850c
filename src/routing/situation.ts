// A prompt and the state around it, made ready to be matched against many lenses and reflexes.
import { isAbsolute, relative } from "node:path";
import type { Signals } from "../role/schema.ts";
import { excerpt, stemsOf } from "../search/words.ts";
import { matches } from "../util/patterns.ts";
import type { Repository } from "./git.ts";

const CLAUSE_END = /(?<=[.!?;,:]\s|[\n。！？；，])|(?=\s(?:and|then|also|plus)\s)/i;
const MOST_PATHS = 50;
const phrases = new Map<string, string[]>();

/** How many of a rule's signals fit. */
export interface Fit {
  keywords: number;
  paths: number;
  branches: number;
  /** The clauses of the prompt in which something fitted. */
  clauses: Set<number>;
  /** Whether the changed files or the branch fitted. */
  byState: boolean;
}

export class Situation {
  readonly repository: Repository;
  readonly labels: readonly string[];
  readonly #words: { stem: string; clause: number }[] = [];
  readonly #positions = new Map<string, number[]>();
  readonly #paths = new Map<string, number>();

  constructor(prompt: string, root: string, repository: Repository, labels: readonly string[]) {
    this.repository = repository;
    this.labels = labels.map((label) => label.toLowerCase());
    excerpt(prompt, 8000)
      .split(CLAUSE_END)
      .forEach((text, clause) => {
        for (const stem of stemsOf(text)) {
          if (!this.#positions.get(stem)?.push(this.#words.length)) this.#positions.set(stem, [this.#words.length]);
          this.#words.push({ stem, clause });
        }
        for (const word of text.split(/[\s"'`()<>[\],;，。]+/)) {
          const path = word.length < 300 ? word.replace(/^@?(\.\/)?|[:#].*$|[.!?]+$/g, "") : "";
          if (this.#paths.size < MOST_PATHS && /\/|\.\w|^[A-Z][a-z]+file$/.test(path))
            this.#paths.set(isAbsolute(path) ? relative(root, path) : path, clause);
        }
      });
  }

  /** The clause in which `keyword`, a word or a phrase, first comes. */
  find(keyword: string): number | undefined {
    const stems = phrases.get(keyword) ?? stemsOf(keyword);
    phrases.set(keyword, stems);
    const start = this.#positions
      .get(stems[0] ?? "")
      ?.find((at) => stems.every((stem, offset) => this.#words[at + offset]?.stem === stem));
    return start === undefined ? undefined : this.#words[start]?.clause;
  }

  async fit({ keywords, paths, branches }: Signals): Promise<Fit> {
    const fit: Fit = { keywords: 0, paths: 0, branches: 0, clauses: new Set(), byState: false };
    // "test" and "tests" in one list are one signal.
    const found = new Map(
      keywords
        .map((keyword) => [this.find(keyword), phrases.get(keyword)?.join()] as const)
        .map(([clause, stems]) => [stems, clause]),
    );
    for (const clause of found.values()) {
      if (clause === undefined) continue;
      fit.keywords++;
      fit.clauses.add(clause);
    }
    for (const written of paths) {
      const pattern = (written.includes("/") ? written : `**/${written}`).replace(/\/$/, "/**");
      const [, clause] = [...this.#paths].find(([path]) => matches(pattern, path)) ?? [];
      if (clause !== undefined) fit.clauses.add(clause);
      else if ((await this.repository.changed()).some((path) => matches(pattern, path))) fit.byState = true;
      else continue;
      fit.paths++;
    }
    const branch = branches.length ? await this.repository.branch() : undefined;
    fit.branches = branch ? branches.filter((pattern) => matches(pattern, branch)).length : 0;
    fit.byState ||= fit.branches > 0;
    return fit;
  }
}
