import { resolve } from 'node:path';
import { withDigitsOf } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import type { Caller } from '../core/caller.ts';
import type { CallContext } from '../core/context.ts';
import type { LocatedPath, PathRule } from '../core/located-path.ts';
import { withHelperThread } from '../core/off-thread.ts';
import { type ToolResult, textResult, withRemark } from '../core/result.ts';
import { fromBase64 } from './base64.ts';
import type { EditArguments } from './edit.ts';
import type { Range } from './lines.ts';
import { listDirectory } from './list.ts';
import { PathGuard, type ResolvedPath } from './path-guard.ts';
import { readFile } from './read.ts';
import { changeAlone, writeWhole } from './write.ts';

interface AtPath {
  path?: string;
}

interface Located {
  guard: PathGuard;
  target: ResolvedPath;
  /** The path is relative, and the shell has left the folder in which it started. */
  isAfterCd: boolean;
  pathRules?: PathRule[][];
}

/** What a read from an offset, a listing or a write holds besides its arguments. */
const JOB_BYTES = 2 ** 20;

/** What each file tool does. Whatever waits for the disk does so in its caller's turn. */
export class Files {
  readonly #guard: PathGuard;
  readonly #keyFiles: () => string[];
  readonly #folderOf: (caller: Caller) => string;
  readonly #tmpOf: (caller: Caller) => string | undefined;
  /** By the arguments of a call that a policy has judged: where its path led then, or why it led nowhere. */
  readonly #pinned: WeakMap<object, Located | Error> = new WeakMap();

  /** `folderOf` gives the folder in which a caller's relative paths start, and `keyFiles` the files that hold servers' keys now. */
  constructor(
    guard: PathGuard,
    folderOf: (caller: Caller) => string,
    tmpOf: (caller: Caller) => string | undefined,
    keyFiles: () => string[] = (): string[] => [],
  ) {
    this.#keyFiles = keyFiles;
    this.#tmpOf = tmpOf;
    this.#guard = guard;
    this.#folderOf = folderOf;
  }

  read(args: AtPath & Range, context: CallContext): Promise<ToolResult> {
    // Only an offset in lines, numbers for them, or a script, makes it read more than a page.
    const isOnePage = args.offset === undefined && !args.line_numbers && context.nesting === undefined;
    return this.#at(args, context, ({ guard, target }) => {
      const read = (): Promise<ToolResult> => readFile(guard, target, args, context);
      return isOnePage ? read() : withHelperThread(context, JOB_BYTES, read);
    });
  }

  write(args: AtPath & { content: string; encoding?: string }, context: CallContext): Promise<ToolResult> {
    const write = ({ guard, target }: Located): Promise<ToolResult> => {
      const job = async (): Promise<ToolResult> => {
        const bytes = args.encoding === 'base64' ? fromBase64(args.content) : Buffer.from(args.content);
        const twin = guard.lookAlikeOf(target.real);
        await writeWhole(guard, target, bytes, () => context.signal.throwIfAborted());
        if (twin) context.nesting?.remark?.(`'${target.given}' is a new file. ${twin}`);
        return withRemark(
          textResult(`Successfully wrote to '${target.given}'.`),
          twin && `[That is a new file. ${twin}]`,
        );
      };
      return changeAlone(target, context, () => withHelperThread(context, JOB_BYTES, job));
    };
    return this.#at(args, context, write, true);
  }

  list(args: AtPath, context: CallContext): Promise<ToolResult> {
    return this.#at(args, context, ({ guard, target }) =>
      withHelperThread(context, JOB_BYTES, () => listDirectory(guard, target, context)),
    );
  }

  edit(args: AtPath & EditArguments, context: CallContext): Promise<ToolResult> {
    return this.#at(args, context, ({ guard, target }) =>
      changeAlone(target, context, async () => (await import('./edit.ts')).editFile(guard, target, args, context)),
    );
  }

  search(
    args: AtPath & { glob?: string; pattern?: string; context?: number },
    context: CallContext,
  ): Promise<ToolResult> {
    return this.#at(args, context, async ({ guard, target, pathRules }) => {
      const search = { root: target, pathRules, glob: args.glob, pattern: args.pattern, around: args.context ?? 0 };
      return (await import('./search.ts')).searchFiles(guard, search, context);
    });
  }

  /** Resolves a call's path ahead of the call, for a policy. */
  locateAhead({ path }: JsonObject, walksAs: string[], context: CallContext): LocatedPath {
    const given = typeof path === 'string' ? path : '';
    const written = resolve(this.#guard.absolute(given, this.#folderOf(context.caller)));
    let found: Located | Error;
    try {
      const located = this.#locate({ path: given }, context);
      found = { ...located, guard: new PathGuard({ ...located.guard.policy, isPinned: true }) };
    } catch (error) {
      found = error as Error;
    }
    const pin = (args: JsonObject, pathRules: PathRule[][]): JsonObject => {
      // A program may pass one object to many calls.
      const own = withDigitsOf(args, { ...args });
      this.#pinned.set(own, found instanceof Error ? found : { ...found, pathRules });
      return own;
    };
    const real = found instanceof Error ? written : found.guard.asCallerSees(found.target.real);
    return { real, written, walksAs, pin };
  }

  /** Says where the path led, if the caller may have meant another place. To a script, that would be part of the data. */
  async #at(
    args: AtPath,
    context: CallContext,
    work: (located: Located) => Promise<ToolResult>,
    mayRemark: boolean = !context.nesting,
  ): Promise<ToolResult> {
    const located = this.#locate(args, context);
    const { guard, target, isAfterCd } = located;
    const result = await work(located);
    if (!isAfterCd || !mayRemark) return result;
    const place = `'${target.given}' is ${guard.asCallerSees(target.real)}`;
    return withRemark(result, `[${place}: relative paths start from the shell's directory.]`);
  }

  #locate(args: AtPath, { caller }: CallContext): Located {
    const pinned = this.#pinned.get(args);
    if (pinned instanceof Error) throw pinned;
    if (pinned) return pinned;
    const given = args.path || '.';
    const folder = this.#folderOf(caller);
    const { guard, target } = this.#guard.hiding(this.#keyFiles()).locate(given, folder, () => this.#tmpOf(caller));
    return { guard, target, isAfterCd: folder !== guard.policy.start && !/^(\/|~(\/|$))/.test(given) };
  }
}
