// JSON.parse would round a 64-bit id. Such a number is kept as raw JSON, which JSON.stringify writes as it was.

const { rawJSON } = JSON as unknown as { rawJSON(text: string): unknown };

function keepDigits(_key: string, value: unknown, context?: { source?: string }): unknown {
  const source = context?.source;
  const isRounded = typeof value === 'number' && !Number.isSafeInteger(value) && source !== String(value);
  return isRounded && source !== undefined && source.length > 15 ? rawJSON(source) : value;
}

export function parseJson<Value>(text: string): Value {
  return JSON.parse(text, keepDigits);
}
