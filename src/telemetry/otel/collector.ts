// Posts one signal to its collector. The official exporters cannot be stopped, and a trickling reply holds them for ever.
import { once } from 'node:events';
import type { Agent, IncomingMessage } from 'node:http';
import { setTimeout as sleep } from 'node:timers/promises';
import { promisify } from 'node:util';
import { gzip } from 'node:zlib';
import type { ISerializer } from '@opentelemetry/otlp-transformer';
import { type Backoff, backoffMs } from '../../base/backoff.ts';
import { log } from '../../base/log.ts';
import { VERSION } from '../../base/product.ts';
import type { Destination } from './destination.ts';

const RETRIED_STATUSES: readonly number[] = [429, 502, 503, 504];
const RETRIED_CODES: readonly string[] = ['ECONNREFUSED', 'ECONNRESET', 'EPIPE', 'EAI_AGAIN'];
const BACKOFF: Backoff = { firstMs: 500, mostMs: 5000 };
const MAX_REPLY_BYTES: number = 64 * 1024;
/** A spell of trouble is reported once, and is over when nothing has been lost for this long. */
const QUIET_MS = 60_000;

type Reply = { partialSuccess?: { rejectedSpans?: unknown; rejectedDataPoints?: unknown; errorMessage?: unknown } };

/** `retryAfterMs` is set if another try may succeed. */
type Failure = { reason: string; retryAfterMs?: number };

function retryAfterMs({ headers }: IncomingMessage): number {
  const text = headers['retry-after'] ?? '';
  return 1000 * Number(text) || Date.parse(text) - Date.now() || 0;
}

async function bodyOf(response: IncomingMessage): Promise<Buffer> {
  let body = Buffer.alloc(0);
  for await (const chunk of response) {
    body = Buffer.concat([body, chunk]);
    if (body.length > MAX_REPLY_BYTES) break;
  }
  return body;
}

export class Collector<Batch> {
  /** Once this is set, a collector that is not there is not waited for. */
  isClosing = false;
  readonly #to: Destination;
  readonly #serializer: ISerializer<Batch, Reply>;
  readonly #hide: (text: string) => string;
  readonly #http: Pick<typeof import('node:http'), 'Agent' | 'request'>;
  readonly #agent: Agent;
  readonly #underWay: Set<AbortController> = new Set();
  /** When something was last lost, during a spell of trouble. */
  #lostAt: number | undefined;

  constructor(to: Destination, serializer: ISerializer<Batch, Reply>, hide: (text: string) => string) {
    this.#to = to;
    this.#serializer = serializer;
    this.#hide = hide;
    this.#http = process.getBuiltinModule(to.url.protocol === 'https:' ? 'node:https' : 'node:http');
    this.#agent = new this.#http.Agent({ keepAlive: true, ...to.tls });
  }

  /** How many batches are being sent. */
  get underWay(): number {
    return this.#underWay.size;
  }

  /** Never rejects. */
  async send(batch: Batch): Promise<void> {
    const { timeoutMs, isCompressed } = this.#to;
    const limit = new AbortController();
    const timer = setTimeout(() => limit.abort(`it gave no answer within ${timeoutMs} ms`), timeoutMs).unref();
    this.#underWay.add(limit);
    const bytes = this.#serializer.serializeRequest(batch) as Uint8Array;
    const failure = await this.#deliver(isCompressed ? await promisify(gzip)(bytes) : bytes, limit.signal);
    clearTimeout(timer);
    this.#underWay.delete(limit);
    if (failure) this.lost(failure.reason);
    else if (Date.now() - (this.#lostAt ?? Infinity) > QUIET_MS) {
      this.#lostAt = undefined;
      log('info', `${this.#subject} takes all ${this.#to.signal} again.`);
    }
  }

  lost(reason: string): void {
    if (this.#lostAt === undefined) {
      const why = this.#hide(reason);
      log('warning', `${this.#to.signal} for ${this.#subject} are being lost: ${why}. Calls are not affected.`);
    }
    this.#lostAt = Date.now();
  }

  /** Gives up on what is still being sent. */
  close(): void {
    for (const limit of this.#underWay) limit.abort('it had not answered when Pinion closed');
    this.#agent.destroy();
  }

  /** The rest of the URL may hold a key. */
  get #subject(): string {
    return `the OpenTelemetry collector at ${this.#to.url.origin}`;
  }

  async #deliver(body: Uint8Array, signal: AbortSignal): Promise<Failure | undefined> {
    for (let tries = 1; ; tries++) {
      const failure = await this.#post(body, signal).catch(({ code = '', message }: NodeJS.ErrnoException) => ({
        reason: signal.aborted ? (signal.reason as string) : message.trim() || code,
        retryAfterMs: RETRIED_CODES.includes(code) && !(this.isClosing && code === 'ECONNREFUSED') ? 0 : undefined,
      }));
      if (failure?.retryAfterMs === undefined) return failure;
      const waitMs = Math.max(failure.retryAfterMs, backoffMs(BACKOFF, tries) * (0.5 + Math.random() / 2));
      if (waitMs > this.#to.timeoutMs) return failure;
      await sleep(waitMs, undefined, { signal, ref: false }).catch(() => {});
      if (signal.aborted) return failure;
    }
  }

  async #post(body: Uint8Array, signal: AbortSignal): Promise<Failure | undefined> {
    const { url, isJson, isCompressed } = this.#to;
    const headers = {
      'user-agent': `pinion/${VERSION}`,
      ...this.#to.headers,
      'content-type': isJson ? 'application/json' : 'application/x-protobuf',
      ...(isCompressed && { 'content-encoding': 'gzip' }),
    };
    const request = this.#http.request(url, { method: 'POST', headers, agent: this.#agent, signal });
    // An error after the response has begun is thrown by its body.
    request.on('error', () => {}).end(body);
    const [response] = (await once(request, 'response')) as [IncomingMessage];
    const reply = await bodyOf(response);
    const status = response.statusCode as number;
    if (status < 300) return this.#rejectionIn(reply);
    const mayPass = RETRIED_STATUSES.includes(status);
    return { reason: `it answered HTTP ${status}`, retryAfterMs: mayPass ? retryAfterMs(response) : undefined };
  }

  #rejectionIn(reply: Buffer): Failure | undefined {
    try {
      const part = this.#serializer.deserializeResponse(reply).partialSuccess;
      const count = Number(part?.rejectedSpans ?? part?.rejectedDataPoints);
      return count > 0 ? { reason: `it rejected ${count}: ${part?.errorMessage}` } : undefined;
    } catch {
      // The status has said that the batch was taken.
      return undefined;
    }
  }
}
