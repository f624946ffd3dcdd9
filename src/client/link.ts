export type Headers = Record<string, string>;

/** A transport to another MCP server. It carries messages without interpreting them. */
export interface Link {
  /** Streamable HTTP has headers, and a stream for each request. The others have one stream for everything. */
  readonly isStreamable: boolean;
  /**
   * Only a request has an `id`; if it fails, the listener is told. A link that could reorder messages returns a
   * promise, which resolves once this one has been delivered.
   */
  send(json: string, id: number | undefined, headers: Headers): Promise<void> | undefined;
  /** Closes a request's stream without waiting for the answer. */
  abandon?(id: number): void;
  /** Opens the stream on which a legacy (handshake-based) server sends messages that belong to no request. */
  listen?(headers: Headers): void;
  close(): Promise<void>;
}

export interface LinkListener {
  /** `via` is the id of the request on whose stream the message came, if any. */
  received(message: unknown, via: number | undefined): void;
  /** Gives `undefined` for what is not JSON, and for a message that there is no room for, whose request then fails. */
  parse(json: string, via: number | undefined): unknown;
  /** Says how much of the answer to a request has come and is held. Throws if its caller has no memory for that. */
  holding(id: number, bytes: number): void;
  /** Takes the answer to a request before it is parsed, which is done in its caller's turn. The bytes are only lent. */
  receivedLarge(id: number, bytes: Buffer): void;
  failed(id: number, error: Error): void;
  closed(reason: string): void;
}

export type OpenLink = (listener: LinkListener) => Link;

/** The request never reached the server or was turned away, so it is safe to send again on a new link. */
export class Undelivered extends Error {
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

/** No answer came in time. `silent` is true if the server sent no other message either. */
export class TimedOut extends Error {
  readonly silent: boolean;

  constructor(limitMs: number, silent: boolean) {
    super(`it gave no answer within ${limitMs} ms`);
    this.silent = silent;
  }
}
