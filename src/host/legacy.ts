// @mariozechner/pi-coding-agent 0.73.1. To drop it, delete this file and its line in version.ts.
import { homedir } from "node:os";
import { isAbsolute, resolve } from "node:path";
import { setImmediate } from "node:timers/promises";
import { type AgentSession, SettingsManager } from "@mariozechner/pi-coding-agent";
import { withLookalikes, withPlainSpaces } from "../policy/paths.ts";
import { once } from "../util/memo.ts";
import { isRecord } from "../util/text.ts";
import type { Flags, Host, Image } from "./host.ts";
import {
  type PromptSource,
  type RolePrompt,
  type RoleView,
  replaceSystemText,
  rewrite,
  roleBlock,
  type Sections,
  skillsFor,
} from "./prompt.ts";
import { skillsInPrompt } from "./skill-section.ts";

export const legacy: Host = {
  switchesMidRun: false,
  runsInBackground: false,
  parseFlags,
  missingFlags: { approve: "Trust this project's roles", "no-approve": "Ignore this project's roles" },
  modeOf: ({ hasUI }, { mode }) => (mode === "rpc" || mode === "json" ? mode : hasUI ? "tui" : "print"),
  // It has no notion of trust.
  asksAbout: () => false,
  trusts: () => true,
  pendingTools: () => [],
  pathsFor,
  createPrompt,
  withoutSaving,
  failure(result) {
    throw new Error(result.content[0]?.text);
  },
  sharedModels: ({ modelRegistry }) =>
    ({ modelRegistry, authStorage: Reflect.get(modelRegistry, "authStorage") }) as object,
  runToEnd,
};

/** It does not export its parser. */
function parseFlags(argv: string[]): Flags {
  const has = (...names: string[]) => argv.some((word) => names.includes(word));
  const last = (...names: string[]) => argv.findLast((_, index) => names.includes(argv[index - 1] ?? ""));
  return {
    model: last("--model"),
    thinking: last("--thinking") as Flags["thinking"],
    mode: last("--mode") as Flags["mode"],
    tools: last("--tools", "-t")?.split(/\s*,\s*/),
    noTools: has("--no-tools", "-nt"),
    noBuiltinTools: has("--no-builtin-tools", "-nbt"),
    projectTrustOverride: has("--no-approve") ? false : has("--approve") || undefined,
  };
}

/** Its tools know no `file://`, and hand an absolute path to the system as it is: `link/..` follows the link. */
function pathsFor(tool: string, written: string, cwd: string): string[] {
  const path = withPlainSpaces(written.replace(/^@/, "")).replace(/^~(?=$|\/)/, () => homedir());
  const absolute = isAbsolute(path) ? path : resolve(cwd, path);
  return tool === "read" ? withLookalikes(absolute) : [absolute];
}

/** It makes each choice the user's default too, before its first `await`. */
function withoutSaving<T>(change: () => T): T {
  const settings = SettingsManager.prototype;
  const { setDefaultModelAndProvider, setDefaultThinkingLevel } = settings;
  Object.assign(settings, { setDefaultModelAndProvider() {}, setDefaultThinkingLevel() {} });
  try {
    return change();
  } finally {
    Object.assign(settings, { setDefaultModelAndProvider, setDefaultThinkingLevel });
  }
}

/** Its prompt is one string, and a run keeps the string and the tools that it began with. */
function createPrompt(source: PromptSource): RolePrompt {
  let viewAtStart: RoleView | undefined;
  let lastSent: string | undefined;
  const sections = (): Sections => ({
    roles: roleBlock(source.view()),
    skills: skillsFor(source.view(), source.allSkills()) || null,
  });
  return {
    openBranch() {},
    beforeRun({ systemPrompt }) {
      viewAtStart = source.view();
      source.offerSkills(once(() => skillsInPrompt(systemPrompt, source.installedSkills())));
      return viewAtStart && { systemPrompt: rewrite(systemPrompt, null, sections()) };
    },
    beforeRequest(payload, ctx) {
      const edit = (text: string) =>
        source.view() || viewAtStart ? rewrite(text, roleBlock(viewAtStart), sections()) : text;
      // After a change of tools it reports a new prompt, and goes on sending the old one.
      lastSent = [lastSent, ctx.getSystemPrompt()].find((sent) => sent && replaceSystemText(payload, sent, edit));
      dropDeclarations(payload, source.allowsTool);
    },
    withSystemMessages: () => undefined,
  };
}

/** The guard refuses these tools anyway; this spares the model from trying. */
function dropDeclarations(payload: unknown, allowsTool: (name: string) => boolean): void {
  if (!isRecord(payload) || !Array.isArray(payload.tools)) return;
  const kept = payload.tools.filter((tool: { name?: string; function?: { name: string } }) => {
    const name = tool.function?.name ?? tool.name;
    return !name || allowsTool(name);
  });
  if (kept.length) payload.tools = kept;
}

/** Its `prompt` returns before the events are dealt with, and after a compaction it goes on by a timer. */
async function runToEnd(session: AgentSession, text: string, images?: Image[]): Promise<void> {
  const { agent } = session;
  const resume = agent.continue;
  let resumed: Promise<void> | undefined;
  const unsubscribe = session.subscribe((event) => {
    if (event.type !== "compaction_end" || !event.result || !(event.willRetry || agent.hasQueuedMessages())) return;
    resumed = new Promise((done) => {
      agent.continue = () => {
        agent.continue = resume;
        return agent.continue().finally(done);
      };
    });
  });
  try {
    await session.prompt(text, { expandPromptTemplates: false, images });
    for (let isBusy = true; isBusy; ) {
      await resumed;
      resumed = undefined;
      await agent.waitForIdle();
      await Reflect.get(session, "_agentEventQueue");
      await Reflect.get(session, "_retryPromise");
      // An extension's follow-up at `agent_end` is a new prompt, which takes a moment to start.
      await setImmediate();
      isBusy = Boolean(resumed) || session.isStreaming;
    }
  } finally {
    unsubscribe();
  }
}
