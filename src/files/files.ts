import type { Caller } from '../core/caller.ts';
import type { CallContext } from '../core/context.ts';
import { withHelperThread } from '../core/off-thread.ts';
import type { ToolResult } from '../core/result.ts';
import { textResult } from '../core/result.ts';
import type { EditArguments } from './edit.ts';
import { listDirectory } from './list.ts';
import { listWhole } from './list-whole.ts';
import type { PathGuard, ResolvedPath } from './path-guard.ts';
import { type Range, readFile } from './read.ts';
import { withFileLock, writeWhole } from './write.ts';

interface AtPath {
  path?: string;
}

/** What a read from an offset, a listing or a write holds besides its arguments. */
const JOB_BYTES = 2 ** 20;

/** What each file tool does. Whatever waits for the disk does so in its caller's turn. */
export class Files {
  readonly #guard: PathGuard;
  readonly #folderOf: (caller: Caller) => string;
  readonly #tmpOf: (caller: Caller) => string | undefined;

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
    const { guard, target } = this.#locate(args, context);
    const search = { root: target, glob: args.glob, pattern: args.pattern, around: args.context ?? 0 };
    const { searchFiles } = await import('./search.ts');
    return textResult(await searchFiles(guard, search, context));
  }

  #locate({ path }: AtPath, { caller }: CallContext): { guard: PathGuard; target: ResolvedPath } {
    return this.#guard.locate(path || '.', this.#folderOf(caller), () => this.#tmpOf(caller));
  }
}
