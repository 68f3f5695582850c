// Every management command. `/roles` and the `pi-roles` bin, their help and their completion all read this table.
import { add } from "./add.ts";
import { allow } from "./allow.ts";
import { can } from "./can.ts";
import { check } from "./check.ts";
import type { Command } from "./command.ts";
import { edit } from "./edit.ts";
import { evaluate } from "./eval.ts";
import { handles } from "./handles.ts";
import { init } from "./init.ts";
import { list, show } from "./inspect.ts";
import { create } from "./new.ts";
import { next } from "./next.ts";
import { note } from "./note.ts";
import { reset } from "./reset.ts";
import { explainRoute } from "./routing.ts";
import { run } from "./run.ts";
import { listRuns } from "./runs.ts";
import { skills } from "./skills.ts";
import { stats } from "./stats.ts";

const IN_HELP_ORDER = [
  init,
  list,
  show,
  skills,
  can,
  check,
  allow,
  next,
  create,
  edit,
  reset,
  add,
  note,
  run,
  listRuns,
  handles,
  explainRoute,
  evaluate,
  stats,
];

export const COMMANDS = new Map<string, Command>(IN_HELP_ORDER.map((command) => [command.name, command]));
