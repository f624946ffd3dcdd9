import { ByteStore } from '../../base/byte-store.ts';
import type { Hold } from '../../core/budget.ts';
import { credentialEnded, type RpcError, tooLarge, tooManyRequests } from '../../protocol/jsonrpc.ts';
import type { Admitted } from './endpoint.ts';
import type { Body, BodyReader } from './engine.ts';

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
  /** The store, the hold and the listener are made only for a body that must be kept. */
  #store: ByteStore | undefined;
  #held: Hold | undefined;
  #disown: (() => void) | undefined;
  #refusal: RpcError | undefined;
  #isPaused = false;
  /** The connection ends with the response. If that came first, the caller would see only a broken pipe. */
  readonly #refusesAtEnd: boolean;

  constructor(request: Admitted, maxBytes: number, receiver: BodyReceiver, refusesAtEnd: boolean) {
    this.#request = request;
    this.#maxBytes = maxBytes;
    this.#receiver = receiver;
    this.#refusesAtEnd = refusesAtEnd;
  }

  onData(part: Body, isLast: boolean): void {
    // Hot path: a body that comes whole is read in place.
    if (isLast && this.#store === undefined && this.#refusal === undefined && part.byteLength <= this.#maxBytes) {
      this.#free();
      this.#receiver.onBody(part);
      return;
    }
    const { time } = this.#request.caller.account;
    if (this.#refusal === undefined) time.measure(() => this.#append(part));
    if (isLast) this.#finish();
    else if (time.mustWait && this.#refusal === undefined) this.#pause();
  }

  /** Takes the memory for a body of this length, or refuses the request and returns false. */
  makeRoom(length: number): boolean {
    if (length > this.#maxBytes) return this.#refuse(tooLarge(this.#maxBytes));
    const { call, caller } = this.#request;
    if (caller.secret.ended) return this.#refuse(credentialEnded());
    if (this.#held === undefined) {
      this.#held = caller.openHold();
      call.onHangUp(() => this.#free());
      this.#disown = caller.secret.onEnd(() => this.#refuse(credentialEnded()));
    }
    const bytes = CHARGE_PER_BYTE * length;
    const growth = bytes - this.#held.bytes;
    if (growth <= 0) return true;
    if (!caller.account.hasRoom(growth)) return this.#refuse(tooManyRequests(caller.account.refusal(bytes).message));
    this.#held.resize(bytes);
    return true;
  }

  #append(part: Body): void {
    this.#store ??= new ByteStore(this.#maxBytes);
    if (this.makeRoom(this.#store.length + part.byteLength)) this.#store.append(part);
  }

  #finish(): void {
    if (this.#refusal) {
      if (this.#refusesAtEnd) this.#receiver.onRefused(this.#refusal);
      return;
    }
    this.#resume();
    // From here on, the dispatcher accounts for the message.
    this.#held?.release();
    this.#receiver.onBody((this.#store as ByteStore).bytes);
    this.#free();
  }

  /** Many uploads at once would fill a turn of the event loop, so they take turns. */
  #pause(): void {
    if (this.#isPaused) return;
    this.#isPaused = true;
    this.#request.call.pauseBody();
    this.#request.caller.account.time.laterAlone(() => this.#resume());
  }

  #resume(): void {
    if (this.#isPaused) this.#request.call.resumeBody();
    this.#isPaused = false;
  }

  #refuse(reason: RpcError): false {
    this.#refusal = reason;
    this.#free();
    this.#resume();
    if (!this.#refusesAtEnd) this.#receiver.onRefused(reason);
    return false;
  }

  #free(): void {
    this.#store?.free();
    this.#held?.release();
    this.#disown?.();
  }
}

/** A body that states its length is charged for at once, and refused before it is sent if there is no room. */
export function readBody(request: Admitted, maxBytes: number, receiver: BodyReceiver): void {
  const { call } = request;
  const length = call.bodyLength ?? 0;
  const isLarge = length >= CHARGED_AHEAD_FROM_BYTES;
  const refusesAtEnd = isLarge && length <= maxBytes && call.header('connection').toLowerCase() === 'close';
  const body = new RequestBody(request, maxBytes, receiver, refusesAtEnd);
  if (!isLarge || body.makeRoom(length) || refusesAtEnd) call.readBody(body);
}
