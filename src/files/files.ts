import type { Caller } from '../core/caller.ts';
import type { CallContext } from '../core/context.ts';
import type { ToolResult } from '../core/result.ts';
import { textResult } from '../core/result.ts';
import type { Edit } from './edit.ts';
import { listDirectory } from './list.ts';
import type { PathGuard, ResolvedPath } from './path-guard.ts';
import { type Range, readFile } from './read.ts';
import { withFileLock, writeWhole } from './write.ts';

interface AtPath {
  path?: string;
}

/** What each file tool does. */
export class Files {
  readonly #guard: PathGuard;
  readonly #folderOf: (caller: Caller) => string;

  /** `folderOf` gives the folder in which a caller's relative paths start. */
  constructor(guard: PathGuard, folderOf: (caller: Caller) => string) {
    this.#guard = guard;
    this.#folderOf = folderOf;
  }

  read(args: AtPath & Range, context: CallContext): Promise<ToolResult> {
    return readFile(this.#guard, this.#locate(args, context), args, context);
  }

  async write(args: AtPath & { content: string }, context: CallContext): Promise<ToolResult> {
    const { signal } = context;
    const target = this.#locate(args, context);
    await withFileLock(target, signal, () => writeWhole(this.#guard, target, Buffer.from(args.content), signal));
    return textResult(`Successfully wrote to '${target.given}'.`);
  }

  async list(args: AtPath, context: CallContext): Promise<ToolResult> {
    return textResult(await listDirectory(this.#guard, this.#locate(args, context)));
  }

  async edit(args: AtPath & { edits: Edit[]; dry_run?: boolean }, context: CallContext): Promise<ToolResult> {
    const { signal } = context;
    const target = this.#locate(args, context);
    const change = async (): Promise<string> => {
      const { editFile } = await import('./edit.ts');
      return editFile(this.#guard, target, args.edits, args.dry_run ?? false, signal);
    };
    return textResult(await withFileLock(target, signal, change));
  }

  async search(args: AtPath & { glob?: string; pattern?: string }, context: CallContext): Promise<ToolResult> {
    const search = { root: this.#locate(args, context), glob: args.glob, pattern: args.pattern };
    const { searchFiles } = await import('./search.ts');
    return textResult(await searchFiles(this.#guard, search, context.signal));
  }

  #locate({ path }: AtPath, { caller }: CallContext): ResolvedPath {
    return this.#guard.locate(path || '.', this.#folderOf(caller));
  }
}
