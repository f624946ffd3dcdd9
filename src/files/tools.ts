import type { JsonObject } from '../base/json.ts';
import type { CallContext } from '../core/context.ts';
import type { ToolResult } from '../core/result.ts';
import { errorResult, textResult } from '../core/result.ts';
import { field, objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import { checkFor } from '../core/validation.ts';
import { FileError } from './file-error.ts';
import type { Files } from './files.ts';

type Definition = Omit<Tool, 'right' | 'handler'> & { method: keyof Files; doing: string };

const PATH: JsonObject = field('string', "Absolute, or relative to the default shell's directory", { maxLength: 4096 });
const READS = { readOnlyHint: true, openWorldHint: false };
const WRITES = { readOnlyHint: false, destructiveHint: true, openWorldHint: false };
const EDIT: JsonObject = objectOf(
  { old_text: field('string', 'Text that the file has exactly once', { minLength: 1 }), new_text: { type: 'string' } },
  ['old_text', 'new_text'],
);

const DEFINITIONS: Definition[] = [
  {
    name: 'read_file',
    method: 'read',
    doing: 'reading file',
    description: 'Reads a text file or an image. A long file comes in parts, each of which says how to go on.',
    inputSchema: objectOf(
      {
        path: PATH,
        offset: field('integer', 'The first line, counting from 1; -N is the last N lines'),
        limit: field('integer', 'The most lines', { minimum: 1 }),
        byte_offset: field('integer', 'Starts at this byte instead', { minimum: 0, maximum: Number.MAX_SAFE_INTEGER }),
      },
      ['path'],
    ),
    annotations: READS,
  },
  {
    name: 'write_file',
    method: 'write',
    doing: 'writing file',
    description: 'Creates or replaces a file, and the folders above it.',
    inputSchema: objectOf({ path: PATH, content: { type: 'string' } }, ['path', 'content']),
    annotations: { ...WRITES, idempotentHint: true },
  },
  {
    name: 'list_directory',
    method: 'list',
    doing: 'listing directory',
    description: 'Lists a directory. The names of directories end in a slash.',
    inputSchema: objectOf({ path: PATH }),
    annotations: READS,
  },
  {
    name: 'edit_file',
    method: 'edit',
    doing: 'editing file',
    description: 'Replaces pieces of text in a file, all or none, and returns a diff.',
    inputSchema: objectOf(
      {
        path: PATH,
        edits: field('array', 'Applied in order', { items: EDIT, minItems: 1, maxItems: 1000 }),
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
    description: 'Finds files by name, or with a pattern their matching lines. Skips .git and what .gitignore names.',
    inputSchema: objectOf({
      path: PATH,
      glob: field('string', 'Such as *.ts or src/**/*.{c,h}', { maxLength: 1000 }),
      pattern: field('string', 'A JavaScript regular expression; (?i) before it ignores case', { maxLength: 10_000 }),
    }),
    annotations: READS,
  },
];

/** Node's message ends with a path of ours, which would only confuse. */
function explain(error: unknown, doing: string, withAdvice: boolean): string {
  if (error instanceof FileError) return `Error: ${error.message} ${withAdvice ? error.advice : ''}`.trimEnd();
  return `Error ${doing}: ${(error as Error).message.replace(/^(E[A-Z]+: [^,]*),.*/s, '$1')}`;
}

/** tree-climber-mcp has three of them, and its refusals are ordinary text. */
function asTreeClimber(tool: Tool<JsonObject>): Tool<JsonObject> {
  const required = (tool.inputSchema.required ?? []) as string[];
  const lacks = (args: JsonObject): string | undefined =>
    required.find((name) => (name === 'path' ? !args[name] : args[name] == null));
  const check = checkFor(tool.inputSchema);
  return {
    ...tool,
    check: (args: JsonObject): string | undefined => (lacks(args) ? undefined : check(args)),
    handler: (args: JsonObject, context: CallContext): ToolResult | Promise<ToolResult> =>
      lacks(args) ? textResult(`Error: '${lacks(args)}' argument is required.`) : tool.handler(args, context),
  };
}

export function fileTools(files: () => Promise<Files>, isTreeClimber: boolean): Tool[] {
  const tools = DEFINITIONS.map(
    ({ method, doing, ...definition }): Tool<JsonObject> => ({
      ...definition,
      right: 'shell',
      async handler(args: JsonObject, context: CallContext): Promise<ToolResult> {
        try {
          return await (await files())[method](args as never, context);
        } catch (error) {
          return (isTreeClimber ? textResult : errorResult)(explain(error, doing, !isTreeClimber));
        }
      },
    }),
  );
  return isTreeClimber ? tools.slice(0, 3).map(asTreeClimber) : tools;
}
