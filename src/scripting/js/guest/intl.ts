// Intl and the toLocale methods. A formatter here is only a description of one, which the host makes and uses.
import { HOST } from '../protocol.ts';
import { define, host, useService } from './host.ts';

type Locales = string | Iterable<string> | undefined;
type Options = Record<string, unknown> | undefined;
/** Turns a method's argument into what the host's method would make of it. */
type Convert = (value: unknown) => unknown;

const DATE_FIELDS = ['weekday', 'year', 'month', 'day'];
const TIME_FIELDS = ['dayPeriod', 'hour', 'minute', 'second', 'fractionalSecondDigits'];
const STYLES = ['dateStyle', 'timeStyle'];
const WHOLE_DATE = { year: 'numeric', month: 'numeric', day: 'numeric' };
const WHOLE_TIME = { hour: 'numeric', minute: 'numeric', second: 'numeric' };

const asTime: Convert = (value) => (value === undefined ? Date.now() : Number(value));
const asAmount: Convert = (value) => (typeof value === 'bigint' || typeof value === 'string' ? value : Number(value));
const asList: Convert = (value) => [...((value ?? []) as Iterable<unknown>)];
const FORMATS = ['format', 'formatToParts', 'formatRange', 'formatRangeToParts'];

const CLASSES: [name: string, methods: string[], convert: Convert][] = [
  ['Collator', [], String],
  ['DateTimeFormat', FORMATS, asTime],
  ['DisplayNames', ['of'], String],
  ['ListFormat', ['format', 'formatToParts'], asList],
  ['NumberFormat', FORMATS, asAmount],
  ['PluralRules', ['select', 'selectRange'], Number],
  ['RelativeTimeFormat', ['format', 'formatToParts'], asAmount],
  ['Segmenter', ['segment'], String],
];

function listOf(locales: Locales): string[] {
  return typeof locales === 'string' ? [locales] : [...(locales ?? [])];
}

function keyOf(name: string, locales: Locales, options: Options): string {
  for (const [option, value] of Object.entries(options ?? {})) {
    // JSON would make it null.
    if (typeof value === 'number' && !Number.isFinite(value)) throw new RangeError(`${option} value is out of range.`);
  }
  return JSON.stringify([name, listOf(locales), { ...options }]);
}

function use(key: string, method: string, ...args: unknown[]): unknown {
  return useService('intl', key, method, ...args) ?? undefined;
}

/** Makes a function and not a class, since some of Intl's constructors may be called without `new`. */
function formatterClass(name: string, methods: string[], convert: Convert): unknown {
  function Formatter(locales?: Locales, options?: Options): object {
    const key = keyOf(name, locales, options);
    // A wrong locale or option is an error now, and not on first use.
    use(key, 'resolvedOptions');
    const formatter = Object.create(Formatter.prototype);
    define(formatter, { resolvedOptions: (): unknown => use(key, 'resolvedOptions') });
    for (const method of methods) {
      const takesTwo = method.includes('Range') || name === 'RelativeTimeFormat';
      const bound = (first: unknown, second: unknown): unknown =>
        takesTwo ? use(key, method, convert(first), convert(second)) : use(key, method, convert(first));
      define(formatter, { [method]: bound });
    }
    const compare = (one: unknown, other: unknown): unknown => host(HOST.compare, key, String(one), String(other));
    if (name === 'Collator') define(formatter, { compare });
    return formatter;
  }
  define(Formatter, {
    name,
    supportedLocalesOf: (locales: Locales): unknown => use(name, 'supportedLocalesOf', listOf(locales)),
  });
  return Formatter;
}

/** Options that name none of the fields get the usual ones. `refusedStyle` is the style that this method cannot show. */
function dateMethod(fields: string[], usual: Options, refusedStyle?: string): unknown {
  return function (this: Date, locales?: Locales, options: Options = {}): unknown {
    if (refusedStyle && options[refusedStyle] !== undefined) throw new TypeError(`Invalid option: ${refusedStyle}`);
    if (Number.isNaN(this.getTime())) return 'Invalid Date';
    const isChosen = [...fields, ...STYLES].some((field) => options[field] !== undefined);
    const key = keyOf('DateTimeFormat', locales, isChosen ? options : { ...options, ...usual });
    return use(key, 'format', this.getTime());
  };
}

function numberToLocaleString(this: number | bigint, locales?: Locales, options?: Options): unknown {
  return use(keyOf('NumberFormat', locales, options), 'format', this.valueOf());
}

function listToLocaleString(this: unknown[], locales?: Locales, options?: Options): string {
  const format = (item: unknown): string => (item as Date | null)?.toLocaleString(locales as string, options) ?? '';
  return Array.from(this, format).join();
}

const intl = {
  getCanonicalLocales: (locales: Locales): unknown => use('', 'getCanonicalLocales', listOf(locales)),
  supportedValuesOf: (kind: string): unknown => use('', 'supportedValuesOf', kind),
};
for (const [name, methods, convert] of CLASSES) define(intl, { [name]: formatterClass(name, methods, convert) });
define(globalThis, { Intl: intl });
define(Date.prototype, {
  toLocaleString: dateMethod([...DATE_FIELDS, ...TIME_FIELDS], { ...WHOLE_DATE, ...WHOLE_TIME }),
  toLocaleDateString: dateMethod(DATE_FIELDS, WHOLE_DATE, 'timeStyle'),
  toLocaleTimeString: dateMethod(TIME_FIELDS, WHOLE_TIME, 'dateStyle'),
});
define(Number.prototype, { toLocaleString: numberToLocaleString });
define(BigInt.prototype, { toLocaleString: numberToLocaleString });
define(Array.prototype, { toLocaleString: listToLocaleString });
define(Object.getPrototypeOf(Uint8Array.prototype), { toLocaleString: listToLocaleString });
const usualCollator = keyOf('Collator', undefined, undefined);
let checkedCollator = usualCollator;
define(String.prototype, {
  localeCompare(this: string, other: unknown, locales?: Locales, options?: Options): unknown {
    const key = (locales ?? options) === undefined ? usualCollator : keyOf('Collator', locales, options);
    if (key !== usualCollator && key !== checkedCollator) use(key, 'resolvedOptions');
    checkedCollator = key;
    return host(HOST.compare, key, String(this), String(other));
  },
  toLocaleUpperCase(this: string, locales?: Locales): unknown {
    return useService('changeCase', String(this), listOf(locales), true);
  },
  toLocaleLowerCase(this: string, locales?: Locales): unknown {
    return useService('changeCase', String(this), listOf(locales), false);
  },
});
