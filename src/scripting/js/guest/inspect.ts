// Values as a log shows them: mostly as JSON, but with something for every value, and changing none.
import { define } from './host.ts';
import { detailsOf, replace, withPromisesAllowed } from './json.ts';
import { dataOf, Media } from './media.ts';

/** Reading an iterator uses it up. One over a collection is made to give its items again, and no other is read. */
function showIterator(iterator: Iterable<unknown> & { [Symbol.toStringTag]?: string }): unknown {
  const kind = iterator[Symbol.toStringTag] ?? 'Iterator';
  if (!/^(Array|Map|Set|RegExp String) Iterator$/.test(kind)) return `[${kind}]`;
  const items = [...iterator];
  const again = items.values();
  define(iterator, { next: (): unknown => again.next() });
  return items;
}

/** A log is only text, so it says what it leaves out. */
function showMedia({ content }: Media): string {
  const parts = content.map((block) => {
    if (dataOf(block) !== undefined) return `[${block.type}: return this result to see it, or read its .data]`;
    return block.text ?? block.resource?.text ?? block.uri;
  });
  return parts.join('\n');
}

function show(key: string, value: unknown): unknown {
  if (value instanceof Media) return showMedia(value);
  if (typeof value === 'function' || typeof value === 'symbol') return toLogText(value);
  if (typeof value === 'number' && !Number.isFinite(value)) return String(value);
  if (typeof value !== 'object' || value === null) return replace(key, value);
  if (value instanceof Promise) return '[Promise]';
  if (Symbol.asyncIterator in value) return '[AsyncIterator]';
  return Symbol.iterator in value && 'next' in value ? showIterator(value as Iterable<unknown>) : replace(key, value);
}

function asJson(value: unknown): string {
  // Each is an object on the way down to the present value, with what took its place.
  const path: [original: unknown, shown: unknown][] = [];
  return withPromisesAllowed(() =>
    JSON.stringify(value, function (this: Record<string, unknown>, key: string, each: unknown): unknown {
      if (each === null && this[key] instanceof Date) return 'Invalid Date';
      if (typeof each !== 'object' || each === null) return show(key, each);
      while (path.length > 0 && path.at(-1)?.[1] !== this) path.pop();
      if (path.some(([original]) => original === each)) return '[Circular]';
      const shown = show(key, each);
      path.push([each, shown]);
      return shown;
    }),
  );
}

function showError(error: Error): string {
  // A failed call's `tool` is Pinion's own addition, and the script knows what it called.
  const { tool: _tool, ...details } = detailsOf(error);
  return Object.keys(details).length === 0 ? String(error) : `${error} ${asJson(details)}`;
}

export function toLogText(value: unknown): string {
  if (value instanceof Error) return showError(value);
  if (value instanceof Media) return showMedia(value);
  if (value instanceof String) return String(value);
  if (value instanceof Date) return value.toJSON() ?? 'Invalid Date';
  if (typeof value === 'function') return `[Function ${value.name}]`;
  return typeof value === 'object' ? asJson(value) : String(value);
}
