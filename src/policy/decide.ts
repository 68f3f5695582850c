// The verdict on one tool call. The guard enforces it, and `can` prints it.
import { statSync } from "node:fs";
import { basename, relative, sep } from "node:path";
import type { ToolRule } from "../role/rules.ts";
import { GROUPS } from "../role/tools.ts";
import { isBelow, realPath } from "../util/paths.ts";
import { oneLine } from "../util/text.ts";
import { decideLine } from "./decide-line.ts";
import { type Decision, exactRule } from "./decision.ts";
import { fitsPath, type Target } from "./paths.ts";
import {
  concerns,
  isScoped,
  type Policy,
  permits,
  type Ruling,
  readExceptions,
  ruleOn,
  strictest,
  withCaps,
  withCompanion,
} from "./policy.ts";
import { isProtected, mayWriteProtected, NOTHING_NAMED, protects } from "./protected.ts";

export interface Call {
  tool: string;
  input: Record<string, unknown>;
}

const SEARCHES = ["grep", "find", "ls"];

export function decide(policy: Policy, { tool, input }: Call): Decision {
  const lists = policy.lists.length ? policy.lists : [[]];
  const name = tool.toLowerCase();
  const rulings = lists.map((list) => ruleOn(withCompanion(list, tool, policy.tools), name, (rule) => !isScoped(rule)));
  const whole = strictest(rulings);
  if (whole.verdict === "deny" && !permits(lists, tool, policy.tools))
    return { ...whole, reason: `${tool} is outside your role`, lifts: [exactRule(tool)] };

  if (name === "bash") return decideLine({ ...policy, lists }, String(input.command));
  if ([...GROUPS.read, ...GROUPS.write].includes(name)) {
    const path = String(input.path || ".");
    try {
      return decidePath({ ...policy, lists }, name, path, whole);
    } catch {
      return { verdict: "deny", reason: `cannot tell where ${oneLine(path)} leads` };
    }
  }
  return { ...whole, reason: `${tool} is outside your role`, lifts: [exactRule(tool)] };
}

function decidePath(policy: Policy, tool: string, path: string, whole: Ruling): Decision {
  const { lists, surroundings } = policy;
  const scoped = (name: string) => lists.flatMap(withCaps).filter((rule) => isScoped(rule) && concerns(rule, name));
  const holdsBack = (name: string) => scoped(name).some((rule) => !rule.allow);
  const followsRead = tool === "grep" && holdsBack("read");
  const guarded = GROUPS.write.includes(tool) ? lists.filter((list) => protects(list, policy.tools)) : [];
  if (whole.verdict === "allow" && !scoped(tool).length && !followsRead && !guarded.length) return whole;

  const decisions = surroundings.pathsFor(tool, path, surroundings.cwd).map((written): Decision => {
    const real = realPath(written);
    const isWholeFolder = SEARCHES.includes(tool) && statSync(real, { throwIfNoEntry: false })?.isDirectory();
    const target = { written, real, isWholeFolder };
    const fits = (rule: ToolRule) => !isScoped(rule) || fitsPath(target, rule, surroundings);
    const rulings = lists.map((list) => ruleOn(list, tool, fits));
    if (followsRead) rulings.push(...lists.map((list) => ruleOn(readExceptions(list), "read", fits)));
    const ruling = strictest(rulings);
    const lifts = [exactRule(tool, scopeFor(target, surroundings.root))];

    if (
      ruling.verdict !== "deny" &&
      guarded.length &&
      [written, real].some((each) => isProtected(each, surroundings))
    ) {
      const opens = (rule: ToolRule) => mayWriteProtected(rule, surroundings) && fits(rule);
      const named = strictest(guarded.map((list) => ruleOn([NOTHING_NAMED, ...list], tool, opens)));
      const reason = `${oneLine(path)} is protected, because it decides what roles may do`;
      return { ...strictest([ruling, named]), reason, lifts };
    }
    if (tool === "read" && !isByScope(ruling) && surroundings.skills().some((skill) => inSkill(target, skill)))
      return { verdict: "allow", rule: ruling.rule };
    const filters = isWholeFolder && (followsRead || holdsBack(tool));
    return { ...ruling, reason: `${oneLine(path)} is outside the paths that you may ${tool}`, lifts, filters };
  });
  return { ...strictest(decisions), filters: decisions.some(({ filters }) => filters) };
}

/** Whether a scope that asks or denies gave the ruling. */
const isByScope = ({ rule, verdict }: Ruling): boolean => verdict !== "allow" && rule !== undefined && isScoped(rule);

/** The scope that fits this path and no other. */
function scopeFor({ real, isWholeFolder }: Target, root: string): string {
  const realRoot = realPath(root);
  const path = (isBelow(realRoot, real) ? relative(realRoot, real) : real).split(sep).join("/");
  return isWholeFolder ? `${path}${path && "/"}**` : path;
}

function inSkill({ written, real }: Target, { filePath, baseDir }: { filePath: string; baseDir: string }): boolean {
  // A skill that is a single file shares its folder with the skills that the role hides.
  if (basename(filePath) !== "SKILL.md") return written === filePath;
  return isBelow(baseDir, written) && isBelow(realPath(baseDir), real);
}
