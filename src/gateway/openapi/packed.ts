// The operations of an API stay packed, and each is parsed only when it is used: a large API has megabytes of them.
import { parseExact, stringifyExactCopies } from '../../base/exact-json.ts';
import type { JsonObject } from '../../base/json.ts';
import { memoized } from '../../base/memo.ts';
import type { Api, Operation } from './operation.ts';

/** References may lead through all of an API's schemas. Past this length, the farther ones are left open. */
const MAX_DEFINITIONS_LENGTH = 128 * 1024;
const MAX_PARSED = 64;
const REFERENCE = /"\$ref":"#\/\$defs\/([\w.-]+)"/g;
const TOO_FAR = '{"description":"Left out, since the whole schema is too large."}';
const [TAB, NEWLINE] = [0x09, 0x0a];

export const operationKey = (name: string): string => JSON.stringify(name);

/** A schema with the shared ones that it refers to, the nearest first. `find` gives the JSON of one. */
export function withDefinitions(schema: JsonObject, find: (name: string) => string | undefined): JsonObject {
  const texts = new Map<string, string>([['', stringifyExactCopies(schema)]]);
  let length = 0;
  for (const text of texts.values()) {
    for (const [, name = ''] of text.matchAll(REFERENCE)) {
      if (texts.has(name)) continue;
      const definition = find(name) ?? '{}';
      length += definition.length;
      texts.set(name, length > MAX_DEFINITIONS_LENGTH ? TOO_FAR : definition);
    }
  }
  const definitions = [...texts].slice(1).map(([name, text]) => [name, parseExact(text)]);
  return definitions.length > 0 ? { ...schema, $defs: Object.fromEntries(definitions) } : schema;
}

class Operations {
  readonly #packed: string;
  /** Unpacking again takes milliseconds, so an idle Pinion need not keep the bytes. */
  #unpacked: WeakRef<Buffer> | undefined;
  readonly #starts: Map<string, number> = new Map();
  readonly #parsed: Map<string, Operation> = new Map();

  constructor({ packed }: Api) {
    this.#packed = packed;
    const bytes = this.#bytes;
    for (let at = 0; at < bytes.length; at = bytes.indexOf(NEWLINE, at) + 1) {
      const tab = bytes.indexOf(TAB, at);
      this.#starts.set(bytes.toString('utf8', at, tab), tab + 1);
    }
  }

  get #bytes(): Buffer {
    const known = this.#unpacked?.deref();
    if (known) return known;
    const bytes = process.getBuiltinModule('node:zlib').inflateSync(Buffer.from(this.#packed, 'base64'));
    this.#unpacked = new WeakRef(bytes);
    return bytes;
  }

  /** The operation's `input` has its definitions. */
  find(name: string): Operation | undefined {
    const known = this.#parsed.get(name);
    const json = known ? undefined : this.#json(operationKey(name));
    if (json === undefined) return known;
    const operation = parseExact(json) as Operation;
    operation.input = this.complete(operation.input);
    if (this.#parsed.size === MAX_PARSED) this.#parsed.clear();
    this.#parsed.set(name, operation);
    return operation;
  }

  complete(schema: JsonObject): JsonObject {
    return withDefinitions(schema, (name) => this.#json(name));
  }

  #json(key: string): string | undefined {
    const start = this.#starts.get(key);
    return start === undefined ? undefined : this.#bytes.toString('utf8', start, this.#bytes.indexOf(NEWLINE, start));
  }
}

export const operationsOf: (api: Api) => Operations = memoized((api: Api) => new Operations(api));
