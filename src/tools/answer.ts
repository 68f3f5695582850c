// What our tools answer. Their declarations are in every request, so each word in those is paid for again and again.
import type { Summarised } from "../ui/renderers.ts";
import { explain } from "../util/errors.ts";

export interface Answer<Details = object> {
  content: { type: "text"; text: string }[];
  details: Summarised & Details;
}

export const answer = (text: string, summary = text): Answer => ({
  content: [{ type: "text", text }],
  details: { summary },
});

/** Pi shows the model an error's message only, so the code goes into it. */
export async function withCode<T>(job: () => T | Promise<T>): Promise<T> {
  try {
    return await job();
  } catch (cause) {
    throw new Error(explain(cause), { cause });
  }
}
