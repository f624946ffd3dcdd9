export const MODERN = '2026-07-28';
export const LEGACY = ['2024-11-05', '2025-03-26', '2025-06-18', '2025-11-25'];
export const IO = 'io.modelcontextprotocol/';

let nextId = 1;

export const request = (method, params?) => ({ jsonrpc: '2.0', id: nextId++, method, params });
export const notification = (method, params?) => ({ jsonrpc: '2.0', method, params });
export const toolCall = (name, args?, _meta?) => request('tools/call', { name, arguments: args, _meta });
export const tcl = (script, more = {}, meta?) => toolCall('bin__tcl_execute', { script, ...more }, meta);
export const initialize = (protocolVersion) =>
  request('initialize', { protocolVersion, capabilities: {}, clientInfo: { name: 'test', version: '1' } });

/** The same request in the stateless era. */
export function modern(message, meta = {}) {
  const _meta = {
    [`${IO}protocolVersion`]: MODERN,
    [`${IO}clientCapabilities`]: {},
    ...message.params?._meta,
    ...meta,
  };
  return { ...message, params: { ...message.params, _meta } };
}

/** The headers that a modern request needs, and none for any other. */
export function headersFor(message) {
  const version = message?.params?._meta?.[`${IO}protocolVersion`];
  if (version === undefined) return {};
  const name = message.params.name;
  return { 'MCP-Protocol-Version': version, 'Mcp-Method': message.method, ...(name && { 'Mcp-Name': name }) };
}

export const textOf = (reply) => reply.result.content[0].text;
