// What the user has allowed beyond the roles' files, and the refused calls that `/roles allow` can offer them.
import type { ToolRule } from "../role/rules.ts";
import { writeRule } from "../role/rules.ts";
import type { MainRole } from "./main-role.ts";
import type { AllowedRule } from "./state.ts";

const MOST_KEPT = 10;

export interface Refusal {
  role: string;
  /** The narrowest rules that would have let the call run. */
  rules: ToolRule[];
  /** Whether it ran in the sandbox and failed there. */
  inSandbox?: boolean;
}

export class Permissions {
  readonly #main: MainRole;
  readonly #refusals = new Map<string, Refusal>();

  constructor(main: MainRole) {
    this.#main = main;
  }

  allowed(): AllowedRule[] | undefined {
    return this.#main.role.state.allowed;
  }

  allow(role: string, rules: readonly ToolRule[]): void {
    this.#refusals.delete(keyOf({ role, rules: [...rules] }));
    this.#main.allow(role, rules);
  }

  noteRefusal(refusal: Refusal): void {
    this.#refusals.delete(keyOf(refusal));
    this.#refusals.set(keyOf(refusal), refusal);
    for (const key of [...this.#refusals.keys()].slice(0, -MOST_KEPT)) this.#refusals.delete(key);
  }

  /** The latest first. */
  refusals(): Refusal[] {
    return [...this.#refusals.values()].reverse();
  }
}

const keyOf = ({ role, rules }: Refusal): string => [role, ...rules.map(writeRule)].join("\n");
