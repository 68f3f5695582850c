// A prompt and the state around it, made ready to be matched against many lenses and reflexes.
import { isAbsolute, relative, resolve, sep } from "node:path";
import type { Signals } from "../role/schema.ts";
import { excerpt, stemsOf } from "../search/words.ts";
import { matches } from "../util/patterns.ts";
import type { Repository } from "./git.ts";
import { TimeLimit } from "./time-limit.ts";

const CLAUSE_END = /(?<=[.!?;,:]\s|[\n。！？；，])|(?=\s(?:and|then|also|plus)\s)/i;
const MOST_PATHS = 50;
const MATCHING_MS = 250;

/** Where a lens or a reflex comes from. */
export interface Origin {
  /** The project folder that its `paths` are relative to. The user's own belong to no project, and have none. */
  folder?: string;
  untrusted?: boolean;
}

/** One of a rule's signals that fits. */
export interface Signal {
  kind: "keywords" | "paths" | "branches" | "labels";
  /** As the rule has it. */
  value: string;
  /** The file or the branch that a pattern matched. */
  match?: string;
  /** The clause of the prompt in which it came. It has none if it is about the repository or the labels. */
  clause?: number;
}

export interface Scene {
  cwd: string;
  root: string;
  repository: Repository;
  labels: readonly string[];
}

/** Keywords as stems. A router keeps this from prompt to prompt. */
export type Phrases = Map<string, string[]>;

export class Situation {
  readonly repository: Repository;
  readonly #scene: Scene;
  readonly #phrases: Phrases;
  readonly #words: { stem: string; clause: number }[] = [];
  readonly #positions = new Map<string, number[]>();
  /** The paths in the prompt, as written, with their clauses. */
  readonly #paths = new Map<string, number>();
  readonly #pathsByFolder = new Map<string | undefined, Map<string, number>>();
  // Two limits, so that a project cannot use up the time of the user's rules.
  readonly #ownTime = new TimeLimit(MATCHING_MS);
  readonly #untrustedTime = new TimeLimit(MATCHING_MS);

  constructor(prompt: string, scene: Scene, phrases: Phrases = new Map()) {
    this.repository = scene.repository;
    this.#scene = { ...scene, labels: scene.labels.map((label) => label.toLowerCase()) };
    this.#phrases = phrases;
    excerpt(prompt, 8000)
      .split(CLAUSE_END)
      .forEach((text, clause) => {
        for (const stem of stemsOf(text)) {
          if (!this.#positions.get(stem)?.push(this.#words.length)) this.#positions.set(stem, [this.#words.length]);
          this.#words.push({ stem, clause });
        }
        for (const word of text.split(/[\s"'`()<>[\],;，。]+/)) {
          const path = word.length < 300 ? word.replace(/^@?(\.\/)?|[:#].*$|[.!?]+$/g, "") : "";
          if (this.#paths.size < MOST_PATHS && /\/|\.\w|^[A-Z][a-z]+file$/.test(path)) this.#paths.set(path, clause);
        }
      });
  }

  /** Whether some rules were skipped for lack of time. */
  get ranOutOfTime(): boolean {
    return this.#ownTime.isSpent || this.#untrustedTime.isSpent;
  }

  /** Those of `keywords` that the prompt holds. "test" and "tests" in one list are one signal. */
  keywords(keywords: readonly string[], origin: Origin): Signal[] {
    if (!keywords.length) return [];
    const time = this.#timeFor(origin);
    const found = new Map<string, Signal>();
    const signals = time.count(() => {
      for (const value of keywords) {
        if (!time.hasTime) break;
        let stems = this.#phrases.get(value);
        if (!stems) {
          stems = stemsOf(value);
          this.#phrases.set(value, stems);
        }
        const clause = this.#clauseOf(stems);
        if (clause !== undefined && !found.has(stems.join()))
          found.set(stems.join(), { kind: "keywords", value, clause });
      }
      return [...found.values()];
    });
    return signals ?? [];
  }

  labels(labels: readonly string[], origin: Origin): Signal[] {
    if (this.#timeFor(origin).isSpent) return [];
    return labels
      .filter((label) => this.#scene.labels.includes(label.toLowerCase()))
      .map((value) => ({ kind: "labels", value }));
  }

  /** Those of a rule's `paths` and `branches` that fit. */
  async patterns({ paths, branches }: Signals, origin: Origin): Promise<Signal[]> {
    if (!paths.length && !branches.length) return [];
    const folders = origin.folder ? [origin.folder] : [...new Set([this.#scene.root, this.repository.top])];
    const [branch, ...changed] = await Promise.all([
      branches.length ? this.repository.branch() : undefined,
      ...(paths.length ? folders.map((folder) => this.repository.changed(folder)) : []),
    ]);
    const time = this.#timeFor(origin);
    const firstMatch = (pattern: string, texts: readonly string[]) =>
      time.hasTime ? texts.find((text) => time.hasTime && matches(pattern, text)) : undefined;
    const signals = time.count(() => {
      const named = this.#namedPaths(origin, folders);
      const files = [...named.keys(), ...changed.flat()];
      return [
        ...paths.flatMap((value): Signal[] => {
          const match = firstMatch((value.includes("/") ? value : `**/${value}`).replace(/\/$/, "/**"), files);
          return match ? [{ kind: "paths", value, match, clause: named.get(match) }] : [];
        }),
        ...branches.flatMap((value): Signal[] => {
          const match = firstMatch(value, branch ? [branch] : []);
          return match ? [{ kind: "branches", value, match }] : [];
        }),
      ];
    });
    return signals ?? [];
  }

  #timeFor({ untrusted }: Origin): TimeLimit {
    return untrusted ? this.#untrustedTime : this.#ownTime;
  }

  /** The clause in which these stems first come, one after another. */
  #clauseOf(stems: readonly string[]): number | undefined {
    const start = this.#positions
      .get(stems[0] ?? "")
      ?.find((at) => stems.every((stem, offset) => this.#words[at + offset]?.stem === stem));
    return start === undefined ? undefined : this.#words[start]?.clause;
  }

  /** The prompt's paths, as written and as seen from each of `folders`. */
  #namedPaths(origin: Origin, folders: readonly string[]): Map<string, number> {
    let named = this.#pathsByFolder.get(origin.folder);
    if (!named) {
      named = new Map();
      for (const [path, clause] of this.#paths) {
        if (!isAbsolute(path)) named.set(path, clause);
        const absolute = resolve(this.#scene.cwd, path);
        for (const folder of folders) named.set(relative(folder, absolute).replaceAll(sep, "/"), clause);
      }
      this.#pathsByFolder.set(origin.folder, named);
    }
    return named;
  }
}
