import { stringifyExact } from '../../base/exact-json.ts';
import type { JsonObject } from '../../base/json.ts';
import type { Program, Variables } from '../engine/job.ts';
import type { DeclaredArguments, LanguageDescriptor } from '../engine/language.ts';
import { truncate } from '../engine/remarks.ts';
import { asJsonText } from '../source-text.ts';
import { toolsIn } from './protocol.ts';
import { answerJs } from './requests.ts';

const MAX_QUOTED_LENGTH = 200;

const DESCRIPTION: string =
  'Runs JavaScript or TypeScript, with top-level await. Gives its logs, then its return value or last expression. ' +
  'Chain tools here and return only the answer. ' +
  '`await tools.NAME({…})` (or tools["a-b"]) gives a tool\'s structuredContent, else its text (JSON.parse it yourself), ' +
  'and throws if it fails. Promise.all runs calls in parallel. bin__search_tools gives signatures. ' +
  'Return an image result to see it; it has .data (base64). ' +
  'Also mcp.call(name, args) for the raw result, mcp.tools(), .resources(), .readResource(uri) ({contents}), .prompts(), ' +
  '.getPrompt(name, args) ({messages}); CSV (rows are objects) and YAML (.parse, .stringify), crypto.subtle (digest, HMAC), setTimeout, URL, ' +
  'TextEncoder, Intl (UTC). No import, require, fetch, Buffer or fs: use tools.';

export const JAVASCRIPT: LanguageDescriptor = {
  name: 'JavaScript',
  tool: { describe: (): string => DESCRIPTION, script: 'The code', kept: 'globalThis' },
  file: {
    extension: /\.[jt]s$/i,
    header: /^(?:\s*(?:\/\/.*|#!.*|['"]use strict['"];?|\/\*[\s\S]*?\*\/))*/,
    marks: /^(?:\/\/+|\/?\*+)|\*\/$/g,
    leadDescribes: true,
  },
  answer: answerJs,
  toolsIn,
  toText: asJsonText,
  syntaxCheck: (script: string): Program => ({ script, checkOnly: true }),

  // QuickJS's message may not even name what is "not a function".
  quoteLine(script: string, line: number): string {
    const text = script.split('\n', line)[line - 1]?.trim();
    if (!text) return '';
    const [, name] = /\btools\.(\w+(?:-\w+)+)\(/.exec(text) ?? [];
    const advice = name ? `\n    A name with - in it is called as tools['${name}'](…).` : '';
    return `\n    > ${truncate(text, MAX_QUOTED_LENGTH)}${advice}`;
  },

  variablesOf(args: JsonObject, declared: DeclaredArguments): Variables {
    const omitted = declared.filter(([name, property]) => property.default !== undefined && !Object.hasOwn(args, name));
    const defaults = omitted.map(([name, property]) => [name, property.default]);
    return [['args', stringifyExact(omitted.length === 0 ? args : { ...args, ...Object.fromEntries(defaults) })]];
  },

  standsFor(text: string, value: unknown): boolean {
    try {
      return process.getBuiltinModule('node:util').isDeepStrictEqual(JSON.parse(text), value);
    } catch {
      return false;
    }
  },
};
