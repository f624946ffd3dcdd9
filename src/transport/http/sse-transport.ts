import { invalidRequest, type RpcError } from '../../protocol/jsonrpc.ts';
import { Channel } from '../channel.ts';
import type { Admitted, Endpoint } from './endpoint.ts';
import type { Body } from './engine.ts';
import { randomId } from './random-id.ts';
import { readBody } from './request-body.ts';
import { refuse } from './respond.ts';

export const MESSAGES_PATH = '/messages';
const NO_STREAM =
  'No open stream has this sessionId. Open one with GET /sse, and POST where it says, to the same instance.';

/** The HTTP+SSE transport of 2024-11-05: a GET stream carries every reply, and names the address to POST to. */
export class SseTransport {
  readonly #endpoint: Endpoint;
  readonly #channels: Map<string, Channel> = new Map();

  constructor(endpoint: Endpoint) {
    this.#endpoint = endpoint;
  }

  open({ call, caller, cors }: Admitted): void {
    const { dispatcher, streams, resource } = this.#endpoint;
    streams.checkRoom(caller);
    const id = randomId();
    const stream = streams.open(call, caller, cors);
    const channel = new Channel(dispatcher, caller, stream.send);
    this.#channels.set(id, channel);
    call.onHangUp(() => {
      this.#channels.delete(id);
      channel.close();
    });
    stream.send(`${resource?.basePath ?? ''}${MESSAGES_PATH}?sessionId=${id}`, 'endpoint');
  }

  post(request: Admitted): void {
    const { call, caller, cors } = request;
    const { dispatcher, maxMessageBytes } = this.#endpoint;
    const id = new URLSearchParams(call.query).get('sessionId') ?? '';
    const channel = this.#channels.get(id);
    const gone = invalidRequest(NO_STREAM, 404);
    if (channel?.caller !== caller) throw gone;
    readBody(request, maxMessageBytes, {
      onBody: (body: Body): void => {
        // The stream may have closed while the body came.
        if (!this.#channels.has(id)) refuse(call, cors, gone);
        else {
          call.send(202, cors, '');
          dispatcher.receive(body, channel);
        }
      },
      onRefused: (reason: RpcError): void => refuse(call, cors, reason),
    });
  }
}
