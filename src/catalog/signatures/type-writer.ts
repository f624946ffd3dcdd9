// Writes a JSON Schema as a TypeScript type. Where it cannot be exact, the type accepts more than the schema does.
import { withBigIntAt } from '../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../base/json.ts';
import { docComment } from './doc-comment.ts';
import type { References } from './references.ts';
import {
  indented,
  intersection,
  memberName,
  NEVER,
  omitted,
  operand,
  quoted,
  type Type,
  UNKNOWN,
  union,
} from './syntax.ts';

/** A subschema counts for this many characters at least, so that the limit on length also bounds the work. */
const SCHEMA_COST = 8;
const NULL: Type = { text: 'null' };
const LONG_INTEGER: Type = { text: 'number | bigint', operator: '|' };
const ANY_KEY = '[key: string]: unknown';
const ANY_OBJECT: Type = { text: `{ ${ANY_KEY} }` };
const ANY_ARRAY: Type = { text: 'unknown[]' };
const SCALARS: ReadonlyMap<unknown, Type> = new Map([
  ['string', { text: 'string' }],
  ['number', { text: 'number' }],
  ['integer', { text: 'number' }],
  ['boolean', { text: 'boolean' }],
  ['null', NULL],
]);

export interface Style {
  /** With comments, each property has a line of its own. Without, the type is one line. */
  readonly hasComments: boolean;
  readonly maxDepth: number;
  /** About how many characters may be written. */
  readonly maxLength: number;
  /** An argument that is a 64-bit integer may need a BigInt. A result's type stays one that arithmetic accepts. */
  readonly isForArguments?: boolean;
}

function typeNamesOf(schema: JsonObject): unknown[] {
  if (Array.isArray(schema.type)) return [...new Set(schema.type)];
  if (schema.type !== undefined) return [schema.type];
  if (schema.items || schema.prefixItems) return ['array'];
  const { properties, additionalProperties, patternProperties, required } = schema;
  return properties || additionalProperties || patternProperties || Array.isArray(required) ? ['object'] : [];
}

/** Writes the type of one schema, once. */
export class TypeWriter {
  /** The named types that it refers to, as `type A = …;`. */
  readonly definitions: string[] = [];
  /** Whether the writer ran out of room. Less depth may then show more of the outer properties. */
  isCut = false;
  readonly #references: References;
  readonly #style: Style;
  readonly #newName: (reference: string) => string;
  readonly #names: Map<JsonObject, { name: string; depth: number }> = new Map();
  #room: number;

  constructor(references: References, style: Style, newName: (reference: string) => string) {
    this.#references = references;
    this.#style = style;
    this.#newName = newName;
    this.#room = style.maxLength;
  }

  write(): string {
    const { text } = this.#type(this.#references.root, 0);
    // The loop also reaches the names that it adds.
    for (const [schema, { name, depth }] of this.#names) {
      const isCircular = !this.isCut && this.#references.mayBeCircular(schema);
      const type = isCircular ? omitted('circular or too large') : this.#type(schema, depth);
      this.definitions.push(`${this.#comment(schema)}type ${name} = ${type.text};`);
    }
    return text;
  }

  /** Returns false if there was no room. */
  #spend(length: number): boolean {
    if (length > this.#room) this.isCut = true;
    else this.#room -= length;
    return !this.isCut;
  }

  #comment(schema: unknown): string {
    if (!this.#style.hasComments || this.isCut) return '';
    const comment = docComment(schema);
    return this.#spend(comment.length) ? comment : '';
  }

