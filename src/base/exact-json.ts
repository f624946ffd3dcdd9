// JSON whose numbers keep their digits. A number is an ordinary one in the parsed value, so nothing that reads it need
// know. If JavaScript would write it otherwise than it was written, the object or array that holds it has a note of the
// digits, which `stringifyExact` writes in its place.
import { CLOSE, JsonScanner, OPEN_BRACE, OPEN_BRACKET, STRING } from './json-scanner.ts';

/** The symbol is enumerable, so that a spread copy has the notes too, and registered, so that each built file has the same. */
const DIGITS: unique symbol = Symbol.for('pinion.digits');

type Key = string | number;
type Holder = Record<Key, unknown> & { [DIGITS]?: Map<Key, string> };

/**
 * Finds the end of every number that may be written differently, and some text that is no number. The pattern looks back
 * from the end, which is twice as fast as trying each form at each character.
 */
const MAY_DIFFER = /\d[\s,\]}](?<=(?:\.\d*0|\d[eE][+-]?\d+|\d[\d.]{15}|-0|\.0{6}\d+).)/s;
/** Long JSON is mostly strings, which the scanner skips far sooner than that pattern searches them. */
const SCANNED_FROM_LENGTH = 1024;
const MINUS = 0x2d;
const NINE = 0x39;
const JSON_NUMBER = /^-?(?:0|[1-9]\d*)(?:\.\d+)?(?:[eE][+-]?\d+)?$/;
/** A number of at most this many digits is exactly itself as a double. */
const EXACT_DIGITS = 15;

/** Stands before the digits while they are a string. The mark never leaves this file, so no data can hold it. */
let mark: string | undefined;
let isWriting = false;
let hasMarked = false;
/** Counts the live notes of objects whose data has a key `toJSON`. Only a replacer finds those. */
let hooklessCount = 0;
let hookless: FinalizationRegistry<undefined> | undefined;

function marked(digits: string): string {
  mark ??= `${Math.random()}${Math.random()}`.replace(/\D/g, 'x');
  hasMarked = true;
  return mark + digits;
}

function withMarkedDigits(value: unknown): unknown {
  const notes = (value as Holder | undefined)?.[DIGITS];
  if (notes === undefined || !isWriting) return value;
  const holder = value as Holder;
  const copy = (Array.isArray(holder) ? [...holder] : { ...holder, [DIGITS]: undefined }) as Holder;
  for (const [key, digits] of notes) {
    // The number may have been changed since it was read.
    if (Object.is(holder[key], Number(digits))) copy[key] = marked(digits);
  }
  return copy;
}

/** Unlike a replacer, a `toJSON` costs `JSON.stringify` nothing on other values. */
const TO_JSON: PropertyDescriptor = {
  configurable: true,
  writable: true,
  value(this: Holder): unknown {
    return withMarkedDigits(this);
  },
};

function countHookless(notes: object): void {
  hookless ??= new FinalizationRegistry(() => hooklessCount--);
  hookless.register(notes, undefined);
  hooklessCount++;
}

export function noteDigits(container: object, key: Key, digits: string): void {
  const holder = container as Holder;
  if (!Object.hasOwn(holder, 'toJSON')) Object.defineProperty(holder, 'toJSON', TO_JSON);
  if (holder[DIGITS] === undefined) {
    holder[DIGITS] = new Map();
    if (typeof holder.toJSON !== 'function') countHookless(holder[DIGITS]);
  }
  holder[DIGITS].set(key, digits);
}

/** Goes through the text and its value side by side. The stack is an array, as JSON may nest very deeply. */
function noteAllDigits(json: string, root: unknown): void {
  const scanner = new JsonScanner(json);
  const outer: [holder: Holder, nextIndex: number | undefined][] = [];
  let holder = [root] as unknown as Holder;
  /** Not set inside an object. */
  let nextIndex: number | undefined = 0;
  do {
    let code = scanner.next();
    if (code === CLOSE) {
      [holder, nextIndex] = outer.pop() as [Holder, number | undefined];
      continue;
    }
    const key: Key = nextIndex === undefined ? scanner.string : nextIndex++;
    if (typeof key === 'string') code = scanner.next();
    // Of two equal keys the last counts, so the value may be of another kind than the text.
    const value: unknown = Object.hasOwn(holder, key) ? holder[key] : undefined;
    if (code === OPEN_BRACKET || code === OPEN_BRACE) {
      outer.push([holder, nextIndex]);
      holder = (typeof value === 'object' && value !== null ? value : {}) as Holder;
      nextIndex = code === OPEN_BRACKET ? 0 : undefined;
    } else if (code !== STRING && typeof value === 'number') {
      const { token } = scanner;
      if (token !== String(value) && JSON_NUMBER.test(token)) noteDigits(holder, key, token);
      else holder[DIGITS]?.delete(key);
    }
  } while (outer.length > 0);
}

