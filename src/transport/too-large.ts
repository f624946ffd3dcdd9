import { invalidRequest, type RpcError } from '../protocol/jsonrpc.ts';

export function tooLarge(maxBytes: number): RpcError {
  return invalidRequest(
    `The message is larger than ${maxBytes / 2 ** 20} MB. Send less, or raise --max-message-mb.`,
    413,
  );
}
