import { readFileSync } from 'node:fs';
import { builtFile } from '../../base/product.ts';
import { UserError } from '../../base/user-error.ts';
import type { CallContext } from '../../core/context.ts';
import { textOf } from '../../core/result.ts';
import type { Runner } from '../engine/runner.ts';
import { asSourced } from '../source-text.ts';
import type { Definition } from './script-tool.ts';

/** Each of these says where the first mistake is and what, or gives an empty text. Neither runs the script. */
async function checkTcl(runner: Runner, script: string, context: CallContext): Promise<string> {
  const checker = readFileSync(builtFile('tcl/check-syntax.tcl'), 'utf8');
  const result = await runner.run({ language: 'tcl', script: checker, variables: [['script', script]] }, context);
  if (result.isError) throw new UserError(`The script could not be checked: ${textOf(result)}`);
  return textOf(result);
}

async function checkJs(runner: Runner, script: string, context: CallContext): Promise<string> {
  const text = textOf(await runner.run({ language: 'js', script, checkOnly: true }, context));
  if (text.startsWith('Error: ')) throw new UserError(`The script could not be checked: ${text}`);
  return text.replace(/^Error at /, '');
}

export async function validateSyntax(
  runner: Runner,
  { script, language }: Definition,
  context: CallContext,
): Promise<void> {
  const problem = await (language === 'js' ? checkJs : checkTcl)(runner, asSourced(script), context);
  if (problem === '') return;
  const hint = language === undefined ? '. It was read as Tcl; for JavaScript, add "language": "js".' : '';
  throw new UserError(`The script has a syntax error at ${problem}${hint}`);
}
