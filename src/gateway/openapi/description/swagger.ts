// Puts the parts of Swagger 2.0 that differ from OpenAPI 3 into the form of that.
import type { JsonObject } from '../../../base/json.ts';

const STYLES: Record<string, string> = { ssv: 'spaceDelimited', tsv: 'tabDelimited', pipes: 'pipeDelimited' };
const MULTIPART = 'multipart/form-data';
const FORM = 'application/x-www-form-urlencoded';

const typesIn = (given: unknown): string[] => [given ?? []].flat().map(String);

export function contentOf(types: unknown, schema: unknown): JsonObject {
  const listed = typesIn(types);
  return Object.fromEntries((listed.length > 0 ? listed : ['application/json']).map((type) => [type, { schema }]));
}

export function serversOf({ host, basePath = '', schemes }: JsonObject, from: URL): JsonObject[] {
  const listed = typesIn(schemes);
  const isPlain = listed.length > 0 ? !listed.includes('https') : from.protocol === 'http:';
  const path = `/${String(basePath).replace(/^\//, '')}`;
  return [{ url: host ? `${isPlain ? 'http' : 'https'}://${host}${path}` : path }];
}

function encodingOf({ type, collectionFormat, in: place }: JsonObject): JsonObject {
  if (type !== 'array') return {};
  const usual = place === 'path' || place === 'header' ? 'simple' : 'form';
  return { style: STYLES[String(collectionFormat)] ?? usual, explode: collectionFormat === 'multi' };
}

/** A parameter has the keywords of its schema among its own. */
const schemaOf = (parameter: JsonObject): unknown => parameter.schema ?? { ...parameter, required: undefined };

export function upgradedParameter(parameter: JsonObject): JsonObject {
  const itemStyle = encodingOf(Object(parameter.items)).style;
  return { ...parameter, ...encodingOf(parameter), itemStyle, schema: schemaOf(parameter) };
}

export function requestBodyOf(parameters: JsonObject[], consumes: unknown): JsonObject | undefined {
  const body = parameters.find((parameter) => parameter.in === 'body');
  if (body) return { ...body, content: contentOf(consumes, body.schema) };
  const fields = parameters.filter((parameter) => parameter.in === 'formData');
  if (fields.length === 0) return undefined;
  const byName = (valueFor: (field: JsonObject) => unknown): JsonObject =>
    Object.fromEntries(fields.map((field) => [field.name, valueFor(field)]));
  const required = fields.filter((field) => field.required).map(({ name }) => name);
  const types = typesIn(consumes);
  const isMultipart =
    fields.some(({ type }) => type === 'file') || (types.includes(MULTIPART) && !types.includes(FORM));
  const media = { schema: { type: 'object', properties: byName(schemaOf), required }, encoding: byName(encodingOf) };
  return { required: required.length > 0, content: { [isMultipart ? MULTIPART : FORM]: media } };
}
