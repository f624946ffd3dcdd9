import { readFileSync } from 'node:fs';
import { longDigitsAt } from '../../base/exact-json.ts';
import type { JsonObject } from '../../base/json.ts';
import { builtFile } from '../../base/product.ts';
import type { Program, Variables } from '../engine/job.ts';
import type { DeclaredArguments, LanguageDescriptor } from '../engine/language.ts';
import { asJsonText } from '../source-text.ts';
import { answerTcl } from './commands/mcp.ts';
import { mediaOf } from './commands/media.ts';
import { toTcl } from './commands/values.ts';

function describe(runtime: 'wasm' | 'tcl'): string {
  const where =
    runtime === 'wasm'
      ? 'in a sandbox with no files, processes or network'
      : 'in tclsh, with files, processes and network only for a caller with the admin right';
  return (
    `Runs a Tcl 8.6 script ${where}. Gives what it printed, then its last command's value. ` +
    'Chain tools with [mcp::call NAME {key value}], and read JSON with [json get $text KEY]. ' +
    'Packages: csv, yaml, sha256, sha1, md5, base64. Guide: the tool docs__molt_book.'
  );
}

export const TCL: LanguageDescriptor = {
  name: 'Tcl',
  tool: { describe, script: 'The Tcl script', kept: 'variables and procs' },
  file: { extension: /\.tcl$/i, header: /^(?:\s*#[^\n]*)*/, marks: /^#+/, leadDescribes: false },
  answer: answerTcl,
  mediaOf,
  // Tcl has one request at a time, so none of its own is queued.
  toolsIn: (): string[] => [],
  // Tcl's trace quotes the command that failed.
  quoteLine: (): string => '',
  toText: toTcl,
  standsFor: (): boolean => false,

  syntaxCheck: (script: string): Program => ({
    script: readFileSync(builtFile('tcl/check-syntax.tcl'), 'utf8'),
    variables: [['script', script]],
  }),

  variablesOf(args: JsonObject, declared: DeclaredArguments, wantsJson: boolean): Variables {
    const convert = wantsJson ? asJsonText : toTcl;
    return declared.map(([variable, property]) => {
      const value = Object.hasOwn(args, variable) ? args[variable] : property.default;
      return [variable, value === undefined ? undefined : (longDigitsAt(args, variable) ?? convert(value))];
    });
  },
};
