// Chooses among the media types of a request's body and of a reply.
import { stringifyExactCopies } from '../../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../../base/json.ts';
import { type Body, type Encoding, isJsonType, isTextType, MEDIA_TYPE } from '../operation.ts';
import { FILE_SCHEMA, isFile, OPEN_PARTS_SCHEMA, type Schemas } from './schemas.ts';

const BEST_FIRST: Body['kind'][] = ['json', 'form', 'multipart', 'text', 'bytes'];

export const entriesOf = (holder: unknown): [string, JsonObject][] =>
  Object.entries(isObject(holder) ? holder : {}).map(([key, value]) => [key, isObject(value) ? value : {}]);

/** What is no media type, such as `PDF` or the empty string, says nothing of the content. */
const mediaIn = (content: unknown): [string, JsonObject][] =>
  entriesOf(content).map(([type, media]) => [MEDIA_TYPE.test(type.replaceAll('*', 'x')) ? type : '*/*', media]);

/** A form is given as an object, even where its description calls it a string or a file. */
function namesNoFields(schema: unknown, schemas: Schemas): boolean {
  const { type = 'object' } = schemas.resolve(schema);
  return schema === undefined || ![type].flat().includes('object');
}

export function encodingIn({ style, explode, allowReserved, contentType }: JsonObject): Encoding {
  return {
    style: typeof style === 'string' ? style : undefined,
    explode: typeof explode === 'boolean' ? explode : undefined,
    allowReserved: allowReserved === true || undefined,
    contentType: typeof contentType === 'string' ? contentType.split(',')[0] : undefined,
  };
}

function fieldsOf({ schema, encoding }: JsonObject, schemas: Schemas): NonNullable<Body['fields']> {
  const fields = new Map(entriesOf(encoding).map(([name, each]): [string, object] => [name, encodingIn(each)]));
  for (const [name, property] of schemas.branchesOf(schema).flatMap(({ properties }) => entriesOf(properties))) {
    const branches = schemas.branchesOf(property);
    const isList = branches.some(({ items }) => isFile(schemas.resolve(items)));
    if (isList || branches.some(isFile)) fields.set(name, { ...fields.get(name), isFile: true, isList });
  }
  return Object.fromEntries(fields);
}

function bodyFor(type: string, media: JsonObject, schemas: Schemas): Body {
  const isBytes = isFile(schemas.resolve(media.schema));
  if (/^multipart\/form-data/i.test(type) || (/^multipart\//i.test(type) && !isBytes)) {
    return { kind: 'multipart', contentType: type.replace(/;.*/, ''), fields: fieldsOf(media, schemas) };
  }
  if (/urlencoded/i.test(type)) return { kind: 'form', contentType: type, fields: fieldsOf(media, schemas) };
  const isOpen = type.includes('*');
  const mayBeJson = isJsonType(type) || (/^(\*|application)\/\*/.test(type) && media.schema !== undefined);
  if (mayBeJson && !isBytes) return { kind: 'json', contentType: isOpen ? 'application/json' : type };
  if (isTextType(type)) return { kind: 'text', contentType: isOpen ? 'text/plain' : type };
  return { kind: 'bytes', contentType: isOpen ? 'application/octet-stream' : type };
}

/** A body that can carry files is best, and then plain JSON. JSON Patch takes only a list of steps. */
function rankOf({ kind, contentType, fields = {} }: Body): number {
  if (kind === 'multipart' && Object.values(fields).some((field) => field.isFile)) return -2;
  if (contentType.includes('json-patch')) return 0.5;
  return contentType === 'application/json' ? -1 : BEST_FIRST.indexOf(kind);
}

export interface ChosenBody {
  body: Body;
  schema: JsonObject;
  /** The media types that a caller may choose from, since the body is written alike for all of them. */
  types: string[];
}

export function chooseBody(content: unknown, schemas: Schemas): ChosenBody {
  const offered = mediaIn(content).map(([type, media]) => ({ type, media, body: bodyFor(type, media, schemas) }));
  const [best] = offered.sort((one, other) => rankOf(one.body) - rankOf(other.body));
  if (best === undefined) return { body: { kind: 'json', contentType: 'application/json' }, schema: {}, types: [] };
  const { body, media } = best;
  const alike = offered.filter((each) => each.body.kind === body.kind);
  const types = alike.map(({ type }) => type);
  const isOpen = namesNoFields(media.schema, schemas);
  switch (body.kind) {
    case 'bytes':
      return { body, schema: FILE_SCHEMA, types };
    case 'text':
      return { body, schema: { type: 'string', description: body.contentType }, types };
    case 'form':
      return { body, schema: isOpen ? { type: 'object' } : schemas.convert(media.schema, 'input'), types: [] };
    case 'multipart':
      return { body, schema: isOpen ? OPEN_PARTS_SCHEMA : schemas.convert(media.schema, 'multipart'), types: [] };
    case 'json': {
      // A type with a suffix, such as each of Kubernetes' kinds of patch, gives the same JSON another meaning.
      const choices = alike.filter((each) => each === best || /^[^*]+\+json/.test(each.type));
      const converted = choices.map((each) => schemas.convert(each.media.schema, 'input'));
      const anyOf = [...new Map(converted.map((each) => [stringifyExactCopies(each), each])).values()];
      const schema = anyOf.length > 1 ? { anyOf } : (anyOf[0] as JsonObject);
      return { body, schema, types: choices.map((each) => each.body.contentType) };
    }
  }
}

export interface ChosenReply {
  accept: string;
  /** Not set for a reply that is not JSON. */
  schema: JsonObject | undefined;
  /** The media types that a caller may ask for. */
  types: string[];
}

/** `contents` has the `content` of each response that is a success. */
export function chooseReply(contents: unknown[], schemas: Schemas): ChosenReply {
  const offered = contents.flatMap(mediaIn);
  const json =
    offered.find(([type]) => type === 'application/json') ??
    offered.find(([type, { schema }]) => isJsonType(type) || (type === '*/*' && !isFile(schemas.resolve(schema))));
  const [type = '*/*', media] = json ?? offered[0] ?? [];
  const types = [...new Set(offered.map(([each]) => each))];
  const hasRealChoice = types.length > 1 && types.some((each) => !isJsonType(each) && !/xml|\*/.test(each));
  const preferred = type === '*/*' ? 'application/json' : type;
  const schema = json && schemas.convert(media?.schema, 'result');
  return {
    accept: preferred,
    schema: offered.length > 0 ? schema : {},
    types: hasRealChoice ? types : [],
  };
}
