// Bundled on its own and loaded on first use, because ajv's compiler is large.
import { createContext, Script } from 'node:vm';
import { Ajv } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020, type Options, type ValidateFunction } from 'ajv/dist/2020.js';
import type { JsonObject } from '../base/json.ts';

/** `verbose` puts the offending value in an error. Formats and unknown keywords are annotations, as the dialect says. */
export const AJV_OPTIONS: Options = { strict: false, verbose: true, validateFormats: false, logger: false };

const MAX_SCHEMA_LENGTH = 256 * 1024;
const COMPILE_LIMIT_MS = 2000;
const VALIDATE_LIMIT_MS = 250;
/** With these, the time to validate can grow much faster than the arguments. */
const COSTLY_KEYWORD = /"(pattern|patternProperties|uniqueItems|\$ref|\$dynamicRef|\$recursiveRef)":/;

const vmContext: { work?: () => unknown } = createContext({});
const runWork = new Script('work()');

/** Runs `work` through `node:vm`, whose timeout can interrupt synchronous code. */
function withTimeLimit<Value>(limitMs: number, what: string, work: () => Value): Value {
  vmContext.work = work;
  try {
    return runWork.runInContext(vmContext, { timeout: limitMs });
  } catch (error) {
    if ((error as NodeJS.ErrnoException).code !== 'ERR_SCRIPT_EXECUTION_TIMEOUT') throw error;
    throw new Error(`${what} took over ${limitMs} ms; simplify its patterns and references`);
  } finally {
    vmContext.work = undefined;
  }
}

function dialectOf(uri: unknown): typeof Ajv | typeof Ajv2019 | typeof Ajv2020 {
  if (uri === undefined || /2020-12/.test(String(uri))) return Ajv2020;
  if (/2019-09/.test(String(uri))) return Ajv2019;
  if (/draft-0[67]/.test(String(uri))) return Ajv;
  throw new Error('its $schema is none of 2020-12, 2019-09 and draft-07');
}

/** Compiles an untrusted schema. Compiling and validating both have time limits, and both may throw. */
export function compileSchema({
  $schema,
  $async: _,
  ...schema
}: JsonObject): (args: unknown) => ValidateFunction['errors'] {
  const text = JSON.stringify(schema);
  if (text.length > MAX_SCHEMA_LENGTH) throw new Error(`it is larger than ${MAX_SCHEMA_LENGTH / 1024} KB`);
  const Dialect = dialectOf($schema);
  // An instance of its own keeps one schema's `$id`s from another, and goes away with the tool.
  const ajv = new Dialect({ ...AJV_OPTIONS, validateSchema: false, ownProperties: true });
  const validate = withTimeLimit(COMPILE_LIMIT_MS, 'compiling it', () => ajv.compile(schema));
  const errorsIn = (args: unknown): ValidateFunction['errors'] => (validate(args) ? undefined : validate.errors);
  if (!COSTLY_KEYWORD.test(text)) return errorsIn;
  return (args) => withTimeLimit(VALIDATE_LIMIT_MS, 'applying it', () => errorsIn(args));
}
