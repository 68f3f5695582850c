// Pi drops Gemini's thought signatures when the model changes, and Gemini 3 refuses an unsigned call in the current
// turn. A role can change the model in the middle of one. Google documents this value for calls from another model.
import { isRecord } from "../util/text.ts";

const FROM_ANOTHER_MODEL = "skip_thought_signature_validator";

interface Content {
  role?: string;
  parts?: { text?: string; functionCall?: unknown; thoughtSignature?: string }[];
}

export function signForeignCalls(payload: unknown): void {
  if (!isRecord(payload) || !Array.isArray(payload.contents) || !/gemini-(?![12]\b)/.test(String(payload.model)))
    return;
  // Earlier turns too, so that the cached prefix stays the same once this turn is one of them.
  for (const { parts } of payload.contents as Content[]) {
    const first = parts?.find((part) => part.functionCall);
    if (first) first.thoughtSignature ??= FROM_ANOTHER_MODEL;
  }
}
