import { FIRST_FILE_NAME, NO_MODULES } from '../protocol.ts';
import { define } from './host.ts';
import { toLogText } from './inspect.ts';
import { framesOf } from './stack.ts';

/** Advice for what is often expected of a JavaScript runtime, and is not here. */
const ADVICE: [message: RegExp, advice: string][] = [
  [/^(require|module|exports) is not defined|^could not load module/, NO_MODULES],
  [/^(fetch|XMLHttpRequest|WebSocket|process|fs|Deno|Bun) is not defined/, 'Only tools reach outside the sandbox.'],
  [/^Abort(Controller|Signal) is not defined/, 'For a time limit, use Promise.race with a timer.'],
  [/^Buffer is not defined/, 'Use TextEncoder, TextDecoder, Uint8Array.fromBase64 and toBase64.'],
  [/^Maximum call stack size exceeded/, 'The recursion or the nesting is too deep. Use a loop, or flatter data.'],
];

const ONLY_GLOBALS = 'A session keeps only what a script puts on globalThis.';

/** The latest `throw` of a script that ../outline/throws.ts has rewritten. */
let thrown: { line: number; value: unknown } | undefined;

define(globalThis, {
  $$thrownAt: (line: number): object => ({
    set value(value: unknown) {
      thrown = { line, value };
    },
  }),
});

const lineOfThrow = (value: unknown): number => (thrown && Object.is(thrown.value, value) ? thrown.line : 0);

function headingOf(error: Error & { tool?: string }): string {
  if (error.tool !== undefined) return `${error.tool} failed: ${error.message}`;
  return error.name === 'Error' ? String(error.message) : `${error.name}: ${error.message}`;
}

/** The line is the innermost one in the file, and the trace has the frames that led there. */
export function describeError(error: unknown, fileName: string): { message: string; trace: string; line: number } {
  try {
    if (!(error instanceof Error))
      return { message: `Uncaught ${toLogText(error)}`, trace: '', line: lineOfThrow(error) };
    const pattern = new RegExp(`at (?:(.*) \\()?${fileName}:(\\d+)`, 'g');
    const frames = [...framesOf(error).matchAll(pattern)];
    const callers = frames
      .slice(1)
      .map(([, name = '<anonymous>', line]) =>
        name === '<anonymous>' ? `    from line ${line}` : `    from line ${line}, in ${name}`,
      );
    const isForgotten = fileName !== FIRST_FILE_NAME && error instanceof ReferenceError;
    const advice = ADVICE.find(([message]) => message.test(error.message))?.[1] ?? (isForgotten && ONLY_GLOBALS);
    const cause = error.cause === undefined ? '' : ` (caused by ${toLogText(error.cause)})`;
    const message = headingOf(error) + cause + (advice ? `. ${advice}` : '');
    return { message, trace: [...new Set(callers)].join('\n'), line: Number(frames[0]?.[2] ?? 0) };
  } catch {
    return { message: 'The script threw a value that cannot be shown.', trace: '', line: 0 };
  }
}
