// Leaves what a role may not see out of the result of a search.
import { join } from "node:path";
import { cached } from "../util/memo.ts";
import { type Call, decide } from "./decide.ts";
import { isStricter, type Policy, type Verdict } from "./policy.ts";

/** `least` is the strictest verdict that still shows: `ask` if the user has allowed this search. */
export function withoutDenied(policy: Policy, { tool, input }: Call, result: string, least: Verdict): string {
  const { pathsFor, cwd } = policy.surroundings;
  const folders = pathsFor(tool, String(input.path || "."), cwd);
  const verdicts = new Map<string, boolean>();
  const mayShow = (path: string) =>
    cached(verdicts, path, () =>
      folders.every(
        (folder) => !isStricter(decide(policy, { tool, input: { path: join(folder, path) } }).verdict, least),
      ),
    );
  // grep writes `path:12: text`, and `path-12- text` for context. A name can look like that too, so each way counts.
  const pathsIn = (line: string) =>
    tool === "grep" ? Array.from(line.matchAll(/([:-])\d+\1 /g), ({ index }) => line.slice(0, index)) : [line];

  const [listing = "", ...notices] = result.split(/\n\n(?=\[)/);
  const kept = /^(No (matches|files) found.*|\(empty directory\))$/.test(listing)
    ? []
    : listing.split("\n").filter((line) => pathsIn(line).slice(0, 4).every(mayShow));
  // The same words whether or not something was left out, or the result would say what a denied file holds.
  return [
    kept.join("\n") || "Nothing found.",
    ...(kept.length ? notices : []),
    "[Paths that your role denies are left out.]",
  ].join("\n\n");
}
