// What ../outline/ending.ts makes a script end with, if it has no `return`.
import { define } from './host.ts';

const PARAMETERS = /^(?:async\b\s*)?(?:function\b[^(]*)?\(?\s*([^)]*?)(?:\)|=>)/;
const GIVEN = ['tools', 'mcp', 'args', 'console'];

/** Is set once the script has ended with an expression. */
export let lastExpression: { value: unknown } | undefined;

export function forgetLastExpression(): void {
  lastExpression = undefined;
}

/** `list.map(async …)` gives its results, once all of its work is done. */
export function last(value: unknown): unknown {
  lastExpression = { value };
  const isWork = Array.isArray(value) && value.some((each) => each instanceof Promise);
  return isWork ? Promise.allSettled(value).then(() => Promise.all(value)) : value;
}

/** A function may ask for the script's globals, as in `(tools) => …` or `({ tools }) => …`. */
function call(entry: unknown): unknown {
  if (typeof entry !== 'function') {
    const isPlain = entry?.constructor === Object;
    const [name] = (isPlain && Object.entries(entry as object).find(([, each]) => typeof each === 'function')) || [];
    if (name === undefined) return last(entry);
    throw new TypeError(`The script gives an object, whose function ${name} was not called. End it with a call.`);
  }
  if (entry.length === 0) return entry();
  const source = String(entry);
  const parameters = PARAMETERS.exec(source)?.[1] ?? '';
  const isPattern = parameters.startsWith('{');
  const names = (parameters.match(/(?<![\w$]|:\s*)[\w$]+/g) ?? []).slice(0, isPattern ? undefined : entry.length);
  const words = source.split(/[^\w$]+/);
  const missing = names.find((name) => !GIVEN.includes(name) && words.indexOf(name) !== words.lastIndexOf(name));
  if (missing === undefined) {
    return isPattern ? entry(globalThis) : entry(...names.map((name) => Reflect.get(globalThis, name)));
  }
  throw new TypeError(`The script's function was not called, as it needs "${missing}". End the script with a call.`);
}

define(globalThis, { $$last: last, $$call: call });
