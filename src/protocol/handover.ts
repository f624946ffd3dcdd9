// Behind a proxy, a client's answer to a question, or its cancellation, may reach another instance than the one whose
// work waits for it. That instance hands it over. This file is loaded only where instances share a database.
import { parseExact, stringifyExact } from '../base/exact-json.ts';
import type { JsonObject } from '../base/json.ts';
import { Lifetime } from '../base/lifetime.ts';
import { log } from '../base/log.ts';
import type { Peers } from '../base/peers.ts';
import type { Caller } from '../core/caller.ts';
import type { Dispatcher } from './dispatcher.ts';
import type { Exchange } from './exchange.ts';
import { RpcError } from './jsonrpc.ts';
import type { RpcRequest } from './request.ts';
import type { Session } from './session.ts';

const TOPIC = 'handover';

/** `party` is the sender's. A stateless request has a `state`, and a legacy client's message a `session`. */
interface Parcel {
  party: string;
  json: string;
  state?: string;
  session?: string;
}

interface Reply {
  json: string | undefined;
  status: number;
}

const sessionIdOf = ({ headers }: Exchange): string => headers?.sessionId ?? '';

export function handOver(dispatcher: Dispatcher, peers: Peers): () => void {
  const { rounds } = dispatcher;

  rounds.elsewhere = async (method: string, params: JsonObject, request: RpcRequest): Promise<string | undefined> => {
    const json = stringifyExact({ jsonrpc: '2.0', id: 1, method, params });
    const parcel = { party: request.caller.party, json, state: params.requestState };
    const wanted = new Lifetime();
    request.work.onCancel(() => wanted.end());
    const reply = (await peers.askAny(TOPIC, parcel, wanted)) as Reply | undefined;
    if (reply === undefined) return undefined;
    if (reply.json === undefined)
      throw new Error('The instance that had this call has stopped. It may have run in part.');
    const { result, error } = parseExact(reply.json) as { result?: JsonObject; error?: RpcError };
    if (error) throw new RpcError(error.code, reply.status, error.message, error.data);
    return stringifyExact(result);
  };

  dispatcher.onStray = (message: unknown, exchange: Exchange): void => {
    const { party, limiter } = exchange.caller;
    const session = sessionIdOf(exchange);
    if (session === '' || limiter?.take()) return;
    peers.askAny(TOPIC, { party, json: stringifyExact(message), session }).catch(({ message }: Error) => {
      log('warning', `an answer or a cancellation did not reach the other instances: ${message}`);
    });
  };

  /** The exchange has no headers, so what it brings is never handed on again. */
  const receive = (json: string, caller: Caller, session: Session | undefined, wanted: Lifetime): Promise<Reply> =>
    new Promise((resolve) => {
      dispatcher.receive(Buffer.from(json), {
        caller,
        session,
        headers: undefined,
        httpHeaders: undefined,
        handshake: undefined,
        hasOwnStream: false,
        keepSession: () => session,
        keepHandshake: () => {},
        holdOpen: () => {},
        notify: () => false,
        reply: (text, status) => resolve({ json: text?.toString(), status }),
        onHangUp: (listener) => void wanted.onEnd(listener),
      });
    });

  return peers.listen(TOPIC, async (parcel, wanted) => {
    const { party, json, state, session } = parcel as Parcel;
    const exchange = dispatcher.running.members
      .map((request) => request.exchange)
      .find((each) => each.caller.party === party && sessionIdOf(each) === session);
    const caller = state === undefined ? exchange?.caller : rounds.callerOf(state);
    return caller?.party === party ? receive(json, caller, exchange?.session, wanted) : undefined;
  });
}
