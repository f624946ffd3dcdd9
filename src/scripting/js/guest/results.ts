// A call's result, as a script gets it.
import type { Block } from '../globals.d.ts';
import { HOST } from '../protocol.ts';
import type { Presented } from '../requests.ts';
import { host } from './host.ts';
import { toText, valueIn } from './json.ts';
import { isBinary, Media } from './media.ts';

/** A text cannot carry the resources that it was made from, so those of the latest results are remembered. */
const MAX_REMEMBERED = 16;
/** Beside a longer answer, a text that was short enough to keep is only a summary. */
const MAX_COMPARED_LENGTH = 256 * 1024;

const remembered: Map<string, Block[]> = new Map();
const carried: WeakMap<object, Block[]> = new WeakMap();

export const forgetResources = (): void => remembered.clear();

/** The blocks of the result that a value is, if they are not all text. */
export function contentOf(value: unknown): Block[] | undefined {
  if (typeof value === 'string') return remembered.get(value);
  return value instanceof Media ? value.content : carried.get(value as object);
}

/** The property is not listed, and gives way to data of the same name. */
function toStringAs(toText: (this: object) => string): PropertyDescriptor {
  return {
    get: (): unknown => toText,
    set(this: object, value: unknown): void {
      Object.defineProperty(this, 'toString', { value, enumerable: true, writable: true });
    },
    configurable: true,
  };
}

const AS_JSON = toStringAs(function (this: object): string {
  return toText(this);
});

function tooLong(): never {
  throw new TypeError('This result is an object, and not text. Take one of its fields, or use JSON.stringify.');
}

/** Makes each object in the value give its JSON within a text, and the value itself `text`. */
export function readable<Value>(value: Value, text?: () => string): Value {
  if (typeof value !== 'object' || value === null) return value;
  const objects: object[] = [value];
  for (const object of objects) {
    const isList = Array.isArray(object);
    for (const each of isList ? object : Object.values(object)) {
      if (typeof each === 'object' && each !== null) objects.push(each);
    }
    if (Object.hasOwn(object, 'toString')) continue;
    if (object === value && text) Object.defineProperty(object, 'toString', toStringAs(text));
    else if (!isList) Object.defineProperty(object, 'toString', AS_JSON);
  }
  return value;
}

/** Once the script has changed a value, the result's text no longer says what it holds. */
function textUntilChanged(value: object, text: string, kind: number, json: string | undefined): () => string {
  return (): string => {
    if (json === undefined) return text;
    const now = toText(value);
    return now === toText((valueIn(kind, json) as Presented).value) ? text : now;
  };
}

/** What `tools.NAME()` gives for a result that is more than text. */
export function valueOfResult(kind: number, json: string): unknown {
  const { value, text, textAt, content } = valueIn(kind, json) as Presented;
  if (content && typeof value === 'string') {
    if (content.some(isBinary)) return new Media(value, readable(content));
    // The host would take the string, if it is returned, for plain text.
    host(HOST.involve);
    remembered.set(value, content);
    if (remembered.size > MAX_REMEMBERED) remembered.delete(remembered.keys().next().value as string);
  }
  if (typeof value !== 'object' || value === null) return value;
  if (content) carried.set(value, content);
  if (textAt !== undefined) return readable(value, () => String((value as Record<string, unknown>)[textAt]));
  if (text === undefined) return readable(value, tooLong);
  return readable(value, textUntilChanged(value, text, kind, json.length <= MAX_COMPARED_LENGTH ? json : undefined));
}

/** What `mcp.call` gives. */
export function wholeResult(result: { content: Block[] }): unknown {
  const { content } = result;
  const isText = content.length > 0 && content.every(({ type }) => type === 'text');
  return readable(result, isText ? () => content.map(({ text }) => text).join('\n') : undefined);
}
