// Finds a child's report among all that it said. It is not always the last thing: an extension can prompt the child
// again, and models write a report beside a last tool call and then only "Done."
import type { Message } from "../host/host.ts";

type Assistant = Extract<Message, { role: "assistant" }>;

/** A text shorter than this may be only an announcement, or only a closing word. */
const SHORT = 200;
/** "Let me look." and "Now the tests:", but not "Let me sum up: it is a.ts." */
const ANNOUNCEMENT =
  /^((ok(ay)?|good|great|now|next|first|then)\W+)*(let me|let's|i'll|i will|i'm going|i need to)\b(?!.*[:.\n]\s)|[:…]$/is;
const POINTS_BACK = /\b(above|earlier|previous(ly)?|already)\b/i;

export const textOf = ({ content }: Assistant): string =>
  content
    .map((block) => (block.type === "text" ? block.text : ""))
    .join("")
    .trim();

/** Every answer, and whatever was said on the way to one and may be the real report. */
export function reportIn(messages: readonly Message[]): string {
  const kept: string[] = [];
  let onTheWay: string[] = [];
  const answer = (text: string) => {
    const said = onTheWay.filter((each) => !ANNOUNCEMENT.test(each));
    const isClosing = text.length < SHORT || POINTS_BACK.test(text);
    const matters = (each: string) =>
      each.length >= SHORT ||
      (each.length > text.length && said.includes(each)) ||
      (isClosing && (each === onTheWay.at(-1) || each === said.at(-1)));
    kept.push(...onTheWay.filter(matters), text);
    onTheWay = [];
  };
  for (const message of messages) {
    if (message.role !== "assistant") continue;
    if (message.stopReason === "stop") answer(textOf(message));
    else if (textOf(message)) onTheWay.push(textOf(message));
  }
  // It was cut off, so this is all that there is.
  kept.push(...onTheWay);
  return [...new Set(kept)].filter(Boolean).join("\n\n");
}

export const endsWell = (message: Message | undefined): boolean =>
  message?.role === "assistant" && message.stopReason === "stop";

export function causeOf(last: Message | undefined): string {
  if (last?.role !== "assistant") return "an extension took the task, and the model was never asked";
  if (last.stopReason === "length") return "its answer hit the model's output limit";
  return last.errorMessage ?? "it ended without an answer";
}

/** Whether another model might succeed where this one failed. */
export const isUnavailable = (last: Message | undefined): boolean =>
  last?.role === "assistant" &&
  last.stopReason === "error" &&
  /\b(402|404|408|429|5\d\d)\b|quota|rate.?limit|usage limit|overloaded|unavailable|capacity|billing|credit|connection|network|fetch failed|timed? ?out/i.test(
    last.errorMessage ?? "",
  );
