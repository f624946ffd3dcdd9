// The path of an operation and its parameters. Real descriptions write more in a path than OpenAPI allows.
import type { JsonObject } from '../../../base/json.ts';

const STRING: JsonObject = { type: 'string' };

export const keyOf = (place: unknown, name: unknown): string =>
  `${place} ${place === 'header' ? String(name).toLowerCase() : name}`;

export interface Template {
  /** With `{name}` for each parameter in the path, and any fixed query. */
  path: string;
  parameters: JsonObject[];
}

/** Each variable gets a parameter, declared or not. Of two that are declared alike, the later one holds. */
export function templateOf(written: string, declared: JsonObject[]): Template {
  const inPath = new Map(declared.filter((each) => each.in === 'path').map((each) => [String(each.name), each]));
  const variable = (name: string): JsonObject => inPath.get(name) ?? { name, in: 'path', schema: STRING };
  const inQuery: JsonObject[] = [];
  const path = written
    // A fragment tells apart operations with one path.
    .replace(/#.*/s, '')
    .replace(/^\/?/, '/')
    .replace(/(?<=\/):(\w+)/g, (whole, name) => (inPath.has(name) ? `{${name}}` : whole))
    .replace(/\{[?&]([^}]*)\}/g, (_, names: string) => {
      inQuery.push(...names.split(',').map((name) => ({ name, in: 'query', schema: STRING })));
      return '';
    })
    .replace(/(?<=[?&])([^=&{}/]+)=\{([^}]+)\}(&|$)/g, (_, name, value) => {
      inQuery.push({ required: true, ...variable(value), name, in: 'query' });
      return '';
    })
    .replace(/[?&]$/, '');
  const variables = [...path.matchAll(/\{([^}]+)\}/g)].map(([, name]) => variable(name as string));
  const all = [...variables, ...inQuery, ...declared.filter((each) => each.in !== 'path')];
  return { path, parameters: [...new Map(all.map((each) => [keyOf(each.in, each.name), each])).values()] };
}
