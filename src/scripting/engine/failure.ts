// What a failed script's result says of its calls, so that the next try can be right. Its size is bounded.
import type { CallRecord } from '../../core/journal/call-record.ts';
import { weigh } from '../../core/journal/weigh.ts';
import { type Journal, shownName } from '../../core/journal.ts';
import type { ToolResult } from '../../core/result.ts';
import { shapeOfResult } from '../../core/shape.ts';

/** With the lines on the session and on `resume`, these keep the whole under 1 KB. */
const COUNTS_BYTES = 280;
const OTHER_TOOLS_BYTES = 80;
const FAILURE_BYTES = 220;
const SHAPES_BYTES = 240;
const SHORT_SHAPE_LENGTH = 150;
/** Room for the words before a call or a shape. */
const LABEL_BYTES = 18;
const MAX_NAME_BYTES = 64;
const MAX_FAILURES = 16;
const LATEST_RESULTS = 2;
/** The start of a failure's message, by which the script's own error is traced to it. */
const MESSAGE_BYTES = 120;
/** A larger result is not held for its shape, unless the journal holds it anyway, within the budget. */
const MAX_HELD_BYTES = 2048;

/** Says what a script gets of a result. */
export type ShapeOf = (result: ToolResult, maxLength: number) => string;

/** The cut text is a copy, so it does not keep a large one in memory. */
export function clip(text: string, bytes: number): string {
  const start = Buffer.from(text.slice(0, bytes + 1));
  return start.length <= bytes ? text : `${start.toString('utf8', 0, bytes - 3).replace(/\ufffd$/, '')}…`;
}

function fateOf({ state, isInDoubt }: CallRecord): string {
  if (isInDoubt) return 'in doubt';
  return state === 'succeeded' || state === 'failed' ? state : 'cancelled';
}

/** Tools that write come first, and the tools that find no room are counted together. */
export function countsOf(journal: Journal, prefix: string): string[] {
  const byTool = new Map<string, CallRecord[]>();
  for (const record of journal.records) {
    if (!record.key.startsWith(prefix) || (record.isPrivate && !record.isInDoubt)) continue;
    const tool = shownName(record);
    if (!byTool.get(tool)?.push(record)) byTool.set(tool, [record]);
  }
  const tally = (records: CallRecord[]): string =>
    ['succeeded', 'failed', 'cancelled', 'in doubt']
      .map((fate) => [records.filter((record) => fateOf(record) === fate).length, fate])
      .flatMap(([count, fate]) => (count ? `${count} ${fate}` : []))
      .join(', ');
  const writes = (records: CallRecord[]): number => Number(records.some(({ effect }) => effect === 'writes'));
  const tools = [...byTool].sort(([, one], [, other]) => writes(other) - writes(one));
  let text = '';
  for (const [index, [tool, records]] of tools.entries()) {
    const part = `${clip(tool, MAX_NAME_BYTES)}: ${tally(records)}. `;
    if (Buffer.byteLength(text + part) > COUNTS_BYTES - OTHER_TOOLS_BYTES) {
      return [`Calls: ${text}Other tools: ${tally(tools.slice(index).flatMap(([, rest]) => rest))}.`];
    }
    text += part;
  }
  return text === '' ? [] : [`Calls: ${text.trim()}`];
}

/** The latest results and failures of one script's own calls. */
export class LatestCalls {
  /** The last one is the newest. */
  readonly #results: [tool: string, shape: string | ((maxLength: number) => string)][] = [];
  #failures: { call: string; message: string }[] | undefined;

  succeeded(tool: string, result: ToolResult, isHeld: boolean, shapeOf: ShapeOf = shapeOfResult): void {
    const same = this.#results.findIndex(([name]) => name === tool);
    if (same !== -1 || this.#results.length === LATEST_RESULTS) this.#results.splice(Math.max(0, same), 1);
    const mayHold = isHeld || weigh(result, MAX_HELD_BYTES) <= MAX_HELD_BYTES;
    this.#results.push([tool, mayHold ? shapeOf.bind(undefined, result) : shapeOf(result, SHORT_SHAPE_LENGTH)]);
  }

  failed(tool: string, written: string, message: string): void {
    const call = clip(
      `${clip(tool, MAX_NAME_BYTES)} ${clip(written, FAILURE_BYTES) || '{}'}`,
      FAILURE_BYTES - 2 * LABEL_BYTES,
    );
    this.#failures ??= [];
    // The first failure is kept, as it is the one that ends a Promise.all.
    if (this.#failures.length === MAX_FAILURES) this.#failures.splice(1, 1);
    this.#failures.push({ call, message: clip(message, MESSAGE_BYTES).replace(/\u2026$/, '') });
  }

  /** `error` is the message that the script ended with. */
  describe(error: string): string[] {
    const cause = this.#failures?.findLast(({ message }) => error.includes(message));
    const last = this.#failures?.at(-1);
    if (cause) return [`The call that failed: ${cause.call}`];
    // With no failure to show, the shapes have its room too.
    const room = Math.floor((SHAPES_BYTES + (last ? 0 : FAILURE_BYTES)) / this.#results.length) - LABEL_BYTES;
    const shapes = this.#results.toReversed().map(([tool, shape]) => {
      const name = clip(tool, MAX_NAME_BYTES);
      return clip(
        `${name} gave ${typeof shape === 'string' ? shape : shape(room - name.length - 2 * LABEL_BYTES)}`,
        room,
      );
    });
    return [
      ...(last ? [`The last call that failed: ${last.call}`] : []),
      ...shapes.map((shape, index) => `${index === 0 ? 'Latest result' : 'Before it'}: ${shape}`),
    ];
  }
}
