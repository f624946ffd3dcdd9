// URL and URLSearchParams keep only text here. The host's own classes do the work.
import { define, useService } from './host.ts';

type Pair = [name: string, value: string];
type Parts = Record<string, string>;

/** What holds the text of each URLSearchParams: its URL, or an object of its own. */
const holders: WeakMap<object, { search: string }> = new WeakMap();

function use<Result>(query: object, method: string, ...args: unknown[]): Result {
  const holder = holders.get(query) as { search: string };
  const { result, search } = useService<{ result: Result; search?: string }>('query', holder.search, method, args);
  if (search !== undefined) holder.search = search;
  return result;
}

function searchFrom(given: unknown): string {
  if (typeof given !== 'object' || given === null) return String(given ?? '');
  const entries = Symbol.iterator in given ? [...(given as Iterable<Iterable<unknown>>)] : Object.entries(given);
  const pairs = entries.map((entry) => [...entry].map(String));
  return useService('formatQuery', pairs);
}

class URLSearchParams {
  constructor(given?: unknown) {
    holders.set(this, { search: searchFrom(given) });
  }

  get size(): number {
    return [...this].length;
  }

  append(name: unknown, value: unknown): void {
    const holder = holders.get(this) as { search: string };
    // A long form is built without being parsed each time.
    if (holder instanceof URL) use(this, 'append', String(name), String(value));
    else holder.search += `&${searchFrom([[name, value]])}`;
  }

  forEach(visit: (value: string, name: string, all: URLSearchParams) => void, receiver?: unknown): void {
    for (const [name, value] of this) visit.call(receiver, value, name, this);
  }

  [Symbol.iterator](): Iterator<Pair> {
    return use<Pair[]>(this, 'entries').values();
  }
}

for (const method of ['delete', 'get', 'getAll', 'has', 'set', 'sort', 'toString']) {
  define(URLSearchParams.prototype, {
    [method](name: unknown, value: unknown): unknown {
      const isAnyValue = value === undefined && (method === 'has' || method === 'delete');
      return use(this, method, ...(isAnyValue ? [name] : [name, value]).map(String));
    },
  });
}
for (const method of ['entries', 'keys', 'values']) {
  define(URLSearchParams.prototype, {
    [method](): Iterator<unknown> {
      return use<unknown[]>(this, method).values();
    },
  });
}

class URL {
  declare href: string;
  declare search: string;
  #parts: Parts;
  readonly #searchParams: URLSearchParams = new URLSearchParams();

  constructor(input: unknown, base?: unknown) {
    try {
      this.#parts = useService('parseUrl', String(input), base === undefined ? null : String(base));
    } catch {
      throw Object.assign(new TypeError(`Invalid URL: ${String(input).slice(0, 200)}`), { code: 'ERR_INVALID_URL' });
    }
    holders.set(this.#searchParams, this);
  }

  static parse(input: unknown, base?: unknown): URL | null {
    try {
      return new URL(input, base);
    } catch {
      return null;
    }
  }

  static canParse(input: unknown, base?: unknown): boolean {
    return URL.parse(input, base) !== null;
  }

  get searchParams(): URLSearchParams {
    return this.#searchParams;
  }

  toString(): string {
    return this.href;
  }

  toJSON(): string {
    return this.href;
  }

  static {
    for (const part of Object.keys(new URL('about:blank').#parts)) {
      Object.defineProperty(URL.prototype, part, {
        get(this: URL): unknown {
          return this.#parts[part];
        },
        set(this: URL, value: unknown): void {
          this.#parts = useService('changeUrl', this.href, part, String(value));
        },
      });
    }
  }
}

for (const [name, { prototype }] of Object.entries({ URL, URLSearchParams })) {
  Object.defineProperty(prototype, Symbol.toStringTag, { value: name, configurable: true });
}
define(globalThis, { URL, URLSearchParams });
