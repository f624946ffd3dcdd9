// JSON.parse would round a 64-bit id. Such a number is kept as raw JSON, which JSON.stringify writes as it was.

export type Json = Record<string, unknown>;

const { rawJSON, isRawJSON } = JSON as unknown as {
  rawJSON(text: string): unknown;
  isRawJSON?(value: unknown): boolean;
};

const MAY_BE_ROUNDED = /[\d.]{15}/;

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  const source = context?.source;
  const isRounded = typeof value === 'number' && !Number.isSafeInteger(value) && source !== String(value);
  return isRounded && source !== undefined && source.length > 15 ? rawJSON(source) : value;
}

export function parseJson<Value>(text: string): Value {
  return MAY_BE_ROUNDED.test(text) ? JSON.parse(text, keepDigits) : JSON.parse(text);
}

/** Gives `undefined` for what is not JSON. */
export function tryJson(text: string): unknown {
  try {
    return parseJson(text);
  } catch {
    return undefined;
  }
}

/** The digits of a number that was kept as raw JSON. */
export function digitsOf(value: unknown): string | undefined {
  return isRawJSON?.(value) ? (value as { rawJSON: string }).rawJSON : undefined;
}

export function isObject(value: unknown): value is Json {
  return typeof value === 'object' && value !== null && !Array.isArray(value) && digitsOf(value) === undefined;
}

export const indented = (value: unknown): string => JSON.stringify(value, undefined, 2);
