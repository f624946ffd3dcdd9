// A proxy and Pinion must agree on where a request ends and whose it is. A head that leaves either in doubt is refused.
import { errorJson, invalidRequest } from '../../protocol/jsonrpc.ts';

const NEVER_REPEATED = /^(host|origin|authorization|content-length|transfer-encoding|mcp-.*)$/;
export const LENGTH: RegExp = /^\d{1,15}$/;

/** What an engine has read of a request before its body. */
export interface RequestHead {
  readonly method: string;
  readonly path: string;
  readonly query: string;
  /** By their names in lower case. Content-Length is left out, so requests that differ only in that can share the map. */
  readonly headers: ReadonlyMap<string, string>;
  /** What Content-Length says, if it was sent. */
  readonly bodyLength: number | undefined;
}

export interface ReadHeaders extends Pick<RequestHead, 'headers'> {
  bodyLength: number | undefined;
  /** Why the request must get 400, and its connection be closed. */
  fault: string | undefined;
}

function framingFault(length: string | undefined, coding: string | undefined): string | undefined {
  if (coding === undefined) return LENGTH.test(length ?? '0') ? undefined : 'Content-Length must be 1 to 15 digits.';
  if (length !== undefined) return 'Send Content-Length or Transfer-Encoding, not both.';
  return coding.toLowerCase() === 'chunked' ? undefined : 'Transfer-Encoding must be "chunked".';
}

/** `fields` holds each name and then its value. */
export function readHeaders(fields: readonly string[]): ReadHeaders {
  const headers = new Map<string, string>();
  let fault: string | undefined;
  for (let index = 0; index < fields.length; index += 2) {
    const name = (fields[index] as string).toLowerCase();
    const value = fields[index + 1] as string;
    const earlier = headers.get(name);
    if (earlier === undefined) headers.set(name, value);
    else if (NEVER_REPEATED.test(name)) fault = `The header ${name} is repeated. Send it once.`;
    else headers.set(name, `${earlier}${name === 'cookie' ? ';' : ','} ${value}`);
  }
  const length = headers.get('content-length');
  headers.delete('content-length');
  fault ??= framingFault(length, headers.get('transfer-encoding'));
  return { headers, fault, bodyLength: length === undefined ? undefined : Number(length) };
}

export const faultJson = (fault: string): string => errorJson(undefined, invalidRequest(fault, 400));

export function splitTarget(target: string): [path: string, query: string] {
  const mark = target.indexOf('?');
  return mark === -1 ? [target, ''] : [target.slice(0, mark), target.slice(mark + 1)];
}
