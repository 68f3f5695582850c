// One conversation's sandbox: it turns a shell line into one that the operating system confines.
import { spawnSync } from "node:child_process";
import { existsSync, mkdirSync, mkdtempSync, readFileSync, realpathSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { dirname, join } from "node:path";
import { RoleError } from "../../util/errors.ts";
import { quote } from "../shell-words.ts";
import { Bubblewrap } from "./bubblewrap.ts";
import type { Backend, ConfinedLine, Confinement, Setup } from "./confinement.ts";
import { findProgram, isControlled } from "./program.ts";
import { seatbelt } from "./seatbelt.ts";

export type { ConfinedLine, Confinement };

const PROBE_TIMEOUT_MS = 5000;

const NO_WRITING = "The sandbox lets this line write only to $TMPDIR and to the folders that your role may write.";
const NO_NETWORK = "The sandbox gives this line no network, and no way to a server that was started outside it.";
const SIGNS: [RegExp, string][] = [
  [/^(bwrap|sandbox-exec): /m, "The sandbox could not be set up, so this line did not run."],
  [/read-only file ?system|\bEROFS\b|device or resource busy/i, NO_WRITING],
  [
    /network is unreachable|(could not|couldn't|unable to) (resolve|connect)|failure in name resolution|connection refused|\b(ENETUNREACH|EAI_AGAIN|ENOTFOUND|ECONNREFUSED)\b/i,
    NO_NETWORK,
  ],
  [
    /operation not permitted|\bEPERM\b/i,
    "The sandbox refuses sockets that lead outside it, privileged calls, and writes beyond $TMPDIR and your role's folders.",
  ],
];

export class Sandbox {
  readonly #shellPath: () => string | undefined;
  readonly #running = new Set<() => void>();
  /** Undefined until the probe has run. */
  #program: string | false | undefined;
  #open: { setup: Setup; backend: Backend } | undefined;

  /** `shellPath` gives Pi's setting of that name. */
  constructor(shellPath: () => string | undefined = () => undefined) {
    this.#shellPath = shellPath;
  }

  get #shell(): string {
    return this.#shellPath() ?? (existsSync("/bin/bash") ? "/bin/bash" : "bash");
  }

  /** Whether lines can be confined. The first call runs the probe, with a program from outside `confinement`. */
  works(confinement: Confinement = { cwd: process.cwd(), root: process.cwd(), writable: [], readOnly: [] }): boolean {
    if (this.#program === undefined) {
      const program = findProgram(confinement);
      this.#program = program !== undefined && this.#probe(program) && program;
    }
    return this.#program !== false && !isControlled(dirname(this.#program), confinement);
  }

  /** Throws if the line cannot be confined, and then it must not run. */
  confine(line: string, confinement: Confinement): ConfinedLine {
    if (!this.works(confinement) || !this.#program) throw new RoleError("NOT_ALLOWED", "there is no working sandbox.");
    const confined = this.#start(this.#program).backend.confine(line, confinement);
    const done = () => {
      if (this.#running.delete(done)) confined.done();
    };
    this.#running.add(done);
    return { command: confined.command, done };
  }

  /** One sentence for the model, if the `output` of a line that failed looks like the sandbox's doing. */
  explain(output: string): string | undefined {
    return SIGNS.find(([sign]) => sign.test(output))?.[1];
  }

  /** Where the private temporary folder really is, once a line has been confined. */
  get temporaryFolder(): string | undefined {
    return this.#open?.setup.temporary;
  }

  /** Call it once no line is running. A later line starts with a new temporary folder. */
  dispose(): void {
    for (const done of this.#running) done();
    if (this.#open) removeFolder(this.#open.setup.folder);
    this.#open = undefined;
  }

  #start(program: string): { setup: Setup; backend: Backend } {
    // The system may clear its temporary folder during a long conversation.
    if (this.#open && existsSync(this.#open.setup.temporary)) return this.#open;
    const folder = realpathSync(mkdtempSync(join(tmpdir(), "pi-roles-")));
    const setup = { program, shell: this.#shell, folder, temporary: join(folder, "tmp") };
    try {
      mkdirSync(setup.temporary);
      this.#open = { setup, backend: process.platform === "darwin" ? seatbelt(setup) : new Bubblewrap(setup) };
      return this.#open;
    } catch (error) {
      removeFolder(folder);
      throw error;
    }
  }

  /** Runs a line as Pi would. It must read a file, fail to change it, and get awkward text into the temporary folder. */
  #probe(program: string): boolean {
    const text = `it's "a\\b" $x`;
    try {
      const { setup, backend } = this.#start(program);
      const cwd = setup.folder;
      writeFileSync(join(cwd, "scratch"), "same");
      const line = `(echo changed > scratch); test -s scratch && printf %s ${quote(text)} > "$TMPDIR/probe"`;
      const { command } = backend.confine(line, { cwd, root: cwd, writable: [], readOnly: [] });
      const options = { cwd, stdio: "ignore", timeout: PROBE_TIMEOUT_MS, killSignal: "SIGKILL" } as const;
      return (
        spawnSync(this.#shell, ["-c", command], options).status === 0 &&
        readFileSync(join(cwd, "scratch"), "utf8") === "same" &&
        readFileSync(join(setup.temporary, "probe"), "utf8") === text
      );
    } catch {
      return false;
    } finally {
      this.dispose();
    }
  }
}

function removeFolder(folder: string): void {
  const remove = () => rmSync(folder, { recursive: true, force: true, maxRetries: 2 });
  try {
    remove();
  } catch {
    // A line can leave folders that are not writable, as Go's module cache is.
    spawnSync("/bin/chmod", ["-R", "u+rwX", folder]);
    remove();
  }
}
