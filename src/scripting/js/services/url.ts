// URL and URLSearchParams, for scripts.

/** A URL's parts are its properties that hold text. */
export function partsOf(url: URL): Record<string, unknown> {
  const properties = Object.keys(URL.prototype).map((name) => [name, Reflect.get(url, name)]);
  return Object.fromEntries(properties.filter(([, value]) => typeof value === 'string'));
}

export function changeUrl(href: string, part: string, value: string): Record<string, unknown> {
  const url = new URL(href);
  Reflect.set(url, part, value);
  return partsOf(url);
}

/** Calls a method of URLSearchParams. A method with no result has changed the query, whose new text is given. */
export function useQuery(search: string, method: string, args: string[]): unknown {
  if (!Object.keys(URLSearchParams.prototype).includes(method)) throw new TypeError(`There is no method ${method}`);
  const query = new URLSearchParams(search);
  const result = Reflect.get(query, method).apply(query, args);
  return result === undefined ? { search: String(query) } : { result: result?.next ? [...result] : result };
}
