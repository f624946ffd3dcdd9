// The tools that run a caller's own script.
import type { JsonObject } from '../base/json.ts';
import type { MaybePromise } from '../base/waiting.ts';
import type { CallContext } from '../core/context.ts';
import type { ToolResult } from '../core/result.ts';
import { field, objectOf } from '../core/schema.ts';
import type { Tool } from '../core/tool.ts';
import type { Language } from './engine/job.ts';
import { MAX_TIMEOUT_MS } from './engine/limits.ts';
import type { RunScript } from './engine/runner.ts';
import { asSourced } from './source-text.ts';

interface Arguments {
  script: string;
  session?: string;
  end_session?: boolean;
  timeout_ms?: number;
}

const MAX_SESSION_NAME_LENGTH = 128;

const JS_DESCRIPTION: string =
  'Runs JavaScript or TypeScript as the body of an async function. Gives what it logged, then what it returned ' +
  '(a string as it is, else JSON). Use it to chain tools and return only the answer. ' +
  '`await tools.NAME({…})` calls any tool, and gives its structuredContent if it has one, else its whole text ' +
  '(JSON.parse that yourself). A failed call throws. `await mcp.call(name, args)` gives the raw result, and ' +
  '`await mcp.tools()` the names. Promise.all and allSettled run calls side by side. ' +
  "bin__search_tools and bin__inspect_tool give each tool's signature. " +
  'It has console, setTimeout, URL, TextEncoder, TextDecoder, atob, btoa, structuredClone and Intl ' +
  '(en-US and UTC by default), but no import, require, fetch, Buffer, process or files: use tools. ' +
  'Nothing carries over, except globalThis within a session.';

function schemaOf(script: string, kept: string): JsonObject {
  return objectOf(
    {
      script: field('string', script),
      session: field('string', `Keeps ${kept} for later calls with the same name`, {
        minLength: 1,
        maxLength: MAX_SESSION_NAME_LENGTH,
      }),
      end_session: field('boolean', 'Ends the session after this script'),
      timeout_ms: field('integer', 'Time limit in milliseconds', { minimum: 1, maximum: MAX_TIMEOUT_MS }),
    },
    ['script'],
  );
}

function handlerOf(run: RunScript, language: Language): Tool<Arguments>['handler'] {
  return ({ script, session, end_session, timeout_ms }: Arguments, context: CallContext): MaybePromise<ToolResult> =>
    run({ language, script: asSourced(script), session, endSession: end_session, timeoutMs: timeout_ms }, context);
}

export function executeTools(run: RunScript, runtime: 'wasm' | 'tcl'): Tool<Arguments>[] {
  const where =
    runtime === 'wasm'
      ? 'in a sandbox with no files, processes or network'
      : 'in tclsh, with files, processes and network only for a caller with the admin right';
  return [
    {
      name: 'bin__tcl_execute',
      title: 'Run Tcl',
      description:
        `Runs a Tcl 8.6 script ${where}. Returns what it printed, then the value of its last command. ` +
        'A script can call any tool with [mcp::call NAME {key value}] and read JSON with [json get $text KEY], ' +
        'so it can chain many tools and return only the answer. The tool docs__molt_book is a short guide.',
      inputSchema: schemaOf('The Tcl script', 'variables and procs'),
      right: 'basic',
      listed: 'minimal',
      handler: handlerOf(run, 'tcl'),
    },
    {
      name: 'bin__js_execute',
      title: 'Run JavaScript',
      description: JS_DESCRIPTION,
      inputSchema: schemaOf('The body of an async function', 'globalThis'),
      right: 'basic',
      listed: 'minimal',
      handler: handlerOf(run, 'js'),
    },
  ];
}
