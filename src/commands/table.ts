// Every management command. `/roles` and the `pi-roles` bin, their help and their completion all read this table.

import { add } from "./add.ts";
import { create, edit, note, reset } from "./author.ts";
import { check } from "./check.ts";
import type { Call, Report } from "./command.ts";
import { evaluate } from "./eval.ts";
import { list, show } from "./inspect.ts";
import { explainRoute } from "./routing.ts";
import { handles, run } from "./run.ts";
import { stats } from "./stats.ts";

export interface Command {
  /** `NAME` is required, `[NAME]` optional, and `…` takes any number of words. */
  takes: string;
  does: string;
  /** For each option: the name of its value, or "" for a switch, and its help. */
  options?: Partial<Record<keyof Call["options"], [value: string, help: string]>>;
  run(call: Call): Report | Promise<Report>;
}

const project: Command["options"] = { project: ["", "In this project's .pi folder rather than your own"] };
const set: Command["options"] = { set: ["KEY=VALUE", "A parameter; may be repeated"] };

export const COMMANDS = new Map<string, Command>(
  Object.entries({
    list: { takes: "", does: "List every role, its source and what it replaces", run: list },
    show: {
      takes: "ROLE",
      does: "Show what a role sends, who gave what, and its cost",
      options: set,
      run: show,
    },
    check: {
      takes: "[PATH…]",
      does: "Validate every role, or these files",
      run: check,
    },
    new: {
      takes: "NAME",
      does: "Start a role file",
      options: {
        description: ["TEXT", "When to choose it"],
        roles: ["A,B", "Its parts"],
        skills: ["A,B", "The skills that it lists"],
        tools: ["A,B", "The tools that it allows"],
        ...project,
      },
      run: create,
    },
    edit: {
      takes: "ROLE",
      does: "Edit a role, or your own copy of one",
      options: project,
      run: edit,
    },
    reset: {
      takes: "ROLE",
      does: "Move your file to the history, so that the role below it is back",
      options: { ...project, remove: ["", "Take the file away even if it replaces nothing"] },
      run: reset,
    },
    add: {
      takes: "PATH",
      does: "Validate and install a role file or folder",
      options: project,
      run: add,
    },
    note: {
      takes: "[ROLE]",
      does: "Edit the note for a role, or for all roles",
      options: { add: ["TEXT", "Append a line without opening an editor"], ...project },
      run: note,
    },
    run: {
      takes: "ROLE TASK…",
      does: "Run a role as a subagent and print its answer",
      options: {
        handle: ["NAME", "Continue, or start, this named agent"],
        "request-id": ["ID", "With a handle: do this task only once"],
        ...set,
        model: ["MODEL", "In place of the role's model"],
        "dry-run": ["", "Prepare only: call no model, save nothing"],
      },
      run: run,
    },
    handles: {
      takes: "",
      does: "List this project's named agents",
      options: { forget: ["NAME", "Delete one, with its conversation"] },
      run: handles,
    },
    route: {
      takes: "PROMPT…",
      does: "Show what routing would add to a prompt",
      options: { role: ["ROLE", "As if this role were active"] },
      run: explainRoute,
    },
    eval: {
      takes: "[ROLE]",
      does: "Score lenses against their .eval.yaml files",
      run: evaluate,
    },
    stats: {
      takes: "",
      does: "Show how lenses and hints have fared here",
      run: stats,
    },
  } satisfies Record<string, Command>),
);
