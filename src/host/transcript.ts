// A switch in the middle of a run, on current Pi. Pi keeps sending the run's first role, so we add a system message
// with the new sections, and put it in the same place in every later request: the cached prefix stays whole.
import type { SessionEntry } from "@mariozechner/pi-coding-agent";
import type { Message } from "./host.ts";
import type { Sections } from "./prompt.ts";

type SystemMessage = Extract<Message, { role: "system" }>;

const NAMES = ["roles", "skills"] as const;
const ENTRY = "pi-roles:patch";

interface Patch {
  version: 1;
  /** The message that it follows, or amends if that is a system message. */
  anchor: string;
  sections: Sections;
}

const anchorOf = (message: Message): string =>
  `${message.role}:${message.timestamp}:${message.role === "toolResult" ? message.toolCallId : ""}`;

function applied(sections: Sections, patch: SystemMessage["sections"]): Sections {
  const { roles = sections.roles, skills = sections.skills } = patch ?? {};
  return { roles, skills };
}

export class TranscriptPatches {
  readonly #patches = new Map<string, Sections>();
  readonly #record: (type: string, patch: Patch) => void;

  constructor(record: (type: string, patch: Patch) => void) {
    this.#record = record;
  }

  load(branch: readonly SessionEntry[]): void {
    this.#patches.clear();
    for (const entry of branch) {
      const patch = entry.type === "custom" && entry.customType === ENTRY ? (entry.data as Patch) : undefined;
      if (patch?.version === 1) this.#patches.set(patch.anchor, patch.sections);
    }
  }

  /** `wanted` are the sections while they differ from those that the run began with. */
  apply(messages: Message[], wanted: Sections | undefined): Message[] | undefined {
    const patches = this.#patches;
    if (!wanted && !patches.size) return undefined;

    let pisOwn: Sections = { roles: null, skills: null };
    let shown = pisOwn;
    return messages.flatMap((message): Message[] => {
      const own = message.role === "system" ? message : undefined;
      const anchor = anchorOf(message);
      pisOwn = applied(pisOwn, own?.sections);
      if (message === messages.at(-1)) {
        // Without a switch, Pi's own sections are right, and may have to undo an earlier patch of ours.
        const sections = wanted ?? pisOwn;
        const reached = patches.get(anchor) ?? applied(shown, own?.sections);
        if (NAMES.some((name) => reached[name] !== sections[name])) {
          patches.set(anchor, sections);
          this.#record(ENTRY, { version: 1, anchor, sections });
        }
      }
      if (!own && !patches.has(anchor)) return [message];

      // At the next run Pi sends what our patch has said already.
      const sections = { ...own?.sections, ...patches.get(anchor) };
      for (const name of NAMES) if (sections[name] === shown[name]) delete sections[name];
      shown = applied(shown, sections);
      const system: SystemMessage = { role: "system", content: "", timestamp: message.timestamp, ...own, sections };
      const says = Object.keys(sections).length || system.content.length || system.toolsAdded || system.toolsRemoved;
      return [...(own ? [] : [message]), ...(says ? [system] : [])];
    });
  }
}

/** A tool that is registered just before a request is declared in it, whatever `setActiveTools` was told. */
export function undeclare(messages: Message[], allowsTool: (name: string) => boolean): void {
  const settled = new Set<string>();
  for (const message of messages.toReversed()) {
    if (message.role !== "system") continue;
    const { toolsAdded = [], toolsRemoved = [] } = message;
    const kept = toolsAdded.filter(({ name }) => settled.has(name) || allowsTool(name));
    if (kept.length < toolsAdded.length) message.toolsAdded = kept;
    for (const { name } of [...toolsAdded, ...toolsRemoved]) settled.add(name);
  }
}
