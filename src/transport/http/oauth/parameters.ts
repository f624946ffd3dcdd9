// Reads the requests that come to OAuth's routes.
import { OAuthError } from '../../../auth/oauth/oauth-error.ts';
import type { ProtectedResource } from '../../../auth/oauth/protected-resource.ts';
import type { TimeShare } from '../../../core/time-share.ts';
import type { Body, HttpCall } from '../engine.ts';

const MAX_BODY_BYTES = 64 * 1024;

const cutShort = (): OAuthError => new OAuthError('invalid_request', 'The request was cut short.');

function readText(call: HttpCall): Promise<string> {
  return new Promise((resolve, reject) => {
    const decoder = new TextDecoder();
    let text = '';
    let size = 0;
    call.onHangUp(() => reject(cutShort()));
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

/** Gives `answer` the body of a POST. Anyone may send these requests, so they wait for their turn like a caller's. */
export async function readInTurn<Answer>(
  call: HttpCall,
  time: TimeShare,
  answer: (body: string) => Promise<Answer>,
): Promise<Answer> {
  const body = call.method === 'POST' ? await readText(call) : '';
  return time.inTurn(() => (call.isOver ? Promise.reject(cutShort()) : answer(body)));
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
