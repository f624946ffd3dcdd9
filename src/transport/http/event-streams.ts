import type { JsonText } from '../../base/json-bytes.ts';
import { Semaphore } from '../../base/semaphore.ts';
import type { Caller } from '../../core/caller.ts';
import { CODE, RpcError, tooManyRequests } from '../../protocol/jsonrpc.ts';
import { asLine } from '../../protocol/lines.ts';
import { type Header, type HttpCall, KEEP_ALIVE } from './engine.ts';

const MAX_STREAMS = 10_000;
/** What an idle stream holds, with its connection. */
const STREAM_BYTES = 6 * 1024;
/** Keeps proxies from closing a quiet stream, and finds callers that vanished without a word. */
const KEEP_ALIVE_MS = 15_000;
/** When a credential ends, its requests are answered with errors, which get this long to leave on their streams. */
const LAST_WORDS_MS = 200;

const STREAM_HEADERS: readonly Header[] = [
  ['Content-Type', 'text/event-stream'],
  ['Cache-Control', 'no-cache'],
  ['X-Accel-Buffering', 'no'],
];

export interface EventStream {
  /** The data must be one line, as JSON is. */
  send(data: JsonText, event?: string): void;
  /** Ends the stream once the caller has read all of it. */
  end(): void;
}

/** All of a server's open SSE responses. */
export class EventStreams {
  readonly #open: Set<HttpCall> = new Set();
  readonly #pool: Semaphore = new Semaphore(MAX_STREAMS);
  readonly #maxBacklog: number;

  constructor(maxBacklog: number) {
    this.#maxBacklog = maxBacklog;
  }

  get count(): number {
    return this.#open.size;
  }

  /** Whether some caller has yet to read what it has been sent. */
  get hasBacklog(): boolean {
    return [...this.#open].some((call) => call.backlog > 0);
  }

  /** For a stream that would stay open with no work behind it. */
  checkRoom({ account }: Caller): void {
    if (!account.hasRoom(STREAM_BYTES)) throw tooManyRequests(account.refusal(STREAM_BYTES).message);
    if (this.#pool.fits(account.name)) return;
    const limit = `The server has ${this.count} streams open, and keeps a share of its ${MAX_STREAMS} for others`;
    throw new RpcError(CODE.internal, 503, `${limit}. Close one, or try again later.`);
  }

  /** The stream is dropped when its secret ends, or when what it has not read no longer fits in memory. */
  open(call: HttpCall, { secret, account }: Caller, headers: readonly Header[]): EventStream {
    const held = account.openHold();
    let dropping: NodeJS.Timeout | undefined;
    const disown = secret.onEnd(() => {
      dropping = setTimeout(() => call.drop(), LAST_WORDS_MS).unref();
    });
    const keepingAlive = setInterval(() => call.backlog === 0 && call.write(KEEP_ALIVE), KEEP_ALIVE_MS).unref();
    let isEnding = false;
    const forget = (): void => {
      disown();
      clearTimeout(dropping);
      clearInterval(keepingAlive);
      held.release();
      if (this.#open.delete(call)) this.#pool.release(account.name);
    };
    const settle = (): void => {
      if (call.isOver) forget();
      else if (isEnding && call.backlog === 0) {
        forget();
        call.end();
      } else held.resize(STREAM_BYTES + call.backlog);
    };
    call.open([...STREAM_HEADERS, ...headers], settle);
    call.onHangUp(forget);
    this.#open.add(call);
    this.#pool.charge(account.name, 1);
    settle();
    return {
      send: (data: JsonText, event: string = 'message'): void => {
        const isStuck = call.backlog > this.#maxBacklog || (call.backlog > 0 && !account.hasRoomForResult(data.length));
        if (isStuck) call.drop();
        else call.write(`event: ${event}\ndata: ${asLine(String(data))}\n`);
        settle();
      },
      end: (): void => {
        isEnding = true;
        settle();
      },
    };
  }
}
