// The script in the editor, and what it would be saved as.
import { indented, isObject, type Json, tryJson } from '../client/json.ts';

export type DraftLanguage = 'js' | 'tcl';

export interface DraftParameter {
  name: string;
  type_name?: string;
  required?: boolean;
  description?: string;
}

/** The fields are those of sbin__tcl_tool_add. Those that are not texts are held as they were typed. */
export interface Draft {
  /** Tells it from the other unsaved drafts in this browser. */
  key: string;
  language: DraftLanguage;
  script: string;
  user: string;
  package: string;
  name: string;
  version: string;
  description: string;
  parameters: DraftParameter[];
  schema: string;
  examples: string;
  grants: string;
  timeout_ms: string;
  /** The failed run whose script it is. */
  resumes?: string;
  /** The saved tool that it came from, as it was then. */
  opened?: { id: string; record: Json };
  /** Whether there is work in it that is not saved. */
  isEdited: boolean;
}

export const SAMPLES: Record<DraftLanguage, string> = {
  js: "const text = '2^100 is ' + 2n ** 100n;\nreturn await tools.echo({ text });\n",
  tcl: 'set text "2^100 is [expr {2**100}]"\nmcp::call echo [list text $text]\n',
};

export const newKey = (): string => crypto.getRandomValues(new Uint32Array(2)).join('-');

export function newDraft(language: DraftLanguage = 'js'): Draft {
  const texts = { user: '', package: '', name: '', version: '', description: '', schema: '', examples: '', grants: '' };
  return {
    ...texts,
    key: newKey(),
    timeout_ms: '',
    language,
    script: SAMPLES[language],
    parameters: [],
    isEdited: false,
  };
}

export function draftOf(id: string, record: Json): Draft {
  const { user, name, version, description, script, language = 'tcl', parameters = [] } = record as Partial<Draft>;
  return {
    ...({ user, package: record.package, name, description, script } as Draft),
    key: newKey(),
    version: version === 'latest' ? '' : (version ?? ''),
    language,
    parameters,
    schema: record.schema ? indented(record.schema) : '',
    examples: record.examples ? indented(record.examples) : '',
    grants: ((record.grants ?? []) as string[]).join('\n'),
    timeout_ms: String(record.timeout_ms ?? ''),
    opened: { id, record },
    isEdited: false,
  };
}

export function toolNameOf({ user, package: group, name, version }: Draft): string {
  const suffix = version === '' || version === 'latest' ? '' : `__v${version.replaceAll('.', '_')}`;
  return `user__${user}__${group}__${name}${suffix}`;
}

export const linesOf = (text: string): string[] => text.split('\n').flatMap((line) => line.trim() || []);

function jsonIn(text: string, label: string): unknown {
  const value = tryJson(text);
  if (value === undefined && text.trim() !== '') throw new Error(`${label} is not valid JSON.`);
  return value;
}

export function timeLimitOf({ timeout_ms }: Draft): number | undefined {
  if (/^\s*\d*\s*$/.test(timeout_ms)) return Number(timeout_ms) || undefined;
  throw new Error('The time limit must be a whole number of milliseconds.');
}

/** The arguments of sbin__tcl_tool_add. A field of the opened tool that has no place in the form is kept. */
export function recordOf(draft: Draft): Json {
  const { opened, key: _key, isEdited: _isEdited, resumes: _resumes, ...fields } = draft;
  const { created_at: _createdAt, ...kept } = opened?.record ?? {};
  return {
    ...kept,
    ...fields,
    parameters: draft.parameters.length > 0 ? draft.parameters : undefined,
    schema: jsonIn(draft.schema, 'The schema'),
    examples: jsonIn(draft.examples, 'The list of examples'),
    grants: linesOf(draft.grants),
    timeout_ms: timeLimitOf(draft),
  };
}

/** The server also takes the names that tcl-mcp-server did. */
const TYPE_NAMES: [type: string, names: RegExp][] = [
  ['integer', /^(integer|int|long)$/i],
  ['number', /^(number|float|double|real)$/i],
  ['boolean', /^(boolean|bool)$/i],
  ['array', /^(array|list)$/i],
  ['object', /^(object|dict|map)$/i],
];

export const TYPES: string[] = ['string', ...TYPE_NAMES.map(([type]) => type)];

/** The schema of the arguments that the script would get. */
export function schemaOf({ schema, parameters }: Draft): Json {
  const written = tryJson(schema);
  if (isObject(written)) return written;
  const named = parameters.filter(({ name }) => name !== '');
  const properties = named.map(({ name, description, type_name = '' }) => {
    const type = TYPE_NAMES.find(([, names]) => names.test(type_name.trim()))?.[0] ?? 'string';
    return [name, { type, description }];
  });
  const required = named.filter((parameter) => parameter.required).map(({ name }) => name);
  return { properties: Object.fromEntries(properties), required };
}
