// What a script finds besides the language and `tools`. The guest is checked against this, and `pinion types` prints it
// without this comment and the `export`s. What the DOM's types have too is declared so that the two go together.

export declare const mcp: {
  /** Calls any tool by name, and gives its whole result. A failed result is not thrown. */
  call(name: string, args?: object): Promise<WholeResult>;
  /** The names of the tools that you may call. */
  tools(): Promise<string[]>;
  resources(): Promise<{ uri: string; name: string; description?: string; mimeType?: string }[]>;
  readResource(uri: string): Promise<{ contents: ResourceContents[] }>;
  prompts(): Promise<{ name: string; description?: string; arguments?: { name: string; required?: boolean }[] }[]>;
  getPrompt(
    name: string,
    args?: object,
  ): Promise<{ description?: string; messages: { role: string; content: Block }[] }>;
  /** A result that was too large to show, as `tools.NAME()` would have given it. */
  result(id: string): Promise<Untyped>;
};

/** A saved tool's arguments. */
export declare const args: Record<string, Untyped>;

export declare const CSV: {
  /** Objects keyed by the header. Values stay strings. */
  parse(text: string, options?: { delimiter?: string; header?: true }): Record<string, string>[];
  parse(text: string, options: { delimiter?: string; header: false }): string[][];
  stringify(rows: Iterable<object>, options?: CsvFormat): string;
};

export declare const YAML: {
  parse(text: string): Untyped;
  /** One value for each document. */
  parseAll(text: string): Untyped[];
  stringify(value: unknown): string;
};

/** What `JSON.parse` gives. */
export type Untyped = ReturnType<JSON['parse']>;

export interface CsvFormat {
  delimiter?: string;
  columns?: string[];
  header?: boolean;
  escapeFormulas?: boolean;
}

export interface ResourceContents {
  uri: string;
  mimeType?: string;
  text?: string;
  /** In base64. */
  blob?: string;
}

export interface Block {
  type: string;
  text?: string;
  /** In base64. */
  data?: string;
  mimeType?: string;
  resource?: ResourceContents;
  [key: string]: unknown;
}

export interface WholeResult {
  content: Block[];
  structuredContent?: unknown;
  isError?: boolean;
  _meta?: { 'pinion/http'?: { status: number; headers: Record<string, string> }; [key: string]: unknown };
}

/** What a tool gives in place of a string, if its result has an image, audio or a binary resource. */
export interface Media extends Omit<string, never> {
  readonly content: Block[];
  /** The first such block's bytes, in base64. */
  readonly data: string;
  readonly bytes: Uint8Array;
  readonly mimeType: string | undefined;
}

/** What a failed call throws. */
export interface ToolError extends Error {
  tool?: string;
  /** The call was sent, and it is not known whether it took effect. */
  inDoubt?: true;
  /** Of a REST API's reply. */
  status?: number;
  headers?: Record<string, string>;
}

export type Bytes = ArrayBuffer | ArrayBufferView;

export interface HmacKey {
  type: string;
  extractable: boolean;
  algorithm: { name: string; hash: { name: string }; length: number };
  usages: string[];
}

export declare var crypto: Crypto;
export interface Crypto {
  readonly subtle: SubtleCrypto;
  getRandomValues<View extends ArrayBufferView>(array: View): View;
  randomUUID(): string;
}
export interface SubtleCrypto {
  /** SHA-1, SHA-256, SHA-384, SHA-512 or MD5. */
  digest(algorithm: string | { name: string }, data: Bytes): Promise<ArrayBuffer>;
  importKey(
    format: 'raw',
    key: Bytes,
    algorithm: { name: 'HMAC'; hash: string | { name: string } },
    extractable: boolean,
    usages: string[],
  ): Promise<HmacKey>;
  sign(algorithm: string | { name: string }, key: HmacKey, data: Bytes): Promise<ArrayBuffer>;
  verify(algorithm: string | { name: string }, key: HmacKey, signature: Bytes, data: Bytes): Promise<boolean>;
}

export declare var console: Console;
export interface Console {
  log(...values: unknown[]): void;
  info(...values: unknown[]): void;
  debug(...values: unknown[]): void;
  warn(...values: unknown[]): void;
  error(...values: unknown[]): void;
  trace(...values: unknown[]): void;
  dir(...values: unknown[]): void;
  table(...values: unknown[]): void;
  assert(...values: unknown[]): void;
  group(...values: unknown[]): void;
  groupEnd(): void;
  count(label?: string): void;
  countReset(label?: string): void;
  time(label?: string): void;
  timeLog(label?: string): void;
  timeEnd(label?: string): void;
}

export declare var performance: Performance;
export interface Performance {
  now(): number;
  readonly timeOrigin: number;
}

export declare function setTimeout(callback: (...args: Untyped[]) => void, ms?: number, ...args: unknown[]): number;
export declare function setInterval(callback: (...args: Untyped[]) => void, ms?: number, ...args: unknown[]): number;
export declare function clearTimeout(id: number | undefined): void;
export declare function clearInterval(id: number | undefined): void;
export declare function queueMicrotask(callback: () => void): void;
export declare function structuredClone<Value>(value: Value): Value;
export declare function atob(base64: string): string;
export declare function btoa(bytes: string): string;

/** Each of these classes is the DOM's own, if its types are loaded. */
export declare var TextEncoder: typeof globalThis extends { onmessage: unknown; TextEncoder: infer Dom }
  ? Dom
  : new () => TextEncoder;
export interface TextEncoder {
  encode(text?: string): Uint8Array<ArrayBuffer>;
  encodeInto(text: string, destination: Uint8Array): { read: number; written: number };
}

export declare var TextDecoder: typeof globalThis extends { onmessage: unknown; TextDecoder: infer Dom }
  ? Dom
  : new (
      encoding?: string,
      options?: object,
    ) => TextDecoder;
export interface TextDecoder {
  decode(bytes?: Bytes, options?: { stream?: boolean }): string;
}

export declare var URL: typeof globalThis extends { onmessage: unknown; URL: infer Dom } ? Dom : UrlClass;
export interface UrlClass {
  new (url: string | URL, base?: string | URL): URL;
  parse(url: string, base?: string | URL): URL | null;
  canParse(url: string, base?: string | URL): boolean;
}
export interface URL extends Record<'href' | 'origin' | 'protocol' | 'username' | 'password' | 'host', string> {}
export interface URL extends Record<'hostname' | 'port' | 'pathname' | 'search' | 'hash', string> {
  readonly searchParams: URLSearchParams;
}

export declare var URLSearchParams: typeof globalThis extends { onmessage: unknown; URLSearchParams: infer Dom }
  ? Dom
  : new (
      query?: string | object,
    ) => URLSearchParams;
export interface URLSearchParams extends Pick<Map<string, string>, 'keys' | 'values' | 'entries' | 'size'> {
  get(name: string): string | null;
  getAll(name: string): string[];
  has(name: string, value?: string): boolean;
  set(name: string, value: string): void;
  append(name: string, value: string): void;
  delete(name: string, value?: string): void;
  sort(): void;
  forEach(visit: (value: string, name: string) => void): void;
  [Symbol.iterator](): IterableIterator<[string, string]>;
}

export declare var DOMException: typeof globalThis extends { onmessage: unknown; DOMException: infer Dom }
  ? Dom
  : new (
      message?: string,
      name?: string,
    ) => Error;
