import type { Caller } from '../../core/caller.ts';
import { CODE, RpcError } from '../../protocol/jsonrpc.ts';
import { asLine } from '../../protocol/lines.ts';
import { type Header, type HttpCall, KEEP_ALIVE } from './engine.ts';

const MAX_STREAMS = 10_000;
/** Keeps proxies from closing a quiet stream, and finds callers that vanished without a word. */
const KEEP_ALIVE_MS = 15_000;

const STREAM_HEADERS: readonly Header[] = [
  ['Content-Type', 'text/event-stream'],
  ['Cache-Control', 'no-cache'],
  ['X-Accel-Buffering', 'no'],
];

export interface EventStream {
  /** The data must be one line, as JSON is. */
  send(data: string, event?: string): void;
  end(): void;
}

export function acceptsEvents(accept: string): boolean {
  return /text\/event-stream/i.test(accept);
}

/** All of a server's open SSE responses. */
export class EventStreams {
  readonly #open: Set<HttpCall> = new Set();
  readonly #maxBacklog: number;
  #timer: NodeJS.Timeout | undefined;

  constructor(maxBacklog: number) {
    this.#maxBacklog = maxBacklog;
  }

  get count(): number {
    return this.#open.size;
  }

  /** For a stream that would stay open with no work behind it. */
  checkRoom(): void {
    if (this.#open.size < MAX_STREAMS) return;
    throw new RpcError(
      CODE.internal,
      503,
      `The server has ${MAX_STREAMS} streams open. Close one, or try again later.`,
    );
  }

  /** The stream is dropped when its caller's credential ends. */
  open(call: HttpCall, { owner }: Caller, headers: readonly Header[]): EventStream {
    const disown = owner.onEnd(() => call.drop());
    const forget = (): void => {
      disown();
      this.#open.delete(call);
      if (this.#open.size > 0) return;
      clearInterval(this.#timer);
      this.#timer = undefined;
    };
    call.open([...STREAM_HEADERS, ...headers]);
    call.onHangUp(forget);
    this.#open.add(call);
    this.#timer ??= setInterval(() => this.#keepAlive(), KEEP_ALIVE_MS).unref();
    if (call.isOver) forget();
    return {
      send: (data: string, event: string = 'message'): void => {
        if (call.backlog > this.#maxBacklog) call.drop();
        else call.write(`event: ${event}\ndata: ${asLine(data)}\n`);
      },
      end: (): void => {
        forget();
        call.end();
      },
    };
  }

  #keepAlive(): void {
    for (const call of this.#open) call.write(KEEP_ALIVE);
  }
}
