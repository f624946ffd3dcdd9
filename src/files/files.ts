import type { Caller } from '../core/caller.ts';
import type { CallContext } from '../core/context.ts';
import type { ToolResult } from '../core/result.ts';
import { textResult } from '../core/result.ts';
import type { Edit } from './edit.ts';
import { listDirectory } from './list.ts';
import type { PathGuard, ResolvedPath } from './path-guard.ts';
import { type Range, readFile } from './read.ts';
import { inTurn, writeWhole } from './write.ts';

interface AtPath {
  path?: string;
}

/** What each file tool does. */
export class Files {
  readonly #guard: PathGuard;
  readonly #folderOf: (caller: Caller) => string;

  constructor(guard: PathGuard, folderOf: (caller: Caller) => string) {
    this.#guard = guard;
    this.#folderOf = folderOf;
  }

  read(args: AtPath & Range, context: CallContext): Promise<ToolResult> {
    return readFile(this.#guard, this.#locate(args, context), args, context);
  }

  async write(args: AtPath & { content: string }, context: CallContext): Promise<ToolResult> {
    const place = this.#locate(args, context);
    await inTurn(place, () => writeWhole(this.#guard, place, Buffer.from(args.content)));
    return textResult(`Successfully wrote to '${place.given}'.`);
  }

  async list(args: AtPath, context: CallContext): Promise<ToolResult> {
    return textResult(await listDirectory(this.#guard, this.#locate(args, context)));
  }

  async edit(args: AtPath & { edits: Edit[]; dry_run?: boolean }, context: CallContext): Promise<ToolResult> {
    const place = this.#locate(args, context);
    const change = async (): Promise<string> =>
      (await import('./edit.ts')).editFile(this.#guard, place, args.edits, args.dry_run ?? false);
    return textResult(await inTurn(place, change));
  }

  async search(args: AtPath & { glob?: string; pattern?: string }, context: CallContext): Promise<ToolResult> {
    const search = { place: this.#locate(args, context), glob: args.glob, pattern: args.pattern };
    return textResult(await (await import('./search.ts')).searchFiles(this.#guard, search, context.signal));
  }

  #locate({ path }: AtPath, { caller }: CallContext): ResolvedPath {
    return this.#guard.locate(path || '.', this.#folderOf(caller));
  }
}
