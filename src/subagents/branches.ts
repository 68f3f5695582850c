// The branch that holds a child's changes: its name, its commit and its diff.
import { setTimeout } from "node:timers/promises";
import { RoleError } from "../util/errors.ts";
import { commitTree, git, gitList, objectOf, readable, runGit } from "./git.ts";

export interface Branch {
  name: string;
  /** The commit that the changes are measured from. */
  base: string;
  /** The top of the working tree that the changes are for. */
  origin: string;
  /** The shared git folder, which outlives `origin` when that is another child's worktree. */
  repository: string;
  /** One line, as git's shortstat. */
  diffstat: string;
  /** Relative to `origin`. A renamed file is there under both names. */
  files: string[];
}

/** Where one task's changes are to go. */
export interface BranchPlan extends Pick<Branch, "base" | "origin" | "repository"> {
  /** Written into the commit, so that the branch can be found after a crash. */
  id: string;
  /** The name to use if it is still free. */
  branch: string;
  /** The commit that the child starts on: `base`, or the tip of the branch that it continues. */
  start: string;
}

interface Head {
  name: string;
  tip: string;
  /** The `id` of the plan that made the tip. */
  madeBy: string;
  checkedOut: boolean;
}

const TRAILER = "Pi-Roles-Worktree";
const MOST_TRIES = 20;

async function listHeads(gitDir: string): Promise<Head[]> {
  const format = `%(refname:lstrip=2)%00%(objectname)%00%(trailers:key=${TRAILER},valueonly,separator=%x2C)%00%(worktreepath)`;
  const lines = await despiteSiblings(() => git({ gitDir }, ["for-each-ref", `--format=${format}`, "refs/heads"]));
  return lines.split("\n").map((line) => {
    const [name = "", tip = "", madeBy = "", folder] = line.split("\0");
    return { name, tip, madeBy, checkedOut: Boolean(folder) };
  });
}

/** Tries again: a git that lists the worktrees fails on one that another git is just adding. */
export async function despiteSiblings<T>(job: () => Promise<T>): Promise<T> {
  for (let tries = 1; ; tries++) {
    try {
      return await job();
    } catch (error) {
      if (tries === 5) throw error;
      await setTimeout(50 * tries);
    }
  }
}

/** `wanted`, or else `wanted-2` and so on. Names are files, so "a" rules out "a/b", and on some disks "A". */
function freeName(wanted: string, names: string[]): string {
  const taken = names.map((name) => name.toLowerCase());
  const stem = taken.some((name) => wanted.toLowerCase().startsWith(`${name}/`)) ? wanted.replaceAll("/", "-") : wanted;
  for (let count = 1; ; count++) {
    const name = count === 1 ? stem : `${stem}-${count}`;
    if (!taken.some((other) => `${other}/`.startsWith(`${name.toLowerCase()}/`))) return name;
  }
}

export async function newBranchName(gitDir: string, wanted: string): Promise<string> {
  const [{ code }, heads] = await Promise.all([
    runGit({ gitDir }, ["check-ref-format", `refs/heads/${wanted}`], { codes: [0, 1] }),
    listHeads(gitDir),
  ]);
  if (code || /^-|^HEAD$/.test(wanted)) {
    throw new RoleError(
      "NOT_ALLOWED",
      `git does not take "${wanted}" as a branch's name. Use letters, digits and "-".`,
    );
  }
  return freeName(wanted, namesOf(heads));
}

const namesOf = (heads: Head[]): string[] => heads.map(({ name }) => name);

/** The branch that the plan has already made, or else the one that it continues, unless that has moved. */
const headOf = ({ id, branch, base, start }: BranchPlan, heads: Head[]): Head | undefined =>
  heads.find(({ madeBy }) => madeBy === id) ??
  heads.find(({ name, tip }) => start !== base && name === branch && tip === start);

/** Puts `tree` on the plan's branch. Doing so again changes nothing, and nobody else's branch is ever moved. */
export async function saveBranch(plan: BranchPlan, tree: string, message: string): Promise<void> {
  const repository = { gitDir: plan.repository };
  const holdsTree = async (commit: string) => (await objectOf(repository, `${commit}^{tree}`)) === tree;
  const updateRef = (...args: string[]) => git(repository, ["update-ref", ...args], { uninterrupted: true });
  const unchanged = await holdsTree(plan.base);
  const refused: string[] = [];
  for (;;) {
    const heads = await listHeads(plan.repository);
    const head = headOf(plan, heads);
    // Moving a branch that is checked out would change the user's HEAD.
    const own = head && !head.checkedOut && !refused.includes(head.name) ? head : undefined;
    if (unchanged ? !own : head && (await holdsTree(head.tip))) return;
    const name = own?.name ?? freeName(plan.branch, [...namesOf(heads), ...refused]);
    try {
      if (unchanged && own) await updateRef("-d", `refs/heads/${name}`, own.tip);
      else {
        const text = `${message.trim() || "Changes by a subagent"}\n\n${TRAILER}: ${plan.id}`;
        const commit = await commitTree(repository, tree, head?.tip ?? plan.start, text);
        await updateRef(`refs/heads/${name}`, commit, own?.tip ?? "");
      }
      return;
    } catch (error) {
      // A sibling took the name first, or a git that was killed left it locked.
      if (refused.push(name) === MOST_TRIES) throw error;
    }
  }
}

/** The branch that holds the plan's changes, if there is one. */
export async function findBranch(plan: BranchPlan): Promise<Branch | undefined> {
  const { base, origin, repository } = plan;
  const head = headOf(plan, await listHeads(repository));
  if (!head) return undefined;
  const [diffstat, files] = await Promise.all([
    git({ gitDir: repository }, ["diff-tree", "-r", "-M", "--shortstat", base, head.tip]),
    gitList({ gitDir: repository }, ["diff-tree", "-r", "--name-only", base, head.tip]),
  ]);
  return { name: head.name, base, origin, repository, diffstat: diffstat.trim(), files: files.map(readable) };
}

export async function tipOf({ name, repository }: Branch): Promise<string> {
  const tip = await objectOf({ gitDir: repository }, `refs/heads/${name}`);
  if (tip) return tip;
  throw new RoleError(
    "NOT_ALLOWED",
    `The branch ${name} has been deleted or renamed. Restore it, or run the task again.`,
  );
}

export async function diffBetween(gitDir: string, from: string, to: string): Promise<string> {
  return (await runGit({ gitDir }, ["diff-tree", "-p", "-M", from, to])).output.toString();
}

export async function diffOfBranch(branch: Branch): Promise<string> {
  return diffBetween(branch.repository, branch.base, await tipOf(branch));
}
