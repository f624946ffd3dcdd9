import { ByteStore } from '../../base/byte-store.ts';
import { Lease } from '../../core/budget.ts';
import { type RpcError, tooManyRequests } from '../../protocol/jsonrpc.ts';
import { tooLarge } from '../too-large.ts';
import type { Body, BodyReader } from './engine.ts';
import type { Admitted } from './post-exchange.ts';

/** What is done with a request's body. Exactly one of these is called, unless the caller hangs up. */
export interface BodyReceiver {
  /** The bytes are valid only during the call. */
  onBody(body: Body): void;
  onRefused(reason: RpcError): void;
}

/** A byte of a body is charged twice, so that an upload which fits will also fit once it is parsed. */
const CHARGE_PER_BYTE = 2;
/** A smaller body nearly always comes in one part, and is then never held. */
const CHARGED_AHEAD_FROM_BYTES = 16 * 1024;

/** Reads one request's body, within the size limit and the caller's share of the memory. */
class RequestBody implements BodyReader {
  readonly #request: Admitted;
  readonly #maxBytes: number;
  readonly #receiver: BodyReceiver;
  /** These two are made only for a body that must be held. */
  #store: ByteStore | undefined;
  #lease: Lease | undefined;
  #isRefused = false;

  constructor(request: Admitted, maxBytes: number, receiver: BodyReceiver) {
    this.#request = request;
    this.#maxBytes = maxBytes;
    this.#receiver = receiver;
  }

  onData(part: Body, isLast: boolean): void {
    if (this.#isRefused) return;
    // Hot path: a body that comes whole is read in place.
    if (isLast && this.#store === undefined && part.byteLength <= this.#maxBytes) {
      this.#lease?.release();
      this.#receiver.onBody(part);
      return;
    }
    this.#store ??= new ByteStore(this.#maxBytes);
    if (!this.makeRoom(this.#store.length + part.byteLength)) return;
    this.#store.append(part);
    if (!isLast) return;
    // From here on, the dispatcher accounts for the message.
    this.#lease?.release();
    this.#receiver.onBody(this.#store.bytes);
    this.#free();
  }

  /** Takes the memory for a body of this length, or refuses the request and returns false. */
  makeRoom(length: number): boolean {
    if (length > this.#maxBytes) return this.#refuse(tooLarge(this.#maxBytes));
    const { call, caller } = this.#request;
    if (this.#lease === undefined) {
      this.#lease = new Lease(caller.account);
      call.onHangUp(() => this.#free());
    }
    const bytes = CHARGE_PER_BYTE * length;
    return this.#lease.tryGrowTo(bytes) || this.#refuse(tooManyRequests(caller.account.refusal(bytes).message));
  }

  #refuse(reason: RpcError): false {
    this.#isRefused = true;
    this.#free();
    this.#receiver.onRefused(reason);
    return false;
  }

  #free(): void {
    this.#store?.free();
    this.#lease?.release();
  }
}

/** A body that states its length is charged for at once, and refused before it is sent if there is no room. */
export function readBody(request: Admitted, maxBytes: number, receiver: BodyReceiver): void {
  const body = new RequestBody(request, maxBytes, receiver);
  const length = Number(request.call.header('content-length'));
  if (length < CHARGED_AHEAD_FROM_BYTES || body.makeRoom(length)) request.call.readBody(body);
}
