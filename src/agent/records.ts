// What we keep in the conversation, so that the role follows its branch. These entries are a stored format.
import type { ExtensionAPI, ExtensionContext } from "@mariozechner/pi-coding-agent";
import type { PreparedAgent } from "../prepare/prepare.ts";
import { RoleError } from "../util/errors.ts";
import { isRecord } from "../util/text.ts";
import type { Standing } from "./conversation.ts";
import type { SavedSteering } from "./steering.ts";
import type { SavedTools } from "./toolbox.ts";

const VERSION = 1;
const ROLE_ENTRY = "pi-roles:role";
const BASELINE_ENTRY = "pi-roles:baseline";

interface RoleRecord {
  chosen?: PreparedAgent;
  /** Present once the model has switched; `null` if it switched to no role. */
  switched?: PreparedAgent | null;
  consented?: boolean;
  /** A role that was asked for and could not be prepared yet. */
  wanted?: string;
}

/** What the user has without a role. */
export interface Baseline {
  tools: SavedTools;
  steering?: SavedSteering;
}

function last(ctx: ExtensionContext, type: string): unknown {
  const entry = ctx.sessionManager
    .getBranch()
    .findLast((entry) => entry.type === "custom" && entry.customType === type);
  return entry?.type === "custom" ? (entry.data ?? null) : undefined;
}

function write(pi: ExtensionAPI, ctx: ExtensionContext, type: string, data: RoleRecord | Baseline): void {
  const record = JSON.stringify({ version: VERSION, ...data });
  if (record !== JSON.stringify(last(ctx, type))) pi.appendEntry(type, JSON.parse(record));
}

export const unreadableRecord = () =>
  new RoleError("RESUME_INCOMPATIBLE", "this conversation's role record is damaged, or from a newer pi-roles.");

export function readStanding(ctx: ExtensionContext): (Standing & Pick<RoleRecord, "wanted">) | undefined {
  const record = last(ctx, ROLE_ENTRY);
  if (record === undefined) return undefined;
  if (!isRecord(record) || record.version !== VERSION) throw unreadableRecord();
  const { chosen, switched, consented, wanted } = record as RoleRecord;
  return { chosen, active: switched === undefined ? chosen : (switched ?? undefined), consented, wanted };
}

export function writeStanding(pi: ExtensionAPI, ctx: ExtensionContext, { chosen, active, consented }: Standing): void {
  write(pi, ctx, ROLE_ENTRY, { chosen, switched: active === chosen ? undefined : (active ?? null), consented });
}

export const writeWanted = (pi: ExtensionAPI, ctx: ExtensionContext, wanted: string): void =>
  write(pi, ctx, ROLE_ENTRY, { wanted });

export function readBaseline(ctx: ExtensionContext): Baseline | undefined {
  const record = last(ctx, BASELINE_ENTRY);
  return isRecord(record) && record.version === VERSION ? (record as unknown as Baseline) : undefined;
}

export const writeBaseline = (pi: ExtensionAPI, ctx: ExtensionContext, baseline: Baseline): void =>
  write(pi, ctx, BASELINE_ENTRY, baseline);
