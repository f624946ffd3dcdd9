import type { ErrorObject, ValidateFunction } from 'ajv';
import precompiled from '#validators';
import { builtFile } from '../product.ts';
import type * as SchemaCompiler from './schema-compiler.ts';
import { isObject, type JsonObject } from './tool.ts';

export function validatorFor(schema: JsonObject): ValidateFunction {
  const known = precompiled[JSON.stringify(schema)];
  if (known) return known;
  const load = process.getBuiltinModule('node:module').createRequire(import.meta.filename);
  return (load(builtFile('schema-compiler.cjs')) as typeof SchemaCompiler).compileSchema(schema);
}

function typeOf(value: unknown): string {
  return value === null ? 'null' : Array.isArray(value) ? 'array' : typeof value;
}

/** Names the field and what was expected. It never quotes the value, which may be a secret. */
export function explainInvalid({ instancePath, keyword, params, message, data, parentSchema }: ErrorObject): string {
  const path = instancePath
    .split('/')
    .slice(1)
    .map((part) => part.replaceAll('~1', '/').replaceAll('~0', '~'));
  const field = (...more: string[]): string =>
    path.length + more.length > 0 ? `"${[...path, ...more].join('.')}"` : 'the arguments';
  switch (keyword) {
    case 'required': {
      const property: unknown = parentSchema?.properties?.[params.missingProperty];
      return `${field(params.missingProperty)} is required${isObject(property) && property.type ? ` (${property.type})` : ''}`;
    }
    case 'additionalProperties':
      return `${field(params.additionalProperty)} is not known; expected ${Object.keys(parentSchema?.properties ?? {}).join(', ') || 'no fields'}`;
    case 'type':
      return `${field()} must be ${[params.type].flat().join(' or ')}, not ${typeOf(data)}`;
    case 'enum':
      return `${field()} must be one of ${JSON.stringify(params.allowedValues)}`;
    case 'const':
      return `${field()} must be ${JSON.stringify(params.allowedValue)}`;
    default:
      return `${field()} ${message}`;
  }
}
