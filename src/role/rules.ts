// A tool rule: an entry of `tools` that allows, asks or denies. Rules are kept in conversations and handles, so this
// is a stored format. Every rule that holds something back has `allow: false`, whatever else it says.
import type { Origin, Selector } from "./selectors.ts";

export const SANDBOX = "@sandbox";

export interface ToolRule extends Selector {
  /** The user is asked, where the call would otherwise be denied. */
  ask?: true;
  /** The scope is another tool's wildcard text, matched against a whole command or path. */
  wildcard?: true;
  /** The scope is one command or path, in which no character is special. */
  literal?: true;
  /** A cap: what the rules before this one give is held to these. It can give nothing. */
  within?: ToolRule[];
  /** On a cap: tools that Pi has off and the file asks for. They are switched on if the rules permit them anyway. */
  switchesOn?: string[];
  /** The same for the search tools of a key that restricts. They come only to a role that could `read` already. */
  searchesWith?: string[];
  /** The extension that must have registered the tool, as `ext:` names it. */
  source?: string;
  /** It is no mistake if this rule matches no tool. */
  silent?: true;
  /** The user's answer to a question: it allows only what would be asked about. */
  answers?: true;
}

export const cap = (within: ToolRule[], origin: Origin): ToolRule => ({
  ...origin,
  text: "*",
  allow: false,
  patterns: ["*"],
  within,
});

/** The rule as a user would write it. */
export const writeRule = ({ allow, ask, text, scope }: Pick<ToolRule, "allow" | "ask" | "text" | "scope">): string =>
  `${allow ? "" : ask ? "?" : "!"}${text}${scope === undefined ? "" : `(${scope})`}`;
