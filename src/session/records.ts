// What we keep in the conversation, so that the role follows its branch. These entries are a stored format.
import type { ExtensionAPI, ExtensionContext, SessionEntry } from "@mariozechner/pi-coding-agent";
import { isPreparedAgent, type PreparedAgent } from "../prepare/agent.ts";
import { RoleError } from "../util/errors.ts";
import { isRecord } from "../util/text.ts";
import type { ToolsWithoutRole } from "./active-tools.ts";
import type { ModelWithoutRole } from "./model-selection.ts";
import type { AllowedRule, RoleState } from "./state.ts";

const VERSION = 1;
const ROLE_ENTRY = "pi-roles:role";
const WITHOUT_ROLE_ENTRY = "pi-roles:baseline";

interface RoleRecord {
  chosen?: PreparedAgent;
  /** Present once the model has switched; `null` if it switched to no role. */
  switched?: PreparedAgent | null;
  consented?: boolean;
  allowed?: AllowedRule[];
  previous?: string;
  /** A role that was asked for and could not be prepared yet. */
  wanted?: string;
}

interface WithoutRoleRecord {
  tools: Record<"stock" | "lent" | "hidden" | "withdrawn", string[]>;
  steering?: ModelWithoutRole;
}

/** What the user has without a role. */
export interface StateWithoutRole {
  tools: ToolsWithoutRole;
  model?: ModelWithoutRole;
}

export class Records {
  readonly #append: ExtensionAPI["appendEntry"];
  readonly #transcript: () => ExtensionContext["sessionManager"];

  constructor(append: ExtensionAPI["appendEntry"], transcript: () => ExtensionContext["sessionManager"]) {
    this.#append = append;
    this.#transcript = transcript;
  }

  readState(): { state: RoleState; wanted?: string } | undefined {
    const record = this.#last(ROLE_ENTRY);
    if (record === undefined && !this.#isCutOff()) return undefined;
    const { chosen, switched, consented, allowed, previous, wanted } = (isRecord(record) ? record : {}) as RoleRecord;
    const isWhole = [chosen, switched].every((agent) => !agent || isPreparedAgent(agent));
    if (!isRecord(record) || record.version !== VERSION || !isWhole) {
      throw new RoleError(
        "RESUME_INCOMPATIBLE",
        "this conversation's role record is damaged, or from a newer pi-roles.",
      );
    }
    const move = switched === undefined ? undefined : { to: switched ?? undefined, consented };
    return { state: { chosen, switched: move, allowed, previous }, wanted };
  }

  writeState({ chosen, switched, allowed, previous }: RoleState): void {
    this.#write(ROLE_ENTRY, {
      chosen,
      switched: switched && (switched.to ?? null),
      consented: switched?.consented,
      allowed,
      previous,
    });
  }

  writeWanted(wanted: string): void {
    this.#write(ROLE_ENTRY, { wanted });
  }

  readWithoutRole(): StateWithoutRole | undefined {
    const record = this.#last(WITHOUT_ROLE_ENTRY);
    if (!isRecord(record) || record.version !== VERSION) return undefined;
    const { tools, steering } = record as unknown as WithoutRoleRecord;
    const { stock, lent, hidden, withdrawn } = tools;
    return {
      tools: { defaults: stock, enabledByRole: lent, disabledByRole: hidden, disabledElsewhere: withdrawn },
      model: steering,
    };
  }

  writeWithoutRole({ tools, model }: StateWithoutRole): void {
    const { defaults, enabledByRole, disabledByRole, disabledElsewhere } = tools;
    this.#write(WITHOUT_ROLE_ENTRY, {
      tools: { stock: defaults, lent: enabledByRole, hidden: disabledByRole, withdrawn: disabledElsewhere },
      steering: model,
    });
  }

  #last(type: string): unknown {
    const entry = this.#transcript().getBranch().findLast(isOfType(type));
    return entry?.type === "custom" ? (entry.data ?? null) : undefined;
  }

  /** Pi skips a damaged line, and with it all that came before. A role may have been among that. */
  #isCutOff(): boolean {
    const transcript = this.#transcript();
    const isOurs = (entry: SessionEntry) => isOfType(ROLE_ENTRY)(entry) || isOfType(WITHOUT_ROLE_ENTRY)(entry);
    return Boolean(transcript.getBranch()[0]?.parentId) && transcript.getEntries().some(isOurs);
  }

  #write(type: string, data: RoleRecord | WithoutRoleRecord): void {
    const record = JSON.stringify({ version: VERSION, ...data });
    if (record !== JSON.stringify(this.#last(type))) this.#append(type, JSON.parse(record));
  }
}

const isOfType = (type: string) => (entry: SessionEntry) => entry.type === "custom" && entry.customType === type;
