import type { JsonObject } from '../base/json.ts';
import { messageOf } from '../base/shortage.ts';
import { andThen, type MaybePromise } from '../base/waiting.ts';
import type { CallContext } from '../core/context.ts';
import type { LocatedPath } from '../core/located-path.ts';
import { errorResult, type ToolResult } from '../core/result.ts';
import { field, objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import { FileError } from './file-error.ts';
import type { Files } from './files.ts';

type Definition = Omit<Tool, 'right' | 'handler'> & { method: Exclude<keyof Files, 'locateAhead'>; doing: string };

const PATH: JsonObject = field('string', "Absolute, or relative to the default shell's directory", { maxLength: 4096 });
const ENCODINGS: JsonObject = { enum: ['utf8', 'utf-8', 'base64'] };
const READS = { readOnlyHint: true, openWorldHint: false };
const WRITES = { readOnlyHint: false, destructiveHint: true, openWorldHint: false };
const EDIT: JsonObject = objectOf(
  {
    old_text: field('string', 'Text that the file has exactly once, without line numbers', { minLength: 1 }),
    new_text: { type: 'string' },
    replace_all: field('boolean', 'Replaces every match instead'),
  },
  ['old_text', 'new_text'],
);

const DEFINITIONS: Definition[] = [
  {
    name: 'read_file',
    method: 'read',
    doing: 'reading file',
    description:
      'Reads a text file, an image, or any file as base64. A long file comes in parts, each of which says how to go on. A script gets it whole.',
    inputSchema: objectOf(
      {
        path: PATH,
        offset: field('integer', 'The first line, counting from 1; -N is the last N lines'),
        limit: field('integer', 'The most lines', { minimum: 1 }),
        line_numbers: field('boolean', 'Puts its number before each line'),
        byte_offset: field('integer', 'Starts at this byte instead', { minimum: 0, maximum: Number.MAX_SAFE_INTEGER }),
        encoding: field('string', 'base64 gives the bytes, and limit then counts bytes', ENCODINGS),
      },
      ['path'],
    ),
    annotations: READS,
  },
  {
    name: 'write_file',
    method: 'write',
    doing: 'writing file',
    description: 'Creates or replaces a whole file, and makes the folders above it. To change a part, use edit_file.',
    inputSchema: objectOf(
      {
        path: PATH,
        content: field('string', 'A script may also give bytes, or a result with an image'),
        encoding: field('string', 'base64 if content is bytes', ENCODINGS),
      },
      ['path', 'content'],
    ),
    annotations: { ...WRITES, idempotentHint: true },
  },
  {
    name: 'list_directory',
    method: 'list',
    doing: 'listing directory',
    description:
      'Lists the names in a directory, one a line, with a slash after each directory. search_files goes deeper.',
    inputSchema: objectOf({ path: PATH }),
    annotations: READS,
  },
  {
    name: 'edit_file',
    method: 'edit',
    doing: 'editing file',
    description: 'Replaces exact pieces of text in a file, all or none, and returns a diff.',
    inputSchema: objectOf(
      {
        path: PATH,
        edits: field('array', 'Applied in order', { items: EDIT, minItems: 1, maxItems: 1000 }),
        replace_all: field('boolean', 'The default for each edit'),
        dry_run: field('boolean', 'Only shows the diff'),
      },
      ['path', 'edits'],
    ),
    annotations: { ...WRITES, idempotentHint: false },
  },
  {
    name: 'search_files',
    method: 'search',
    doing: 'searching',
    description:
      'Finds files under a path, one a line, or with a pattern their matching lines as path:number:text. Gives "No matches." for none. Skips .git and what .gitignore names.',
    inputSchema: objectOf({
      path: PATH,
      glob: field('string', 'Such as *.ts or src/**/*.{c,h}', { maxLength: 1000 }),
      pattern: field('string', 'A JavaScript regular expression; (?i) before it ignores case', { maxLength: 10_000 }),
      context: field('integer', 'Lines to show around each match', { minimum: 0, maximum: 100 }),
    }),
    annotations: READS,
  },
];

/** Makes the result of a call that failed, from what went wrong and what to do about it. */
export type RefuseFile = (message: string, advice: string) => ToolResult;

const refuseWithAdvice: RefuseFile = (message, advice) => errorResult(`${message} ${advice}`.trimEnd());

/** A search with a pattern shows what files hold, so the rules for reading them hold for it too. */
function toolsBehindSearch({ pattern }: JsonObject): string[] {
  return pattern ? ['search_files', 'read_file'] : ['search_files'];
}

export function fileTools(
  useFiles: (context: CallContext) => MaybePromise<Files>,
  refuse: RefuseFile = refuseWithAdvice,
): Tool<JsonObject>[] {
  return DEFINITIONS.map(({ method, doing, ...definition }) => ({
    ...definition,
    right: 'shell',
    locate(args: JsonObject, context: CallContext): MaybePromise<LocatedPath> {
      const walksAs = method === 'search' ? toolsBehindSearch(args) : [];
      return andThen(useFiles(context), (files) => files.locateAhead(args, walksAs, context));
    },
    async handler(args: JsonObject, context: CallContext): Promise<ToolResult> {
      try {
        // Calls that waited together for the files to load must still take turns.
        return await andThen(useFiles(context), (files) => context.inTurn(() => files[method](args as never, context)));
      } catch (error) {
        if (error instanceof FileError) return refuse(`Error: ${error.message}`, error.advice);
        // Node's message ends with a path of ours, which would only confuse.
        const cause = messageOf(error).replace(/^(E[A-Z]+: [^,]*),.*/s, '$1');
        return refuse(`Error ${doing}: ${cause}`, '');
      }
    },
  }));
}
