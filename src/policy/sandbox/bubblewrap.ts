// Confines a line on Linux: everything read-only but the writable folders and a private /tmp, in namespaces of its own.
import { existsSync, lstatSync, mkdirSync, rmSync, statSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";
import { removeIfEmpty } from "../../util/placeholders.ts";
import { quote } from "../shell-words.ts";
import {
  type Backend,
  type ConfinedLine,
  type Confinement,
  resolved,
  type Setup,
  within,
  writableFolders,
} from "./confinement.ts";
import { NODE_SOCKETS } from "./node-sockets.ts";
import { findProtected, linkedRepository, protect } from "./protect.ts";
import { seccompFilter } from "./seccomp.ts";

/** The sandbox has its own of these. What a line needs from the real ones is mounted in, read-only. */
const REPLACED = ["/tmp", "/run", "/dev/shm"];
const NAMED_PATH = /(>\s*["']?)?(?<![\w./-])(\/(?:tmp|run|dev\/shm)\/[^\s/:"'`;|&<>()]+)/g;
const SEARCH_AGAIN_MS = 30_000;

type Mount = [path: string, ...options: string[]];

export class Bubblewrap implements Backend {
  readonly #setup: Setup;
  readonly #filter: string;
  readonly #preload: string;
  readonly #nested = new Map<string, { at: number; paths: Set<string> }>();
  /** Mount points that we made, and how to remove each. Lines share them, so they stay until none is running. */
  readonly #made = new Map<string, () => void>();
  #running = 0;

  constructor(setup: Setup) {
    const filter = seccompFilter();
    if (!filter) throw new Error(`There is no system call filter for ${process.arch}.`);
    this.#setup = setup;
    this.#filter = join(setup.folder, "filter.bpf");
    this.#preload = join(setup.folder, "sockets.cjs");
    writeFileSync(this.#filter, filter);
    writeFileSync(this.#preload, NODE_SOCKETS);
  }

  confine(line: string, confinement: Confinement): ConfinedLine {
    const releases = [() => this.#leave()];
    const done = () => {
      for (const release of releases.splice(0).reverse()) release();
    };
    this.#running++;
    try {
      return { command: this.#command(line, confinement, releases), done };
    } catch (error) {
      done();
      throw error;
    }
  }

  #command(line: string, confinement: Confinement, releases: (() => void)[]): string {
    const { program, shell, folder, temporary } = this.#setup;
    const [cwd = confinement.cwd] = resolved(confinement.cwd);
    const granted = writableFolders(confinement);
    const writable = granted.filter(
      (path) => !granted.some((top) => top !== path && within(top, path)) && this.#makeFolder(path),
    );
    const nested = writable.flatMap((top) => this.#protectedIn(top)).filter((path) => !granted.includes(path));
    const denied = [...confinement.readOnly, ...nested];
    const binds = protect(writable, [...denied, ...denied.flatMap(linkedRepository), folder, "/sys"], releases);

    const { root } = confinement;
    const project = [root, cwd, ...writable].flatMap(resolved);
    // A project that is /tmp itself has to stay in view, so only TMPDIR leads to the private folder.
    const tmp = project.includes("/tmp") ? temporary : "/tmp";
    const needed = [
      root,
      shell,
      join(root, "node_modules"),
      process.env.HOME ?? "/",
      ...linkedRepository(join(root, ".git")),
    ];
    const shown = this.#shown([...project, ...needed, ...needed.flatMap(resolved)], line, tmp === "/tmp");

    const mounts: Mount[] = [
      ["/", "--ro-bind", "/"],
      ["/dev", "--dev"],
      ["/proc", "--proc"],
      ["/run", "--tmpfs"],
      ["/run/pi-roles.cjs", "--ro-bind", this.#preload],
      ...shown.map((path): Mount => [path, "--ro-bind-try", path]),
      ...Array.from(binds, ([path, open]): Mount => [path, open ? "--bind" : "--ro-bind", path]),
      [tmp, "--bind", temporary],
    ];
    const words = [
      program,
      // No --new-session: Pi has already left the terminal, and its kill of the group must reach the sandbox's init.
      ...["--unshare-all", "--die-with-parent", "--cap-drop", "ALL", "--seccomp", "9"],
      // A mount hides what was mounted below it, so parents go first.
      ...mounts.sort(([a], [b]) => a.length - b.length).flatMap(([path, ...options]) => [...options, path]),
      // Root needs no capability to write to /proc/sys.
      ...["--remount-ro", "/proc", "--remount-ro", "/run", "--chdir", cwd],
      ...["TMPDIR", "TMP", "TEMP"].flatMap((name) => ["--setenv", name, tmp]),
    ];
    const preload = '--setenv NODE_OPTIONS "--require /run/pi-roles.cjs $NODE_OPTIONS"';
    return `exec ${words.map(quote).join(" ")} ${preload} -- ${quote(shell)} -c ${quote(line)} 9<${quote(this.#filter)}`;
  }

  /** The entries of the replaced folders that hold a `needed` path, or that the environment or the line names. */
  #shown(needed: readonly string[], line: string, privateTmp: boolean): string[] {
    const entryOf = (path: string) =>
      REPLACED.filter((top) => path !== top && within(top, path)).map((top) =>
        join(top, path.slice(top.length).split("/")[1] ?? ""),
      );
    const required = new Set(needed.flatMap(entryOf));
    const mentions = [...[line, ...Object.values(process.env)].join("\n").matchAll(NAMED_PATH)];
    // `sort a > /tmp/out` means a new file, even if the real /tmp has one of that name.
    const written = new Set(mentions.filter(([, redirection]) => redirection).map(([, , path]) => path));
    const named = mentions
      .map(([, , path = ""]) => path)
      .filter((path) => !written.has(path) && !/\/\.\.?$/.test(path));
    return [...new Set([...required, ...named])].filter((path) => {
      if (!existsSync(path)) return false;
      return !within("/tmp", path) || (privateTmp && this.#makeMountPoint(path, required.has(path)));
    });
  }

  /** Left to bubblewrap, these would stay behind, and it would follow a link that an earlier line had put there. */
  #makeMountPoint(path: string, required: boolean): boolean {
    const point = join(this.#setup.temporary, path.slice("/tmp".length));
    const stats = lstatSync(point, { throwIfNoEntry: false });
    if (stats && !required && !this.#made.has(point)) return false;
    if (stats && !stats.isSymbolicLink()) return true;
    rmSync(point, { force: true });
    if (statSync(path).isDirectory()) mkdirSync(point);
    else writeFileSync(point, "", { flag: "wx" });
    this.#made.set(point, () => {
      const now = lstatSync(point, { throwIfNoEntry: false });
      if (now?.isFile() && !now.size) rmSync(point);
      else removeIfEmpty(point);
    });
    return true;
  }

  /** `write(out/**)` lets a line fill `out` before it exists. */
  #makeFolder(path: string): boolean {
    if (existsSync(path)) return true;
    if (!this.#makeFolder(dirname(path))) return false;
    try {
      mkdirSync(path);
    } catch {
      return false;
    }
    this.#made.set(path, () => removeIfEmpty(path));
    return true;
  }

  #protectedIn(top: string): string[] {
    let known = this.#nested.get(top);
    // Not beside a running line, which could swap a newly found folder for a link before it is mounted.
    if (!known || (this.#running === 1 && Date.now() - known.at > SEARCH_AGAIN_MS)) {
      // What was found once is kept, or a line could hide it from the next search behind many new folders.
      known = { at: Date.now(), paths: new Set([...(known?.paths ?? []), ...findProtected(top)]) };
      this.#nested.set(top, known);
    }
    for (const path of known.paths) if (!existsSync(path)) known.paths.delete(path);
    return [...known.paths];
  }

  #leave(): void {
    if (--this.#running) return;
    for (const remove of [...this.#made.values()].reverse()) remove();
    this.#made.clear();
  }
}
