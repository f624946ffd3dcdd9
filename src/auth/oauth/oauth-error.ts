/** A refusal with one of OAuth's error codes, such as `invalid_grant`. */
export class OAuthError extends Error {
  readonly code: string;
  readonly status: number;

  constructor(code: string, message: string, status: number = 400) {
    super(message);
    this.code = code;
    this.status = status;
  }

  /** OAuth allows only some ASCII in a description. */
  get fields(): Record<string, string> {
    return { error: this.code, error_description: this.message.replace(/["\\]/g, "'").replace(/[^ -~]/g, '?') };
  }
}
