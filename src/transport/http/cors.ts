import type { Header } from './engine.ts';

const ALLOWED_HEADERS =
  'Accept, Authorization, Content-Type, Last-Event-ID, MCP-Protocol-Version, Mcp-Method, Mcp-Name, Mcp-Session-Id';
const EXPOSED_HEADERS = 'MCP-Protocol-Version, Mcp-Session-Id, Retry-After, WWW-Authenticate';
const HEADER_NAMES = /^[\w!#$%&'*+.^`|~, -]+$/;

/** For every response to an allowed origin. */
export function corsHeaders(origin: string): Header[] {
  return [
    ['Access-Control-Allow-Origin', origin],
    ['Access-Control-Expose-Headers', EXPOSED_HEADERS],
    ['Vary', 'Origin'],
  ];
}

/** For what any page may read, since it takes no cookie and no right that the network gives. */
export const ANY_ORIGIN: readonly Header[] = [['Access-Control-Allow-Origin', '*']];

/** Also allows any header that the page asks for, since tools choose the names of their `Mcp-Param-*` headers. */
export function preflightHeaders(requested: string): Header[] {
  const allowed = HEADER_NAMES.test(requested) ? `${ALLOWED_HEADERS}, ${requested}` : ALLOWED_HEADERS;
  return [
    ['Access-Control-Allow-Methods', 'GET, POST, DELETE, OPTIONS'],
    ['Access-Control-Allow-Headers', allowed],
    ['Access-Control-Max-Age', '7200'],
  ];
}
