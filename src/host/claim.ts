// A second copy of this package in one conversation would clash over tool names, so it stands down.
import type { EventBus } from "@mariozechner/pi-coding-agent";

export const CLAIM_EVENT = "pi-roles:claim:v1";

export const answerClaim = (request: unknown): void => void Object.assign(request as object, { taken: true });

export function isClaimed(events: EventBus): boolean {
  const request = { taken: false };
  events.emit(CLAIM_EVENT, request);
  return request.taken;
}
