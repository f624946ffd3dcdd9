// A server's settings as the texts of its form, and back.
import { type Json, tryJson } from '../../client/json.ts';
import { argumentsOf, type Typed, textAt, typedFrom } from '../../forms/arguments.ts';
import type { Field } from '../../forms/fields.ts';
import { linesOf } from '../../state/draft.ts';

export const KINDS = { command: 'A program', url: 'A remote', openapi: 'A REST API' };

export type Kind = keyof typeof KINDS;

/** Settings with fields of their own. The others get theirs from the tool's schema. */
const MAIN_SETTINGS = ['id', 'name', 'command', 'args', 'env', 'url', 'openapi', 'headers'];
const NOT_FOR: Record<Kind, string[]> = { command: ['oauth'], url: ['cwd'], openapi: ['cwd', 'era'] };

export const kindOf = (typed: Typed): Kind => (textAt(typed, 'kind') || 'command') as Kind;

export const isConfined = (typed: Typed): boolean => kindOf(typed) === 'command' && textAt(typed, 'confined') !== '';

/** The fields from the schema that apply to this kind of server. */
export function otherFields(fields: Field[], typed: Typed): Field[] {
  const leftOut = [...MAIN_SETTINGS, ...NOT_FOR[kindOf(typed)], ...(isConfined(typed) ? [] : ['confine'])];
  return fields.filter(({ name }) => !leftOut.includes(name));
}

/** The error gives a line's number, as its text may be a secret. */
function pairsIn(text: string, separator: string, label: string): Json | undefined {
  const pairs = linesOf(text).map((line, index) => {
    const at = line.indexOf(separator);
    if (at < 1) throw new Error(`Line ${index + 1} of the ${label} needs a name, then "${separator}", then a value.`);
    return [line.slice(0, at).trim(), line.slice(at + 1).trim()];
  });
  return pairs.length > 0 ? Object.fromEntries(pairs) : undefined;
}

/** A JSON array can hold what lines cannot, such as an empty argument or one with a newline. */
function argumentsIn(text: string): string[] {
  const list = tryJson(text);
  return Array.isArray(list) && list.length > 0 && list.every((each) => typeof each === 'string')
    ? list
    : linesOf(text);
}

export function settingsOf(fields: Field[], typed: Typed): Json {
  const text = (name: string): string => textAt(typed, name).trim();
  const kind = kindOf(typed);
  const target =
    kind === 'command'
      ? { command: text('command'), args: argumentsIn(text('args')), env: pairsIn(text('env'), '=', 'variables') }
      : { url: text('url') || undefined, [kind]: text(kind), headers: pairsIn(text('headers'), ':', 'headers') };
  return {
    id: text('id'),
    name: text('name') || text('id'),
    ...target,
    confine: isConfined(typed) ? {} : undefined,
    ...argumentsOf(otherFields(fields, typed), typed),
  };
}

export function typedOf(fields: Field[], settings: Json): Typed {
  const { id, name, command, args = [], env = {}, url, openapi, headers = {}, ...others } = settings;
  const pairs = (values: unknown, separator: string): string =>
    Object.entries(values as Json)
      .map((pair) => pair.join(separator))
      .join('\n');
  const lines = (args as string[]).join('\n');
  const typed = typedFrom(fields, others);
  const texts = {
    kind: openapi ? 'openapi' : command ? 'command' : 'url',
    id,
    name,
    command: command ?? '',
    url: url ?? '',
    openapi: openapi ?? '',
    args: JSON.stringify(argumentsIn(lines)) === JSON.stringify(args) ? lines : JSON.stringify(args),
    env: pairs(env, '='),
    headers: pairs(headers, ': '),
    confined: others.confine ? 'yes' : '',
  };
  return { ...typed, texts: { ...typed.texts, ...texts } };
}
