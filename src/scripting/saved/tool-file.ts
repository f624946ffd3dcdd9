// A .tcl, .js or .ts file that describes itself in its first comments.

import type { JsonObject } from '../../base/json.ts';
import { UserError } from '../../base/user-error.ts';
import { LATEST } from '../../core/names.ts';
import { jsonTypeOf } from '../../core/schema.ts';
import type { Language } from '../engine/job.ts';
import { DEFAULT_LANGUAGE, LANGUAGE_KEYS, LANGUAGES } from '../languages.ts';
import { asSourced } from '../source-text.ts';
import { type Parameter, schemaOf } from './parameters.ts';
import type { Definition } from './script-tool.ts';

/** `fallback` is the text of JSDoc's default value. */
type Documented = Parameter & { fallback?: string };

export function languageOf(fileName: string): Language | undefined {
  return LANGUAGE_KEYS.find((language) => LANGUAGES[language].file.extension.test(fileName));
}

/** As in JSDoc: `{integer} n`, or `{integer} [n]`, `{integer} [n=1]` or `{integer=} n` if it may be left out. */
function readJsDocParameter(text: string): Documented | undefined {
  const [, type = '', optional, name, fallback, description = ''] =
    /^\{(.+?)\}\s+(\[?)([^\s[\]=]+)(?:=(.*?)\]|\])?(?:\s+(?:- )?(.*))?$/s.exec(text) ?? [];
  if (name === undefined) return undefined;
  const plain = type
    .replace(/=$/, '')
    .replace(/^(.*\[\]|Array<.*)$/, 'array')
    .replace(/^(\{|Record<|Object\.?<).*/, 'object');
  return { name, type_name: plain, description, required: optional === '' && !type.endsWith('='), fallback };
}

/** Gives `undefined` for an expression, such as `Date.now()`, which only the script can work out. */
function readDefault(text: string, type: unknown): unknown {
  const json = text.trim().replace(/^'([^"\\]*)'$/, '"$1"');
  try {
    const value: unknown = JSON.parse(json);
    if (type === 'integer' ? Number.isSafeInteger(value) : jsonTypeOf(value) === type) return value;
    return type === 'string' && value !== null ? json : undefined;
  } catch {
    return type === 'string' && !/[('"`]|^undefined$|^$/.test(json) ? json : undefined;
  }
}

/** Only a schema can hold default values. */
function declare(documented: Documented[]): Pick<Definition, 'parameters' | 'schema'> {
  const parameters = documented.map(({ fallback: _, ...parameter }) => parameter);
  if (documented.every(({ fallback }) => fallback === undefined)) return { parameters };
  const schema = schemaOf(parameters);
  for (const { name, fallback } of documented) {
    const property = (schema.properties as Record<string, JsonObject>)[name] as JsonObject;
    if (fallback !== undefined) property.default = readDefault(fallback, property.type);
  }
  return { schema };
}

function readParameter(text: string, line: number): Documented {
  const documented = readJsDocParameter(text);
  if (documented) return documented;
  const [, declaration = '', description = ''] = /^(\S*)\s*(.*)$/s.exec(text) ?? [];
  const [name, type_name, need] = declaration.split(':');
  if (!name || name.startsWith('{')) {
    throw new UserError(`Line ${line} must be like "@param n:integer:required What it is" or "@param {integer} n"`);
  }
  return { name, type_name, description, required: need?.toLowerCase() === 'required' };
}

/** Reads the @description, @version, @timeout_ms and @param tags in the comments before the first command. */
export function parseToolFile(
  text: string,
  language: Language = DEFAULT_LANGUAGE,
): { definition: Definition; version: string } {
  const script = asSourced(text);
  const { header, marks, leadDescribes } = LANGUAGES[language].file;
  const descriptions: string[] = [];
  const parameters: Documented[] = [];
  /** The lines of a JavaScript comment before its first tag, which JSDoc takes for the description. */
  const lead: string[] = [];
  let hasTags = !leadDescribes;
  let version = LATEST;
  const limit: Pick<Definition, 'timeout_ms'> = {};
  for (const [index, line] of (header.exec(script)?.[0] ?? '').split('\n').entries()) {
    const comment = line.trim().replace(marks, '').trim();
    const [, tag = '', rest = ''] = /^@(\w+):?\s*(.*)$/s.exec(comment) ?? [];
    hasTags ||= tag !== '';
    if (!hasTags && comment !== '' && comment !== line.trim()) lead.push(comment);
    if (/^description$/i.test(tag)) descriptions.push(rest);
    else if (/^version$/i.test(tag)) version = rest.replaceAll('_', '.') || LATEST;
    else if (/^timeout_ms$/i.test(tag)) limit.timeout_ms = Number(rest);
    else if (/^param$/i.test(tag)) parameters.push(readParameter(rest, index + 1));
  }
  const definition: Definition = {
    description: (descriptions.length > 0 ? descriptions : lead).join(' '),
    script,
    ...limit,
    ...declare(parameters),
  };
  return { definition: language === DEFAULT_LANGUAGE ? definition : { ...definition, language }, version };
}
