import type { Exchange } from './exchange.ts';
import { CODE, errorJson, type RequestId, RpcError } from './jsonrpc.ts';

export const MAX_BATCH_LENGTH = 100;
/** In characters. The replies are joined into one string, and V8 has none of over 512 MB. */
const MAX_REPLY_LENGTH = 128 * 2 ** 20;

function tooLong(id: RequestId | undefined): string {
  const limit = `The replies to one batch may have ${MAX_REPLY_LENGTH / 2 ** 20} MB together`;
  const message = `The request was carried out, but its reply was left out. ${limit}. Send fewer requests at once.`;
  return errorJson(id, new RpcError(CODE.internal, 200, message));
}

/** Gathers the replies to a batch in the order of its messages, and sends them when the last has come. */
export class BatchReply {
  readonly #exchange: Exchange;
  readonly #replies: (string | undefined)[] = [];
  #missing: number;
  #room: number = MAX_REPLY_LENGTH;

  constructor(exchange: Exchange, length: number) {
    this.#exchange = exchange;
    this.#missing = length;
  }

  /** `json` is `undefined` for a notification or a cancelled request. */
  set(index: number, id: RequestId | undefined, json: string | undefined): void {
    const length = json?.length ?? 0;
    const fits = length <= this.#room;
    if (fits) this.#room -= length;
    this.#replies[index] = fits ? json : tooLong(id);
    if (--this.#missing > 0) return;

    const replies = this.#replies.filter((reply) => reply !== undefined);
    if (replies.length === 0) this.#exchange.reply(undefined, 202);
    else this.#exchange.reply(`[${replies.join(',')}]`, 200);
  }
}
