// What a model's arguments go through before Pi checks them.
import { isRecord } from "../util/text.ts";

/** Many models send `null` for an argument that they leave out, and 0.73.1 would make the text "null" of it. */
export const withoutNulls = <Input>(given: unknown): Input =>
  (isRecord(given) ? Object.fromEntries(Object.entries(given).filter(([, value]) => value !== null)) : given) as Input;
