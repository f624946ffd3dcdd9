// Bundled on its own and loaded on first use, because ajv's compiler is large.
import { Ajv } from 'ajv';
import { Ajv2019 } from 'ajv/dist/2019.js';
import { Ajv2020, type Options, type ValidateFunction } from 'ajv/dist/2020.js';
import type { JsonObject } from '../base/json.ts';
import { TookTooLong, withTimeLimit } from '../base/time-limit.ts';

/** `verbose` puts the offending value in an error. Formats and unknown keywords are annotations, as the dialect says. */
export const AJV_OPTIONS: Options = { strict: false, verbose: true, validateFormats: false, logger: false };

const MAX_SCHEMA_LENGTH = 256 * 1024;
const COMPILE_LIMIT_MS = 2000;
/** With these, the time to validate can grow much faster than the arguments. */
const COSTLY_KEYWORD = /"(pattern|patternProperties|uniqueItems|\$ref|\$dynamicRef|\$recursiveRef)":/;

function compileInTime(compile: () => ValidateFunction): ValidateFunction {
  try {
    return withTimeLimit(COMPILE_LIMIT_MS, compile);
  } catch (error) {
    if (!(error instanceof TookTooLong)) throw error;
    throw new Error(`compiling it ${error.message}; simplify its patterns and references`);
  }
}

function dialectOf(uri: unknown): typeof Ajv | typeof Ajv2019 | typeof Ajv2020 {
  if (uri === undefined || /2020-12/.test(String(uri))) return Ajv2020;
  if (/2019-09/.test(String(uri))) return Ajv2019;
  if (/draft-0[67]/.test(String(uri))) return Ajv;
  throw new Error('its $schema is none of 2020-12, 2019-09 and draft-07');
}

/** Compiles an untrusted schema, or throws. Applying the result gives 'too slow' if it takes over `limitMs`. */
export function compileSchema(
  { $schema, $async: _, ...schema }: JsonObject,
  limitMs: number,
): (args: unknown) => ValidateFunction['errors'] | 'too slow' {
  const text = JSON.stringify(schema);
  if (text.length > MAX_SCHEMA_LENGTH) throw new Error(`it is larger than ${MAX_SCHEMA_LENGTH / 1024} KB`);
  const Dialect = dialectOf($schema);
  // An instance of its own keeps one schema's `$id`s from another, and goes away with the tool.
  const ajv = new Dialect({ ...AJV_OPTIONS, validateSchema: false, ownProperties: true });
  const validate = compileInTime(() => ajv.compile(schema));
  const errorsIn = (args: unknown): ValidateFunction['errors'] => (validate(args) ? undefined : validate.errors);
  if (!COSTLY_KEYWORD.test(text)) return errorsIn;
  return (args) => {
    try {
      return withTimeLimit(limitMs, () => errorsIn(args));
    } catch (error) {
      if (error instanceof TookTooLong) return 'too slow';
      throw error;
    }
  };
}
