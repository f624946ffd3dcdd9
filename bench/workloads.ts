export const MODERN = '2026-07-28';
export const LEGACY = '2025-06-18';

/** Every call differs from the one before, and knows what its reply must say. */
export interface Workload {
  headers: Record<string, string>;
  params(serial: number): string;
  expected(serial: number): string;
}

export const MODERN_META: object = {
  'io.modelcontextprotocol/protocolVersion': MODERN,
  'io.modelcontextprotocol/clientCapabilities': {},
};
const META_JSON: string = JSON.stringify(MODERN_META);

export const legacyEcho: Workload = {
  headers: { 'MCP-Protocol-Version': LEGACY },
  params: (serial: number): string => `{"name":"echo","arguments":{"text":"hello ${serial}"}}`,
  expected: (serial: number): string => `hello ${serial}`,
};

/** mcp-lite answers with a stream whenever the caller takes one, which is much slower. */
export const jsonOnlyEcho: Workload = { ...legacyEcho, headers: { ...legacyEcho.headers, Accept: 'application/json' } };

export const modernEcho: Workload = {
  headers: { 'MCP-Protocol-Version': MODERN, 'Mcp-Method': 'tools/call', 'Mcp-Name': 'echo' },
  params: (serial: number): string => `{"name":"echo","arguments":{"text":"hello ${serial}"},"_meta":${META_JSON}}`,
  expected: legacyEcho.expected,
};

export const tclExpr: Workload = {
  headers: legacyEcho.headers,
  params: (serial: number): string => `{"name":"bin__tcl_execute","arguments":{"script":"expr {${serial} + 2}"}}`,
  expected: (serial: number): string => String(serial + 2),
};

function script(language: string, textFor: (serial: number) => string, like: Workload): Workload {
  const params = (serial: number): string =>
    `{"name":"bin__${language}_execute","arguments":{"script":"${textFor(serial)}"}}`;
  return { ...like, params };
}

export const tclCall: Workload = script('tcl', (serial) => `mcp::call echo {text {hello ${serial}}}`, legacyEcho);
export const tclRelay: Workload = script(
  'tcl',
  (serial) => `mcp::call mcp__child__echo {text {hello ${serial}}}`,
  legacyEcho,
);
export const jsSum: Workload = script('js', (serial) => `return ${serial} + 2`, tclExpr);
export const jsCall: Workload = script(
  'js',
  (serial) => `return await tools.echo({text: 'hello ${serial}'})`,
  legacyEcho,
);

export const echoWithToken = (token: string): Workload => ({
  ...legacyEcho,
  headers: { ...legacyEcho.headers, Authorization: `Bearer ${token}` },
});

export const relayedEcho: Workload = {
  ...legacyEcho,
  params: (serial: number): string => legacyEcho.params(serial).replace('echo', 'mcp__child__echo'),
};

const LARGE_LINES = 16_384;
const lineOf = (serial: number): string => `${`Line ${serial} of a result of one megabyte`.padEnd(63, '.')}\n`;

export const largeResult = (name: string): Workload => ({
  headers: legacyEcho.headers,
  params: (serial: number): string => JSON.stringify({ name, arguments: { text: lineOf(serial), times: LARGE_LINES } }),
  expected: (serial: number): string => lineOf(serial).repeat(LARGE_LINES),
});

export const savedTool: Workload = {
  ...tclExpr,
  params: (serial: number): string => `{"name":"user__bench__add__n${serial % 5}","arguments":{"n":${serial}}}`,
};

export const shellEcho: Workload = {
  headers: legacyEcho.headers,
  params: (serial: number): string => `{"name":"shell_run","arguments":{"command":"cd /; echo hi ${serial}"}}`,
  expected: (serial: number): string => `hi ${serial}\n[exit code 0; directory /]`,
};
