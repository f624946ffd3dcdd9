// The files of a description, and the references between them.
import { statSync } from 'node:fs';
import { fileURLToPath, pathToFileURL } from 'node:url';
import { parseExact } from '../../../base/exact-json.ts';
import { isObject, type JsonObject } from '../../../base/json.ts';
import { shownUrl } from '../../../client/links/http/failures.ts';
import { Remote } from '../../../client/links/remote.ts';
import { follow } from '../../../core/schema.ts';
import { readTextFile } from '../../../store/text-file.ts';
import type { ServerConfig } from '../../settings/format.ts';
import { parseYaml } from './yaml.ts';

const MAX_BYTES = 128 * 2 ** 20;
const MAX_FILES = 5000;
const MAX_CHAIN = 64;
const FETCH_MS = 30_000;
const OUTSIDE_REFERENCE = /\$ref["']?\s*:\s*["']?[^#"'\s]/;

const shown = (url: URL): string => (url.protocol === 'file:' ? fileURLToPath(url) : shownUrl(url));

function parse(text: string): unknown {
  try {
    return parseExact(text);
  } catch {
    // JSON with a comma too many is still YAML.
  }
  try {
    return parseYaml(text);
  } catch (error) {
    // The parser's message quotes the text, which may be some other file that holds a secret.
    const line = (error as { linePos?: [{ line: number }] }).linePos?.[0].line;
    throw new Error(`it is neither JSON nor YAML${line ? ` (line ${line})` : ''}`);
  }
}

/** Every object that has a `$ref`. YAML's aliases can make circles. */
function referrersIn(root: unknown): JsonObject[] {
  const nodes = new Set([root]);
  for (const node of nodes) {
    for (const value of Object.values(node ?? {})) if (typeof value === 'object' && value !== null) nodes.add(value);
  }
  return [...nodes].filter(isObject).filter(({ $ref }) => typeof $ref === 'string');
}

export class Documents {
  readonly url: URL;
  /** When each local file was last changed. */
  readonly files: Record<string, number> = {};
  /** Each document, or why it could not be read, by its URL. The main one's is the empty string. */
  readonly #byUrl: Map<string, unknown> = new Map();
  readonly #config: ServerConfig;
  #bytesLeft = MAX_BYTES;

  constructor(config: ServerConfig) {
    const { openapi = '' } = config;
    this.url = /^https?:/i.test(openapi) ? new URL(openapi) : pathToFileURL(openapi);
    this.#config = config;
  }

  /** Gives the main document. Another that cannot be read fails only what refers to it. */
  async load(): Promise<JsonObject> {
    const wanted = new Map([['', this.url]]);
    for (const [key, url] of wanted) {
      try {
        if (this.#byUrl.size >= MAX_FILES) throw new Error(`the description has more than ${MAX_FILES} files`);
        const [text, from] = url.protocol === 'file:' ? [this.#readFile(url), url] : await this.#fetch(url);
        this.#bytesLeft -= text.length;
        const document = parse(text);
        this.#byUrl.set(key, document);
        if (key === '' && !OUTSIDE_REFERENCE.test(text)) break;
        for (const referrer of referrersIn(document)) this.#makeAbsolute(referrer, key, from, wanted);
      } catch (error) {
        const { code, message } = error as NodeJS.ErrnoException;
        const problem = new Error(
          `${shown(url)} cannot be read: ${code === 'ENOENT' ? 'there is no such file' : message}`,
        );
        if (key === '') throw new Error(`its description ${problem.message}`);
        this.#byUrl.set(key, problem);
      }
    }
    return Object(this.#byUrl.get(''));
  }

  /** What a node stands for, after any references. Throws if one leads nowhere. */
  resolve(node: unknown): JsonObject {
    let target = node;
    for (let hops = 0; isObject(target) && typeof target.$ref === 'string'; hops++) {
      const { $ref } = target;
      const [, key = '', pointer = '#'] = /^([^#]*)(#.*)?$/s.exec($ref) ?? [];
      const document = this.#byUrl.get(key);
      if (document instanceof Error) throw document;
      target = hops < MAX_CHAIN ? follow(document as JsonObject, pointer) : undefined;
      if (target === undefined) throw new Error(`the reference ${key && shown(new URL(key))}${pointer} leads nowhere`);
    }
    return isObject(target) ? target : {};
  }

  #makeAbsolute(referrer: JsonObject, ownKey: string, from: URL, wanted: Map<string, URL>): void {
    const [, address = '', pointer = ''] = /^([^#]*)(#.*)?$/s.exec(referrer.$ref as string) ?? [];
    if (address === '' || !URL.canParse(address, from.href)) {
      referrer.$ref = ownKey + (address === '' ? pointer : '#invalid');
      return;
    }
    const url = new URL(address, from);
    const isAllowed = from.protocol === 'file:' ? /^(file|https?):$/.test(url.protocol) : url.origin === from.origin;
    const key = isAllowed ? url.href : `refused:${this.#refusal(url)}`;
    referrer.$ref = (key === this.url.href ? '' : key) + pointer;
    if (isAllowed && key !== this.url.href) wanted.set(key, url);
  }

  /** Gives a key that stands for a document which may not be read from where it was referred to. */
  #refusal(url: URL): string {
    const key = encodeURIComponent(url.href);
    const why = 'a description from a URL may refer only to its own origin';
    this.#byUrl.set(`refused:${key}`, new Error(`${url.protocol}//${url.host}${url.pathname} is not read: ${why}`));
    return key;
  }

  #readFile(url: URL): string {
    const path = fileURLToPath(url);
    this.files[path] = statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;
    return readTextFile(path, this.#bytesLeft);
  }

  /** Gives the text, and where it came from. The API's keys go along only to the API's own origin. */
  async #fetch(url: URL): Promise<[string, URL]> {
    const { id, url: base, headers } = this.#config;
    const hasKeys = base !== undefined && new URL(base).origin === url.origin;
    const home = hasKeys && !url.username ? base : url.href;
    const mayFollow = (next: URL): boolean => next.origin === url.origin;
    const remote = new Remote({ id, url: home, headers: hasKeys ? headers : {}, mayFollow }, this.#bytesLeft);
    const signal = AbortSignal.timeout(FETCH_MS);
    const withKeys = new URL(url);
    if (hasKeys) withKeys.search ||= new URL(base).search;
    try {
      const accept = 'application/json, application/yaml, */*;q=0.5';
      const response = await remote.fetch({ method: 'GET', headers: { accept }, url: withKeys, signal });
      if (response.status === 200) return [new TextDecoder().decode(await response.bytes()), response.url];
      const needsUrl = base === undefined && [401, 403].includes(response.status);
      if (!needsUrl) throw await remote.failure(response);
      throw new Error(
        `it answered with HTTP ${response.status}. To send it the API's keys, give the API's base as --url`,
      );
    } catch (error) {
      throw signal.aborted ? new Error(`it did not come within ${FETCH_MS / 1000} s`) : error;
    } finally {
      remote.close();
    }
  }
}
