import { because } from '../base/reasons.ts';

export type Headers = Record<string, string>;

/** A transport to another MCP server. It carries messages without interpreting them. */
export interface Link {
  /** Streamable HTTP has headers, and a stream for each request. The others have one stream for everything. */
  readonly isStreamable: boolean;
  /** Unset on stdio. */
  readonly url?: URL;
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
  /** Takes a bulky answer unparsed, since it may wait for its caller's turn or stay bytes. The bytes are only lent. */
  receivedBulky(id: number, bytes: Buffer): void;
  failed(id: number, error: Error): void;
  /** A stream is open again, and notifications may have been sent while it was not. */
  reopened(): void;
  closed(reason: string, cause?: unknown): void;
}

export type OpenLink = (listener: LinkListener) => Link;

/** The server no longer knows this connection and did not act on the request, so it may be sent again on a new one. */
export class Undelivered extends Error {}

interface HttpFailureFacts extends ErrorOptions {
  status?: number;
  mayHaveRun: boolean;
  retryAfterMs?: number;
}

/** An HTTP request failed. The connection and its other requests go on. */
export class HttpFailure extends Error {
  /** Not set if no response came, or if it broke off. */
  readonly status: number | undefined;
  readonly mayHaveRun: boolean;
  readonly retryAfterMs: number | undefined;

  constructor(message: string, { status, mayHaveRun, retryAfterMs, ...options }: HttpFailureFacts) {
    super(message, options);
    this.status = status;
    this.mayHaveRun = mayHaveRun;
    this.retryAfterMs = retryAfterMs;
    // A server that refuses the credentials is not out of reach.
    if (status === 401 || status === 403) because('server_error', this);
  }

  /** True if the same request may work later. 409 is what a server says while it still holds a stream that broke. */
  get mayPass(): boolean {
    const { status } = this;
    return status === undefined || status >= 500 || [408, 409, 429].includes(status);
  }

  /** True if the server said no for a reason that another kind of request or transport would meet too. */
  get concernsAnyRequest(): boolean {
    const { status } = this;
    return status === undefined || (status >= 300 && status < 400) || [401, 407, 429].includes(status);
  }
}

/** The server's session belongs to an earlier sign-in. */
export class SignInChanged extends Undelivered {}

/** The server did not act on the request, and will once a person has signed in. */
export class SignInNeeded extends HttpFailure {
  /** The scopes that the server asked for, if a sign-in lacked them. */
  readonly scopes: string[];

  constructor(message: string, status: number, scopes: string[]) {
    super(message, { status, mayHaveRun: false });
    this.scopes = scopes;
    because('needs_sign_in', this);
  }

  override get concernsAnyRequest(): boolean {
    return true;
  }
}

/** No answer came in time. `silent` is true if the server sent no other message either. */
export class TimedOut extends Error {
  readonly silent: boolean;

  constructor(limitMs: number, silent: boolean) {
    super(`it gave no answer within ${limitMs} ms; its timeout_ms (mcp add --timeout-ms) raises that`);
    this.silent = silent;
    because('timeout', this);
  }
}