  #type(schema: unknown, depth: number, nesting = 0): Type {
    if (!this.#spend(SCHEMA_COST)) return omitted('too long');
    if (!isObject(schema)) return schema === false ? NEVER : UNKNOWN;
    if (nesting > this.#style.maxDepth + 2) return omitted('too deep');
    const composed = this.#composed(schema, depth, nesting + 1);
    const own = this.#ownType(schema, depth);
    // Beside `anyOf`, a bare `type: object` would only hide misspelt keys.
    const isRedundant = composed !== UNKNOWN && (own === ANY_OBJECT || own === ANY_ARRAY);
    const type = isRedundant ? composed : intersection([own, composed]);
    return schema.nullable === true ? union([type, NULL]) : type;
  }

  #composed({ $ref, anyOf, oneOf, allOf }: JsonObject, depth: number, nesting: number): Type {
    const typeOf = (branch: unknown): Type => this.#type(branch, depth, nesting);
    const parts = typeof $ref === 'string' ? [this.#reference($ref, depth)] : [];
    for (const branches of [anyOf, oneOf]) {
      if (Array.isArray(branches) && branches.length > 0) parts.push(union(this.#each(branches, typeOf)));
    }
    if (Array.isArray(allOf)) parts.push(...this.#each(allOf, typeOf));
    return intersection(parts);
  }

  /** As many as there is room for, and then one that stands for the rest. */
  #each(items: unknown[], typeOf: (item: unknown) => Type): Type[] {
    const types: Type[] = [];
    for (const item of items) {
      if (this.isCut) return [...types, omitted(`${items.length - types.length} more`)];
      types.push(typeOf(item));
    }
    return types;
  }

  /** A name is written once however often it is used, which covers recursion and keeps the size linear. */
  #reference(reference: string, depth: number): Type {
    const target = this.#references.resolve(reference);
    if (target === undefined) return omitted('unresolved $ref');
    if (!isObject(target)) return target === false ? NEVER : UNKNOWN;
    const known = this.#names.get(target);
    const name = known?.name ?? this.#newName(reference);
    if (!this.#spend(known ? name.length : 2 * name.length + SCHEMA_COST)) return omitted('too long');
    if (!known) this.#names.set(target, { name, depth });
    return { text: name };
  }

  #ownType(schema: JsonObject, depth: number): Type {
    if (schema.const !== undefined) return this.#choices([withBigIntAt(schema, 'const')]);
    const choices = schema.enum;
    if (Array.isArray(choices) && choices.length > 0)
      return this.#choices(choices.map((_, index) => withBigIntAt(choices, index)));
    const names = typeNamesOf(schema);
    if (names.length === 0) return UNKNOWN;
    return union(this.#each(names, (name) => this.#typeNamed(name, schema, depth)));
  }

  #typeNamed(name: unknown, schema: JsonObject, depth: number): Type {
    this.#spend(1);
    if (name === 'integer' && schema.format === 'int64' && this.#style.isForArguments) return LONG_INTEGER;
    if (name !== 'object' && name !== 'array') return SCALARS.get(name) ?? UNKNOWN;
    if (depth >= this.#style.maxDepth) return omitted('too deep', name === 'array' ? ANY_ARRAY : ANY_OBJECT);
    return name === 'array' ? this.#array(schema, depth + 1) : this.#object(schema, depth + 1);
  }

  /** A long list, as of time zones, may take only half of the room. */
  #choices(values: unknown[]): Type {
    const types: Type[] = [];
    let length = 0;
    for (const value of values) {
      if (isString(value) && value.length > this.#style.maxLength) return this.#tooManyChoices(values);
      const type = literal(value);
      length += type.text.length + 3;
      if (length > this.#style.maxLength / 2) return this.#tooManyChoices(values);
      types.push(type);
    }
    return this.#spend(length) ? union(types) : this.#tooManyChoices(values);
  }

  #tooManyChoices(values: unknown[]): Type {
    const isText = values.every(isString);
    const type = omitted(`one of ${values.length} values`, isText ? SCALARS.get('string') : UNKNOWN);
    this.#spend(type.text.length);
    return type;
  }

  #array(schema: JsonObject, depth: number): Type {
    const { items, prefixItems, additionalItems, minItems, maxItems } = schema;
    // Before 2020-12, a tuple was a list in `items`.
    const leading = Array.isArray(items) ? items : prefixItems;
    const others = Array.isArray(items) ? additionalItems : items;
    if (!Array.isArray(leading)) {
      const item = this.#type(others, depth);
      return item === UNKNOWN ? ANY_ARRAY : { text: `${operand(item)}[]` };
    }
    const types = this.#each(leading, (item) => this.#type(item, depth));
    if (this.isCut) return omitted('too long', ANY_ARRAY);
    const needed = typeof minItems === 'number' ? minItems : 0;
    const elements = types.map((type, index) => (index < needed ? type.text : `${operand(type)}?`));
    const isClosed = others === false || (typeof maxItems === 'number' && maxItems <= leading.length);
    if (!isClosed) elements.push(`...${operand(this.#type(others, depth))}[]`);
    return { text: `[${elements.join(', ')}]` };
  }

  #object(schema: JsonObject, depth: number): Type {
    const properties = isObject(schema.properties) ? schema.properties : {};
    const listed = Array.isArray(schema.required) ? schema.required : [];
    if (!this.#spend(listed.length)) return omitted('too long', ANY_OBJECT);
    const required = new Set(listed.filter(isString));
    const undescribed = [...required].filter((name) => !Object.hasOwn(properties, name));
    const names = Object.keys(properties).concat(undescribed);
    if (names.length === 0) return this.#dictionary(schema, depth);
    const members: string[] = [];
    for (const name of names) {
      const label = `${memberName(name)}${required.has(name) ? '' : '?'}: `;
      if (!this.#spend(label.length + (this.#style.hasComments ? 4 * depth : 0))) break;
      const property = Object.hasOwn(properties, name) ? properties[name] : true;
      members.push(this.#comment(property) + label + this.#type(property, depth).text);
    }
    // Other keys are accepted only where the schema mentions them, so that a misspelt one is an error.
    // Further properties are `unknown`, since TypeScript makes the named properties fit an index signature too.
    if (members.length < names.length) members.push(`${ANY_KEY} /* ${names.length - members.length} more */`);
    else if (schema.additionalProperties || schema.patternProperties) members.push(ANY_KEY);
    if (!this.#style.hasComments) return { text: `{ ${members.join('; ')} }` };
    return { text: `{\n${indented(members.join(';\n'))};\n}` };
  }

  #dictionary({ additionalProperties, patternProperties }: JsonObject, depth: number): Type {
    const schemas = isObject(patternProperties) ? Object.values(patternProperties) : [];
    if (additionalProperties !== undefined) schemas.push(additionalProperties);
    if (schemas.length === 0) return ANY_OBJECT;
    const value = union(this.#each(schemas, (each) => this.#type(each, depth)));
    return value === UNKNOWN ? ANY_OBJECT : { text: `{ [key: string]: ${value.text} }` };
  }
}

const isString = (value: unknown): value is string => typeof value === 'string';

/** An object or an array gets only its general type. */
function literal(value: unknown): Type {
  if (typeof value === 'string') return { text: quoted(value) };
  if (value === null) return NULL;
  if (typeof value === 'bigint') return { text: `${value}n` };
  if (typeof value === 'boolean' || Number.isFinite(value)) return { text: String(value) };
  if (Array.isArray(value)) return ANY_ARRAY;
  return isObject(value) ? ANY_OBJECT : UNKNOWN;
}
