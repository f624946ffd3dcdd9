// Reads the requests that come to OAuth's routes.
import { OAuthError } from '../../../auth/oauth/oauth-error.ts';
import type { ProtectedResource } from '../../../auth/oauth/protected-resource.ts';
import type { Body, HttpCall } from '../engine.ts';

const MAX_BODY_BYTES = 64 * 1024;

export function readText(call: HttpCall): Promise<string> {
  return new Promise((resolve, reject) => {
    const decoder = new TextDecoder();
    let text = '';
    let size = 0;
    call.onHangUp(() => reject(new OAuthError('invalid_request', 'The request was cut short.')));
    call.readBody({
      onData(part: Body, isLast: boolean): void {
        size += part.byteLength;
        if (size > MAX_BODY_BYTES) {
          reject(new OAuthError('invalid_request', `The request is over ${MAX_BODY_BYTES / 1024} KB.`, 413));
          return;
        }
        text += decoder.decode(part, { stream: !isLast });
        if (isLast) resolve(text);
      },
    });
  });
}

/** A query, or a form's body. */
export class Parameters {
  readonly #all: URLSearchParams;

  constructor(text: string) {
    this.#all = new URLSearchParams(text);
  }

  /** An empty parameter counts as absent. */
  optional(name: string): string | undefined {
    const [value, second] = this.#all.getAll(name);
    if (second !== undefined) throw new OAuthError('invalid_request', `${name} is given twice. Keep one.`);
    return value || undefined;
  }

  required(name: string): string {
    const value = this.optional(name);
    if (value === undefined) throw new OAuthError('invalid_request', `The request has no ${name}.`);
    return value;
  }

  /** Tokens are only ever for this server, so a client that names no resource gets them too (RFC 8707). */
  checkResource(resource: ProtectedResource): void {
    if (this.#all.getAll('resource').every((each) => each === '' || resource.isNamedBy(each))) return;
    throw new OAuthError('invalid_target', `The resource must be ${resource.url}/mcp, the address of this server.`);
  }
}
