// What our tools answer. Their declarations are in every request, so each word in those is paid for again and again.
import { WHERE_ROLES_ARE } from "../catalog/lookup.ts";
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

/** A model has our tools, not our commands. */
export const explainToModel = (error: unknown): string =>
  explain(error).replace(WHERE_ROLES_ARE, "list_roles shows the roles.");

/** Pi shows the model an error's message only, so the code goes into it. */
export async function withCode<T>(job: () => T | Promise<T>): Promise<T> {
  try {
    return await job();
  } catch (cause) {
    throw new Error(explainToModel(cause), { cause });
  }
}
