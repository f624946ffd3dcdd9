export type Headers = Record<string, string>;

/** A way to another server. It knows how messages travel, and nothing of what they mean. */
export interface Link {
  /** Streamable HTTP has headers, and a stream for each request. The others have one stream for everything. */
  readonly isStreamable: boolean;
  /** A request has an id, and its failure goes to the listener. Resolves, where order needs it, once it has arrived. */
  send(json: string, id: number | undefined, headers: Headers): Promise<void> | undefined;
  /** Hangs up on a request. */
  abandon?(id: number): void;
  /** Opens a legacy server's stream for messages that belong to no request. */
  listen?(headers: Headers): void;
  close(): Promise<void>;
}

export interface LinkListener {
  /** `via` is the request on whose stream it came. */
  received(message: unknown, via: number | undefined): void;
  failed(id: number, error: Error): void;
  closed(reason: string): void;
}

export type OpenLink = (listener: LinkListener) => Link;

/** The server has surely not acted on the request, so it may be sent again on a new link. */
export class Undelivered extends Error {
  readonly status: number | undefined;

  constructor(message: string, status?: number) {
    super(message);
    this.status = status;
  }
}

/** Nothing came in time. `silent` is true if nothing at all came from the server meanwhile. */
export class TimedOut extends Error {
  readonly silent: boolean;

  constructor(limitMs: number, silent: boolean) {
    super(`it gave no answer within ${limitMs} ms`);
    this.silent = silent;
  }
}
