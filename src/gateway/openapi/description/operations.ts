// Reads one operation of a description.
import { isObject, type JsonObject, scalarText } from '../../../base/json.ts';
import { type Body, isJsonType, type Operation, type Parameter } from '../operation.ts';
import { type Bases, baseOfOperation } from './addresses.ts';
import type { Documents } from './documents.ts';
import { chooseBody, chooseReply, encodingIn, entriesOf } from './media.ts';
import type { Schemas } from './schemas.ts';
import { contentOf, requestBodyOf, upgradedParameter } from './swagger.ts';
import { keyOf, templateOf } from './template.ts';

const PLACES: readonly unknown[] = ['path', 'query', 'header', 'cookie'];
/** Headers that carry Pinion's key, say where a request goes, or frame it. No caller may set one. */
const OWN_HEADER =
  /^(accept-encoding|(proxy-)?authorization|connection|content-(length|type)|cookie|expect|host|keep-alive|te|transfer-encoding|upgrade)$/i;
const ACCEPT = 'header accept';
const AUTHORIZATION = 'header authorization';
/** Slack's description, like others, requires as a parameter the token that `Authorization` may carry instead. */
const TOKEN = /^((access|auth)[_-]?)?token$/i;
const HEADER_NAME = /^[\w!#$%&'*+.^`|~-]+$/;
/** What hosts accept as the name of an argument. */
const ARGUMENT = /^[\w.-]{1,64}$/;
const WITH_BODY: readonly string[] = ['POST', 'PUT', 'PATCH'];
/** A generated description often leaves out a body. One is taken, but not shown, since most such routes want none. */
const UNDECLARED_BODY: Body = { kind: 'json', contentType: 'application/json' };
const NO_AUTHORIZATION = 'The header Authorization is required, and no caller may set it. Give it with --header';

/** What all the operations of a description share. */
export interface Description {
  root: JsonObject;
  documents: Documents;
  schemas: Schemas;
  bases: Bases;
  /** The parameters that the server's settings give a value, as `keyOf` writes them. */
  given: Set<string>;
  /** The problems that concern no single operation. */
  notes: Set<string>;
}

/** An operation as it stands in a description. */
export interface Written {
  method: string;
  path: string;
  pathItem: JsonObject;
  operation: JsonObject;
}

/** The arguments of a tool, as they are gathered. */
class Arguments {
  readonly parameters: Parameter[] = [];
  readonly #properties: Map<string, JsonObject> = new Map();
  readonly #required: string[] = [];

  get schema(): JsonObject {
    const required = this.#required.length > 0 ? this.#required : undefined;
    return { type: 'object', properties: Object.fromEntries(this.#properties), required };
  }

  /** Gives the argument's name. The description of `declared` comes before that of its schema. */
  add(name: string, place: string, schema: JsonObject, declared: JsonObject = {}): string {
    const isFit = ARGUMENT.test(name) && name !== '__proto__';
    const clean = isFit
      ? name
      : name
          .replace(/[^a-z\d.-]+/gi, '_')
          .replace(/^_|_$/g, '')
          .slice(0, 52) || place;
    let argument = this.#properties.has(clean) ? `${clean.slice(0, 52)}_${place}` : clean;
    for (let count = 2; this.#properties.has(argument); count++) argument = `${clean.slice(0, 52)}_${place}${count}`;
    const origin = argument === name ? '' : `The ${place} parameter ${name}.`;
    const description = [origin, scalarText(declared.description) || schema.description].filter(Boolean).join(' ');
    this.#properties.set(argument, { ...schema, description: description || undefined });
    if (place === 'path' || declared.required === true) this.#required.push(argument);
    return argument;
  }

  addParameter(declared: JsonObject, schemas: Schemas): void {
    const name = scalarText(declared.name);
    const place = declared.in as Parameter['in'];
    if (name === '') return void schemas.problems.add('a parameter has no name');
    if (!PLACES.includes(place)) throw new Error(`the parameter ${name} has no place that is known`);
    if (place !== 'path' && place !== 'query' && !HEADER_NAME.test(name)) {
      throw new Error(`${JSON.stringify(name)} is not valid as the name of a ${place}`);
    }
    const [contentType, media = declared] = entriesOf(declared.content)[0] ?? [];
    const node = media.schema ?? { type: declared.type };
    const types = schemas.branchesOf(node).flatMap(({ type, properties }) => (properties ? 'object' : (type ?? [])));
    const takes = ['array', 'object'].filter((type) => types.length === 0 || types.includes(type));
    const argument = this.add(name, place, schemas.convert(node, 'input'), declared);
    const encoding = contentType && isJsonType(contentType) ? { contentType } : encodingIn(declared);
    const itemStyle = declared.itemStyle as string | undefined;
    this.parameters.push({ argument, name, in: place, takes, ...encoding, itemStyle });
  }

  /** Lets a caller choose a media type, where there is a choice. */
  addChoice(argument: string, header: string, types: string[], usual: string | undefined): void {
    const isOpen = types.some((type) => type.includes('*'));
    if (types.length < 2 && !isOpen) return;
    const description = `The ${header} header${isOpen ? `: ${types.join(', ')}` : ''}`;
    const schema = { type: 'string', description, enum: isOpen ? undefined : types, default: usual };
    this.parameters.push({ argument: this.add(argument, 'header', schema), name: header, in: 'header', takes: [] });
  }
}

function successContents({ root, documents }: Description, operation: JsonObject): unknown[] {
  const responses = entriesOf(operation.responses);
  const successes = responses.filter(([status]) => status.startsWith('2'));
  const chosen = successes.length > 0 ? successes : responses.filter(([status]) => status === 'default');
  return chosen.map(([, response]) => {
    const { schema, content } = documents.resolve(response);
    return schema ? contentOf(operation.produces ?? root.produces, schema) : content;
  });
}

const isEmptyObject = ({ properties, additionalProperties }: JsonObject): boolean =>
  additionalProperties === false && entriesOf(properties).length === 0;

/** Throws the reason if the operation cannot be called. */
export function readOperation(description: Description, written: Written): Operation {
  const { root, documents, schemas, bases, given, notes } = description;
  const { method, pathItem, operation } = written;
  const declared = [pathItem.parameters ?? [], operation.parameters ?? []]
    .flat()
    .map((each) => documents.resolve(each));
  const { path, parameters: all } = templateOf(written.path, declared);
  const requestBody = isObject(operation.requestBody)
    ? documents.resolve(operation.requestBody)
    : requestBodyOf(all, operation.consumes ?? root.consumes);
  const args = new Arguments();
  const offered = requestBody && chooseBody(requestBody.content, schemas);
  // Stripe gives each GET a body that can hold nothing.
  const chosen = offered && method === 'GET' && isEmptyObject(offered.schema) ? undefined : offered;
  if (chosen) args.add('body', 'body', chosen.schema, requestBody);
  for (const parameter of all) {
    const { name, in: place } = parameter;
    if (parameter.required && keyOf(place, name) === AUTHORIZATION && !given.has(AUTHORIZATION))
      notes.add(NO_AUTHORIZATION);
    const isSet = given.has(keyOf(place, name)) || (place === 'header' && OWN_HEADER.test(String(name)));
    if (isSet || place === 'body' || place === 'formData') continue;
    const required = parameter.required === true && !(given.has(AUTHORIZATION) && TOKEN.test(String(name)));
    args.addParameter({ ...(root.swagger ? upgradedParameter(parameter) : parameter), required }, schemas);
  }
  let contents: unknown[] = [];
  try {
    contents = successContents(description, operation);
  } catch (error) {
    schemas.problems.add((error as Error).message);
  }
  const reply = chooseReply(contents, schemas);
  args.addChoice('content_type', 'Content-Type', chosen?.types ?? [], chosen?.body.contentType);
  const declaresAccept = all.some((each) => keyOf(each.in, each.name) === ACCEPT);
  if (!given.has(ACCEPT) && !declaresAccept) args.addChoice('accept', 'Accept', reply.types, reply.accept);
  const { body, ...parameters } = args.schema.properties as JsonObject;
  return {
    method,
    path,
    base: baseOfOperation(operation.servers ?? pathItem.servers, bases),
    parameters: args.parameters,
    body: chosen?.body ?? (WITH_BODY.includes(method) && body === undefined ? UNDECLARED_BODY : undefined),
    // A description may be wrong about what its API gives, which must not cost a 406.
    accept: declaresAccept ? reply.accept : `${reply.accept}, */*;q=0.5`,
    input: { ...args.schema, properties: { ...parameters, body } },
    result: reply.schema,
  };
}
