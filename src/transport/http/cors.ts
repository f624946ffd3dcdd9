import type { Header } from './engine.ts';

const ALLOWED =
  'Accept, Authorization, Content-Type, Last-Event-ID, MCP-Protocol-Version, Mcp-Method, Mcp-Name, Mcp-Session-Id';
const EXPOSED = 'MCP-Protocol-Version, Mcp-Session-Id, Retry-After, WWW-Authenticate';
const HEADER_NAMES = /^[\w!#$%&'*+.^`|~, -]+$/;

/** For every response to an allowed origin. */
export function corsHeaders(origin: string): Header[] {
  return [
    ['Access-Control-Allow-Origin', origin],
    ['Access-Control-Expose-Headers', EXPOSED],
    ['Vary', 'Origin'],
  ];
}

/** Whatever else the page asks for is allowed too: tools choose the names of their `Mcp-Param-*` headers. */
export function preflightHeaders(requested: string): Header[] {
  return [
    ['Access-Control-Allow-Methods', 'GET, POST, DELETE, OPTIONS'],
    ['Access-Control-Allow-Headers', HEADER_NAMES.test(requested) ? `${ALLOWED}, ${requested}` : ALLOWED],
    ['Access-Control-Max-Age', '7200'],
  ];
}
