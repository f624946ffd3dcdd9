import type { JsonObject } from '../base/json.ts';
import type { JsonText } from '../base/json-bytes.ts';
import type { Caller } from '../core/caller.ts';
import type { Host } from './hosts.ts';
import type { Revision } from './revisions.ts';
import type { Session } from './session.ts';

/** What a Streamable HTTP request says of its body. An absent header is the empty string. */
export interface McpHeaders {
  readonly version: string;
  readonly method: string;
  readonly name: string;
  readonly sessionId?: string;
  /** Every header, by its name in lower case, in the revision that has `Mcp-Param-*` headers. */
  readonly all: ReadonlyMap<string, string> | undefined;
}

/** What a legacy client's `initialize` settles. */
export interface Handshake {
  readonly revision: Revision;
  readonly capabilities: JsonObject;
  readonly host: Host | undefined;
}

/** A message or batch from a caller, and the way back to that caller. Each transport has its own. */
export interface Exchange {
  readonly caller: Caller;
  readonly headers: McpHeaders | undefined;
  /** By their names in lower case. Unset on stdio. */
  readonly httpHeaders: ReadonlyMap<string, string> | undefined;
  readonly handshake: Handshake | undefined;
  /** Where the caller's state is kept between messages, if it has any. */
  readonly session: Session | undefined;
  /** The session, made if need be. A caller that cannot be told from others has none. */
  keepSession(): Session | undefined;
  /** `size` is the memory that the capabilities take, for a transport that keeps them. */
  keepHandshake(handshake: Handshake, size: number): void;
  /** The caller has sent a notification with this method. */
  notified?(method: string): void;
  /** Sends a message ahead of the reply. Says whether the caller can take one. */
  notify(json: string): boolean;
  /** Whether notifications without end take a stream of their own, which is counted as one. */
  readonly hasOwnStream: boolean;
  /** Readies the way back for notifications without end, or throws an `RpcError` that says why not. */
  holdOpen(): void;
  /** For a transport on which a reply that takes minutes needs signs of life before it. */
  keepAlive?(): void;
  /** Ends the exchange. There is no JSON for a notification or a cancelled request. */
  reply(json: JsonText | undefined, status: number, omitsAdvice?: boolean): void;
  /** For a transport on which a caller can hang up on one exchange. */
  onHangUp?(listener: () => void): void;
}
