// All that differs between the versions of Pi that we run on. current.ts and legacy.ts each give one of these.
import type {
  AgentSession,
  CreateAgentSessionOptions,
  ExtensionAPI,
  ExtensionContext,
  PromptOptions,
  parseArgs,
} from "@mariozechner/pi-coding-agent";
import type { Surroundings } from "../policy/surroundings.ts";
import type { PromptSource, RolePrompt } from "./prompt.ts";

export type Flags = Partial<ReturnType<typeof parseArgs>>;
export type Model = NonNullable<ExtensionContext["model"]>;
export type Image = NonNullable<PromptOptions["images"]>[number];
export type Message = AgentSession["messages"][number];

export const modelName = (model: Model): string => `${model.provider}/${model.id}`;

export interface Host {
  /** Whether a switch changes the tools and the model of a run that is under way. */
  switchesMidRun: boolean;
  /** Whether a conversation can be woken, and kept from ending, for a subagent's result. */
  runsInBackground: boolean;
  parseFlags(argv: string[]): Flags;
  /** Flags that we add because this Pi lacks them, and what each is for. */
  missingFlags: Record<string, string>;
  /** How Pi talks to whoever started it. */
  modeOf(ctx: ExtensionContext, flags: Flags): ExtensionContext["mode"];

  /** Whether Pi asks before it trusts `folder`, and its answer for the working folder. */
  asksAbout(folder: string): boolean;
  trusts(ctx: ExtensionContext): boolean;

  /** Resolves when MCP servers that are still connecting have done so. */
  pendingTools(pi: ExtensionAPI): Promise<unknown>[];
  pathsFor: Surroundings["pathsFor"];
  createPrompt(source: PromptSource, pi: ExtensionAPI): RolePrompt;
  /** Runs `change`, which sets the model or the thinking level, for this conversation only. */
  withoutSaving<T>(change: () => T): T;
  /** A tool's failure, with its details and usage if this Pi can take them. */
  failure<T extends { content: { text: string }[] }>(result: T): T & { isError: true };

  /** What lets a child use its parent's models and credentials. */
  sharedModels(ctx: ExtensionContext): Partial<CreateAgentSessionOptions>;
  /** Runs `text` as it stands, through every retry, compaction and follow-up. */
  runToEnd(session: AgentSession, text: string, images?: Image[]): Promise<void>;
}
