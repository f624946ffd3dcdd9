// Bundled on its own and loaded on first use, because ajv's compiler is large.
import { Ajv2020, type Options, type ValidateFunction } from 'ajv/dist/2020.js';
import type { JsonObject } from './tool.ts';

/** `verbose` puts the offending value in an error. Formats and unknown keywords are annotations, as the dialect says. */
export const AJV_OPTIONS: Options = { strict: false, verbose: true, validateFormats: false, logger: false };

export function compileSchema(schema: JsonObject): ValidateFunction {
  // An instance of its own keeps one schema's `$id`s from another, and goes away with the tool.
  return new Ajv2020(AJV_OPTIONS).compile(schema);
}
