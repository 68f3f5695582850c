// Which skills the user's past Pi conversations loaded: by `read` of the file, by `load_skill`, or by `/skill:name`.
// A thousand conversations are hundreds of megabytes, so only the few lines that may hold a load are parsed.
import { closeSync, openSync, readdirSync, readSync, statSync } from "node:fs";
import { join } from "node:path";
import { setImmediate } from "node:timers/promises";
import { cached } from "../util/memo.ts";
import { realPath, resolveFrom } from "../util/paths.ts";
import { isRecord } from "../util/text.ts";

/** Older ones say little about today's work, and would only add to the wait. */
const MOST_CONVERSATIONS = 2000;
const PROGRESS_EVERY_MS = 50;
const NEWLINE = 0x0a;
/** Enough of a line to tell what kind of entry it is. */
const HEAD_BYTES = 400;
/** Most of a conversation's bytes, and they call no other tool. */
const PLAIN_RESULT = /"role":"toolResult","toolCallId":"[^"]*","toolName":"(read|bash|edit|write|grep|find|ls)"/;
const SIGNS = ['.md"', '"load_skill"', "<skill name="].map((sign) => Buffer.from(sign));

export interface PastUse {
  conversations: number;
  /** By skill name, how many of them loaded it. */
  uses: Map<string, number>;
}

type Data = Record<string, unknown>;
type Skills = readonly { name: string; filePath: string }[];
/** The name of the skill that a tool call loads, if it loads one. */
type SkillOf = (call: Data, cwd: string) => string | undefined;

/** `folders` hold conversations, or one folder of them for each project. */
export async function readPastUse(
  folders: readonly string[],
  skills: Skills,
  onProgress: (done: number, total: number) => void,
): Promise<PastUse> {
  const files = skills.length ? latestConversations(folders) : [];
  const skillOf = skillFinder(skills);
  const linesOf = lineReader();
  const loads = new Map<string, Set<string>>();
  let shownAt = Number.NEGATIVE_INFINITY;
  for (const [done, file] of files.entries()) {
    if (performance.now() - shownAt > PROGRESS_EVERY_MS) {
      onProgress(done, files.length);
      await setImmediate();
      shownAt = performance.now();
    }
    // A fork repeats its parent's entries, so a load is known by its entry rather than by its file.
    for (const [name, entry] of orNothing(() => firstLoads(linesOf(file), skillOf)) ?? [])
      cached(loads, name, () => new Set()).add(entry ?? file);
  }
  return { conversations: files.length, uses: new Map([...loads].map(([name, { size }]) => [name, size])) };
}

function latestConversations(folders: readonly string[]): string[] {
  const list = (folder: string) => (orNothing(() => readdirSync(folder)) ?? []).map((name) => join(folder, name));
  const paths = folders
    .flatMap((folder) => list(orNothing(() => realPath(folder)) ?? folder))
    .flatMap((path) => (path.endsWith(".jsonl") ? path : list(path)))
    .filter((path) => path.endsWith(".jsonl"));
  return [...new Set(paths)]
    .flatMap((path) => {
      const stats = orNothing(() => statSync(path));
      return stats?.isFile() ? { path, changed: stats.mtimeMs } : [];
    })
    .sort((a, b) => b.changed - a.changed)
    .slice(0, MOST_CONVERSATIONS)
    .map(({ path }) => path);
}

/** Reads files line by line through one buffer, so a line lasts only until the next is asked for. */
function lineReader(): (path: string) => Generator<Buffer> {
  let buffer = Buffer.allocUnsafe(256 * 1024);
  return function* (path) {
    const file = openSync(path, "r");
    try {
      let held = 0;
      for (;;) {
        if (held === buffer.length) buffer = Buffer.concat([buffer], 2 * held);
        const filled = buffer.subarray(0, held + readSync(file, buffer, held, buffer.length - held, null));
        if (filled.length === held) return yield filled;
        let start = 0;
        for (let end = filled.indexOf(NEWLINE, held); end >= 0; end = filled.indexOf(NEWLINE, start)) {
          yield filled.subarray(start, end);
          start = end + 1;
        }
        held = filled.copy(buffer, 0, start);
      }
    } finally {
      closeSync(file);
    }
  };
}

/** The skills that one conversation loaded, each with the entry that first did. A call that failed loaded nothing. */
function firstLoads(lines: Iterable<Buffer>, skillOf: SkillOf): Map<string, string | undefined> {
  const loads = new Map<string, string | undefined>();
  const unanswered = new Map<unknown, string>();
  let cwd: string | undefined;
  for (const line of lines) {
    if (cwd !== undefined && !unanswered.size && !mayLoad(line)) continue;
    const entry = recordOf(orNothing(() => JSON.parse(line.toString())));
    cwd ??= String(entry.cwd ?? "/");
    const note = (name: string | undefined) => {
      if (name && !loads.has(name)) loads.set(name, entry.id ? `${entry.id} ${entry.timestamp}` : undefined);
    };
    const { role, content, toolCallId, isError, nestedCalls } = recordOf(entry.message);
    if (role === "user") {
      const text = typeof content === "string" ? content : recordsOf(content).find(({ text }) => text)?.text;
      const skill = /^<skill name="([^"]+)" location="/.exec(String(text))?.[1];
      note(skillOf({ name: "load_skill", arguments: { skill } }, cwd));
    } else if (role === "assistant") {
      unanswered.clear();
      for (const call of recordsOf(content)) {
        const name = skillOf(call, cwd);
        if (name) unanswered.set(call.id, name);
      }
    } else if (role === "toolResult") {
      if (!isError) note(unanswered.get(toolCallId));
      unanswered.delete(toolCallId);
      for (const call of recordsOf(recordOf(nestedCalls).calls)) if (call.status === "ok") note(skillOf(call, cwd));
    }
  }
  return loads;
}

const mayLoad = (line: Buffer): boolean =>
  !PLAIN_RESULT.test(line.toString("latin1", 0, HEAD_BYTES)) && SIGNS.some((sign) => line.includes(sign));

function skillFinder(skills: Skills): SkillOf {
  const realPaths = new Map<string, string>();
  const real = (path: string) => cached(realPaths, path, () => orNothing(() => realPath(path)) ?? path);
  const byName = new Map(skills.map(({ name }) => [name.toLowerCase(), name]));
  const byPath = new Map(skills.map(({ name, filePath }) => [real(filePath), name]));
  return (call, cwd) => {
    const { skill, path } = recordOf(call.arguments);
    if (call.name === "load_skill" && typeof skill === "string") return byName.get(skill.trim().toLowerCase());
    if (call.name !== "read" || typeof path !== "string" || !path.endsWith(".md")) return undefined;
    return byPath.get(real(resolveFrom(cwd, path.replace(/^@/, ""))));
  };
}

const recordOf = (value: unknown): Data => (isRecord(value) ? value : {});
const recordsOf = (value: unknown): Data[] => (Array.isArray(value) ? value.filter(isRecord) : []);

/** A conversation may be damaged, unreadable or deleted meanwhile. It then only counts for less. */
function orNothing<T>(job: () => T): T | undefined {
  try {
    return job();
  } catch {
    return undefined;
  }
}
