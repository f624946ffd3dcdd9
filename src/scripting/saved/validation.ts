// What a new tool must pass before it is saved or discovered.
import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import type { MaybePromise } from '../../base/waiting.ts';
import type { CallContext } from '../../core/context.ts';
import type { CallRejected } from '../../core/errors.ts';
import { MAX_NAME_LENGTH, type UserToolPath, userToolName } from '../../core/names.ts';
import { type ToolResult, textOf } from '../../core/result.ts';
import { propertiesOf } from '../../core/schema.ts';
import { compileCheck } from '../../core/validation.ts';
import { MAX_SCRIPT_BYTES } from '../engine/limits.ts';
import { truncate } from '../engine/remarks.ts';
import { DEFAULT_LANGUAGE, LANGUAGES } from '../languages.ts';
import type { ScriptRunner } from '../on-demand.ts';
import { asSourced } from '../source-text.ts';
import type { SavedTool } from './format.ts';
import { checkedTimeLimit, type Definition } from './script-tool.ts';

const MAX_PARAMETERS = 200;
const MAX_EXAMPLES = 100;
const MAX_DESCRIPTION_LENGTH = 16_384;

/** Quotes a text for an error message, shortened if it is long. */
const quote = (text: string): string => JSON.stringify(truncate(text, 200));

/** `__` separates the parts of a name, so a part neither holds it nor begins or ends with `_`. */
export function validateNamePart(what: string, part: string): void {
  if (/^[A-Za-z\d][\w-]*$/.test(part) && !/__|_$/.test(part)) return;
  throw new UserError(`The ${what} ${quote(part)} may hold only letters, digits, - and single _ between them`);
}

export function validatePath(path: UserToolPath): void {
  for (const part of ['user', 'package', 'name'] as const) validateNamePart(part, path[part]);
  if (path.user === 'xmcp') throw new UserError('The user "xmcp" is kept for the tools of other servers');
  if (!/^[A-Za-z\d]+([.-][A-Za-z\d]+)*$/.test(path.version)) {
    throw new UserError(`The version ${quote(path.version)} must be like 1.0, 2.1.3-beta or latest`);
  }
  if (userToolName(path).length > MAX_NAME_LENGTH) {
    throw new UserError(`The tool's full name may have at most ${MAX_NAME_LENGTH} characters`);
  }
}

export function validateDefinition({ description, script, parameters, schema, timeout_ms }: Definition): void {
  if (timeout_ms !== undefined) checkedTimeLimit(timeout_ms);
  if (Buffer.byteLength(script) > MAX_SCRIPT_BYTES) {
    throw new UserError(`The script may have at most ${MAX_SCRIPT_BYTES / 2 ** 20} MB`);
  }
  if (description.length > MAX_DESCRIPTION_LENGTH) {
    throw new UserError(`The description may have at most ${MAX_DESCRIPTION_LENGTH} characters`);
  }
  if (schema && parameters?.length) throw new UserError('Give either parameters or a schema, not both');
  const names = schema ? propertiesOf(schema).map(([name]) => name) : (parameters ?? []).map(({ name }) => name);
  if (names.length > MAX_PARAMETERS) throw new UserError(`A tool may have at most ${MAX_PARAMETERS} parameters`);
  for (const [index, name] of names.entries()) {
    if (!/^[\p{L}\p{N}_.-]+$/u.test(name)) {
      throw new UserError(
        `The parameter ${quote(name)} names a variable, so it may hold only letters, digits, _, - and dots`,
      );
    }
    if (names.indexOf(name) !== index) throw new UserError(`The parameter ${quote(name)} is declared twice`);
  }
  if (schema && schema.type !== 'object') throw new UserError('The schema must have "type": "object"');
  try {
    if (schema) compileCheck(schema);
  } catch (error) {
    throw new UserError(`The schema is not valid: ${(error as Error).message}`);
  }
}

/** Gives notes on a script that compiles, and may not do what its writer meant. */
export async function validateSyntax(
  runner: ScriptRunner,
  definition: Definition,
  context: CallContext,
): Promise<string[]> {
  const { script, language = DEFAULT_LANGUAGE } = definition;
  const check = LANGUAGES[language].syntaxCheck(asSourced(script));
  const result = await runner.run({ language, ...check }, context);
  const text = textOf(result);
  if (text === '') return [];
  if (check.checkOnly && !result.isError) return [text];
  const isMistake = !result.isError || (check.checkOnly && text.startsWith('Error at '));
  if (!isMistake) throw new UserError(`The script could not be checked: ${text}`);
  const hint = definition.language ? '' : '. It was read as Tcl; for JavaScript, add "language": "js".';
  throw new UserError(`The script has a syntax error at ${text.replace(/^Error at /, '')}${hint}`);
}

/** Calls a tool that is not saved yet with each of its examples. */
export async function validateExamples(
  { examples = [], language = DEFAULT_LANGUAGE }: SavedTool,
  call: (args: JsonObject) => MaybePromise<ToolResult>,
): Promise<void> {
  if (examples.length > MAX_EXAMPLES) throw new UserError(`A tool may have at most ${MAX_EXAMPLES} examples`);
  for (const [index, { arguments: args = {}, expected }] of examples.entries()) {
    const failed = (how: string): UserError => new UserError(`Example ${index + 1} ${how}`);
    let result: ToolResult;
    try {
      result = await call(args);
    } catch (error) {
      const { kind, message } = error as CallRejected;
      if (kind !== 'invalid') throw failed(`could not be run: ${message}`);
      const detail = message.replace(/^Invalid arguments for \S+ |\.$/g, '');
      throw failed(`has invalid arguments: ${detail}`);
    }
    if (result.isError) throw failed(`failed: ${textOf(result)}`);
    if (expected === undefined) continue;
    // A further block holds remarks, which are no part of the value.
    const text = result.content[0]?.text ?? '';
    const wanted = LANGUAGES[language].toText(expected);
    const isSame = text.trimEnd() === wanted.trimEnd() || LANGUAGES[language].standsFor(text, expected);
    if (!isSame) throw failed(`gave ${quote(text)}, not ${quote(wanted)}`);
  }
}
