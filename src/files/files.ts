import { resolve } from 'node:path';
import { withDigitsOf } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import type { Caller } from '../core/caller.ts';
import type { CallContext } from '../core/context.ts';
import type { LocatedPath, PathRule } from '../core/gate.ts';
import { withHelperThread } from '../core/off-thread.ts';
import type { ToolResult } from '../core/result.ts';
import { textResult } from '../core/result.ts';
import type { EditArguments } from './edit.ts';
import { listDirectory } from './list.ts';
import { listWhole } from './list-whole.ts';
import { PathGuard, type ResolvedPath } from './path-guard.ts';
import { type Range, readFile } from './read.ts';
import { withFileLock, writeWhole } from './write.ts';

interface AtPath {
  path?: string;
}

interface Located {
  guard: PathGuard;
  target: ResolvedPath;
  pathRules?: PathRule[][];
}

/** What a read from an offset, a listing or a write holds besides its arguments. */
const JOB_BYTES = 2 ** 20;

/** What each file tool does. Whatever waits for the disk does so in its caller's turn. */
export class Files {
  readonly #guard: PathGuard;
  readonly #folderOf: (caller: Caller) => string;
  readonly #tmpOf: (caller: Caller) => string | undefined;
  /** By the arguments of a call that a policy has judged: where its path led then, or why it led nowhere. */
  readonly #pinned: WeakMap<object, Located | Error> = new WeakMap();

  /** `folderOf` gives the folder in which a caller's relative paths start. */
  constructor(guard: PathGuard, folderOf: (caller: Caller) => string, tmpOf: (caller: Caller) => string | undefined) {
    this.#tmpOf = tmpOf;
    this.#guard = guard;
    this.#folderOf = folderOf;
  }

  read(args: AtPath & Range, context: CallContext): Promise<ToolResult> {
    const { guard, target } = this.#locate(args, context);
    const read = (): Promise<ToolResult> => readFile(guard, target, args, context);
    // Only an offset in lines, numbers for them, or a script, makes it read more than a page.
    const isOnePage = args.offset === undefined && !args.line_numbers && context.nesting === undefined;
    return isOnePage ? read() : withHelperThread(context, JOB_BYTES, read);
  }

  async write(args: AtPath & { content: string }, context: CallContext): Promise<ToolResult> {
    const { guard, target } = this.#locate(args, context);
    const write = (): Promise<void> =>
      writeWhole(guard, target, Buffer.from(args.content), () => context.signal.throwIfAborted());
    await withFileLock(target, context, () => withHelperThread(context, JOB_BYTES, write));
    return textResult(`Successfully wrote to '${target.given}'.`);
  }

  async list(args: AtPath, context: CallContext): Promise<ToolResult> {
    const { guard, target } = this.#locate(args, context);
    const list = context.nesting ? listWhole : listDirectory;
    return textResult(await withHelperThread(context, JOB_BYTES, () => list(guard, target, context)));
  }

  async edit(args: AtPath & EditArguments, context: CallContext): Promise<ToolResult> {
    const { guard, target } = this.#locate(args, context);
    const change = async (): Promise<string> => (await import('./edit.ts')).editFile(guard, target, args, context);
    return textResult(await withFileLock(target, context, change));
  }

  async search(
    args: AtPath & { glob?: string; pattern?: string; context?: number },
    context: CallContext,
  ): Promise<ToolResult> {
    const { guard, target, pathRules } = this.#locate(args, context);
    const search = { root: target, pathRules, glob: args.glob, pattern: args.pattern, around: args.context ?? 0 };
    const { searchFiles } = await import('./search.ts');
    return textResult(await searchFiles(guard, search, context));
  }

  /** Resolves a call's path ahead of the call, for a policy. */
  locateAhead({ path }: JsonObject, walksAs: string[], context: CallContext): LocatedPath {
    const given = typeof path === 'string' ? path : '';
    const written = resolve(this.#guard.absolute(given, this.#folderOf(context.caller)));
    let found: Located | Error;
    try {
      const { guard, target } = this.#locate({ path: given }, context);
      found = { guard: new PathGuard({ ...guard.policy, isPinned: true }), target };
    } catch (error) {
      found = error as Error;
    }
    const pin = (args: JsonObject, pathRules: PathRule[][]): JsonObject => {
      // A program may pass one object to many calls.
      const own = withDigitsOf(args, { ...args });
      this.#pinned.set(own, found instanceof Error ? found : { ...found, pathRules });
      return own;
    };
    return {
      real: found instanceof Error ? written : found.guard.asCallerSees(found.target.real),
      written,
      walksAs,
      pin,
    };
  }

  #locate(args: AtPath, { caller }: CallContext): Located {
    const pinned = this.#pinned.get(args);
    if (pinned instanceof Error) throw pinned;
    return pinned ?? this.#guard.locate(args.path || '.', this.#folderOf(caller), () => this.#tmpOf(caller));
  }
}