function mayDiffer(json: string): boolean {
  if (json.length < SCANNED_FROM_LENGTH) return MAY_DIFFER.test(json);
  const scanner = new JsonScanner(json);
  while (scanner.end < json.length) {
    const code = scanner.next();
    const isNumber = code >= MINUS && code <= NINE;
    if (isNumber && MAY_DIFFER.test(json.slice(scanner.start, scanner.end + 1))) return true;
  }
  return false;
}

export function parseExact(json: string): unknown {
  const value: unknown = JSON.parse(json);
  if (mayDiffer(json)) noteAllDigits(json, value);
  return value;
}

function write(
  value: unknown,
  replacer: ((key: string, value: unknown) => unknown) | undefined,
  indent?: number,
): string {
  isWriting = true;
  hasMarked = false;
  try {
    const json = JSON.stringify(withMarkedDigits(value), replacer, indent);
    return hasMarked ? json.replace(new RegExp(`"${mark}([\\d.eE+-]+)"`, 'g'), '$1') : json;
  } finally {
    isWriting = false;
  }
}

/** Keeps the digits in the value itself, and in whatever it holds that has not been copied since it was read. */
export function stringifyExact(value: unknown, indent?: number): string {
  return hooklessCount > 0 ? stringifyExactCopies(value, indent) : write(value, undefined, indent);
}

/** Keeps the digits in copies at any depth too, writes a BigInt as a number, and takes a few times as long. */
export function stringifyExactCopies(value: unknown, indent?: number): string {
  return write(
    value,
    (_key, each) => (typeof each === 'bigint' ? marked(String(each)) : withMarkedDigits(each)),
    indent,
  );
}

function isRounded(digits: string): boolean {
  const number = Number(digits);
  return !Number.isSafeInteger(number) && (digits.length > EXACT_DIGITS || !Number.isFinite(number));
}

/** How a number was written, if JavaScript would write it otherwise. */
export function digitsAt(holder: object, key: Key): string | undefined {
  return (holder as Holder)[DIGITS]?.get(key);
}

/** A member, to be written apart from its holder. A number with a note comes as an object that writes its digits. */
export function exactAt(holder: object, key: Key): unknown {
  const value = (holder as Holder)[key];
  const digits = digitsAt(holder, key);
  if (digits === undefined || !Object.is(value, Number(digits))) return value;
  return { toJSON: (): unknown => (isWriting ? marked(digits) : value) };
}

/** The digits of a number that a double cannot hold. Returns `undefined` for any other value. */
export function longDigitsAt(holder: object, key: Key): string | undefined {
  const digits = digitsAt(holder, key);
  return digits !== undefined && isRounded(digits) ? digits : undefined;
}

/** A member, which is a BigInt if it is an integer that a double cannot hold. */
export function withBigIntAt(holder: object, key: Key): unknown {
  const digits = longDigitsAt(holder, key) ?? '';
  return /^-?\d+$/.test(digits) ? BigInt(digits) : (holder as Holder)[key];
}

/** For a number that was read from other text than JSON. */
export function keepLongDigits(holder: object, key: Key, text: string): void {
  const isNumber = typeof (holder as Holder)[key] === 'number';
  if (isNumber && JSON_NUMBER.test(text) && isRounded(text)) noteDigits(holder, key, text);
}

/** Gives a copy the digits of its original, so that `stringifyExact` finds them at any depth. */
export function withDigitsOf<Copy extends object>(original: object, copy: Copy): Copy {
  for (const [key, digits] of (original as Holder)[DIGITS] ?? []) noteDigits(copy, key, digits);
  return copy;
}
