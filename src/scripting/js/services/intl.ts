// Intl, for scripts. Nothing of the host's own locale or time zone shows, and no option is ignored in silence.
import type { JsonObject } from '../../../base/json.ts';

const DEFAULT_LOCALE = 'en-US';
const DEFAULT_TIME_ZONE = 'UTC';
/** Making a formatter takes a hundred times as long as using one. */
const MAX_KEPT = 64;

type Formatter = Record<string, (...args: unknown[]) => unknown>;

interface FormatterClass {
  new (locales: string[], options: JsonObject): Formatter;
  supportedLocalesOf(locales: string[]): string[];
}

/** By the JSON of their class, locales and options. */
const kept: Map<string, Formatter> = new Map();

function classOf(name: string): FormatterClass {
  const Class = Reflect.get(Intl, name);
  if (!Class?.supportedLocalesOf) throw new TypeError(`There is no Intl.${name}`);
  return Class;
}

function createFormatter(key: string): Formatter {
  const [name, given, options] = JSON.parse(key) as [string, string[], JsonObject];
  const Class = classOf(name);
  // `default` is no locale, but is widely written to mean the default one.
  const locales =
    given.length === 0 ? [DEFAULT_LOCALE] : given.map((each) => (each === 'default' ? DEFAULT_LOCALE : each));
  if (Class.supportedLocalesOf(locales).length === 0) {
    throw new RangeError(`Intl.${name} has no locale ${locales.join(' or ')}. Name one such as en-US or de-DE.`);
  }
  const asked = new Set<string | symbol>();
  const watched = new Proxy(options, {
    get: (_target: JsonObject, option: string): unknown => {
      asked.add(option);
      return option === 'timeZone' && options.timeZone === undefined ? DEFAULT_TIME_ZONE : options[option];
    },
  });
  const formatter = new Class(locales, watched);
  const ignored = Object.keys(options).find((option) => !asked.has(option));
  if (ignored === undefined) return formatter;
  throw new RangeError(`Intl.${name} has no option "${ignored}". It has: ${[...asked].join(', ')}.`);
}

function formatterFor(key: string): Formatter {
  if (!kept.has(key)) {
    if (kept.size >= MAX_KEPT) kept.clear();
    kept.set(key, createFormatter(key));
  }
  return kept.get(key) as Formatter;
}

/** The guest has asked for the collator's options before, so the key is known to be good. */
export function compare(key: string, one: string, other: string): number {
  return (formatterFor(key) as unknown as Intl.Collator).compare(one, other);
}

export function changeCase(text: string, locales: string[], toUpper: boolean): string {
  const locale = locales[0] ?? DEFAULT_LOCALE;
  return toUpper ? text.toLocaleUpperCase(locale) : text.toLocaleLowerCase(locale);
}

/** Calls a method of the formatter that the key describes. Intl's own functions have a class's name, or none, as key. */
export function useIntl(key: string, method: string, ...args: unknown[]): unknown {
  if (method === 'supportedLocalesOf') return classOf(key).supportedLocalesOf(args[0] as string[]);
  if (method === 'getCanonicalLocales') return Intl.getCanonicalLocales(args[0] as string[]);
  if (method === 'supportedValuesOf') return Intl.supportedValuesOf(args[0] as 'timeZone');
  if (method in Object.prototype) throw new TypeError(`Intl has no method ${method}`);
  const result = formatterFor(key)[method]?.(...args);
  if (method !== 'segment') return result;
  // Each segment also holds the whole text, which would make the reply grow with its square.
  return Array.from(result as Intl.Segments, ({ segment, index, isWordLike }) => ({ segment, index, isWordLike }));
}
