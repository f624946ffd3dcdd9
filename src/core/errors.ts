/** An error that must reach the client as a JSON-RPC error, even from a tool. */
export class McpError extends Error {
  readonly code: number;
  readonly data: unknown;

  constructor(code: number, message: string, data?: unknown) {
    super(message);
    this.code = code;
    this.data = data;
  }
}

/** Why a call never reached its tool. `off`: no credential would help. `forbidden`: a better one would. */
export class CallRejected extends Error {
  readonly kind: 'unknown' | 'off' | 'forbidden' | 'invalid';

  constructor(kind: CallRejected['kind'], message: string) {
    super(message);
    this.kind = kind;
  }
}
