/** Pinion's reading, the one that it is set beside, and the target for their ratio. */
export type Comparison = [
  what: string,
  unit: string,
  ours: string,
  beside: string,
  theirs: string,
  target?: ['≤' | '≥', number],
];

/** The last release. Its rows appear only in a run with `--against` that commit. */
const RELEASE = '2c3aae4';

function echoOnNode(major: number): Comparison[] {
  const [node, on] = [`Node ${major}`, `on Node ${major}, CPU a call`];
  return [
    [`echo ${on}`, 'µs', `${node} echo/cpu`, 'the floor', 'floor/cpu', ['≤', 1.3]],
    [`Stateless echo ${on}`, 'µs', `${node} stateless echo/cpu`, 'the floor', 'stateless floor/cpu', ['≤', 1.3]],
    [`echo with a token ${on}`, 'µs', `${node} token echo/cpu`, 'the floor', 'floor/cpu', ['≤', 1.3]],
  ];
}

export const COMPARISONS: Comparison[] = [
  ['echo, CPU a call', 'µs', 'echo/cpu', 'the floor', 'floor/cpu', ['≤', 1.2]],
  ['Stateless echo, CPU a call', 'µs', 'stateless echo/cpu', 'the floor', 'stateless floor/cpu', ['≤', 1.2]],
  ['echo with a token, CPU a call', 'µs', 'token echo/cpu', 'the floor', 'floor/cpu', ['≤', 1.2]],
  [
    'echo with OAuth and 100 rules, CPU a call',
    'µs',
    'OAuth and policy echo/cpu',
    'the floor',
    'floor/cpu',
    ['≤', 1.4],
  ],
  ['echo with OpenTelemetry, every call sampled, CPU a call', 'µs', 'traced echo/cpu', 'without', 'echo/cpu'],
  ...echoOnNode(22),
  ...echoOnNode(24),
  ['echo with --http-engine uws, CPU a call', 'µs', 'uws echo/cpu', 'the floor', 'floor/cpu'],
  ['echo, CPU a call', 'µs', 'echo/cpu', 'mcp-lite', 'mcp-lite/cpu', ['≤', 1 / 3]],
  ['echo, CPU a call', 'µs', 'echo/cpu', 'SDK 1.x', 'SDK/cpu', ['≤', 1 / 20]],
  ['echo, calls a second', '', 'echo/rate', 'the floor', 'floor/rate'],
  ['echo, p50', 'ms', 'echo/p50', 'the floor', 'floor/p50'],
  ['echo, p99', 'ms', 'echo/p99', 'the floor', 'floor/p99'],
  ['Isolated Tcl expr, CPU a call', 'µs', 'expr/cpu', 'the floor', 'floor/cpu', ['≤', 3]],
  ['Tcl with one echo call, CPU', 'µs', 'Tcl call/cpu', 'the floor', 'floor/cpu', ['≤', 4.5]],
  ['Tcl with one relayed call, CPU', 'µs', 'Tcl relay/cpu', 'the floor', 'floor/cpu', ['≤', 9]],
  ['JavaScript 2 + 2, CPU', 'µs', 'JS sum/cpu', 'the floor', 'floor/cpu', ['≤', 4]],
  ['JavaScript with one echo call, CPU', 'µs', 'JS call/cpu', 'the floor', 'floor/cpu', ['≤', 8]],
  ['JavaScript 2 + 2, CPU', 'µs', 'JS sum/cpu', 'SDK and QuickJS', 'QuickJS sum/cpu', ['≤', 0.2]],
  ['JavaScript with one echo call, CPU', 'µs', 'JS call/cpu', 'SDK and QuickJS', 'QuickJS call/cpu', ['≤', 0.2]],
  ['Each of 4,000 waiting Tcl scripts, RSS', 'KB', 'waiting/tcl', 'allowed', 'waiting/allowed', ['≤', 1]],
  ['Each of 4,000 waiting JavaScript scripts, RSS', 'KB', 'waiting/js', 'allowed', 'waiting/allowed', ['≤', 1]],
  ['Read, parse and filter 2 MB of JSON in Tcl', 'ms', 'large JSON/tcl', 'allowed', 'large JSON/allowed', ['≤', 1]],
  ['The same in JavaScript', 'ms', 'large JSON/js', 'allowed', 'large JSON/allowed', ['≤', 1]],
  ['Saved tool, CPU a call', 'µs', 'saved of 5/cpu', 'bin__tcl_execute', 'expr/cpu', ['≤', 1.2]],
  ['One of 5,000 saved tools, CPU a call', 'µs', 'saved of 5000/cpu', 'one of 5', 'saved of 5/cpu', ['≤', 1.1]],
  ['Tcl procs', 'ms', 'procs/ours', 'tclsh', 'procs/tclsh', ['≤', 2]],
  ['Tcl loops', 'ms', 'loops/ours', 'tclsh', 'loops/tclsh', ['≤', 2]],
  ['Relayed call, CPU', 'µs', 'relay/cpu', 'the floor', 'floor/cpu', ['≤', 2.3]],
  ['Relayed call, CPU', 'µs', 'relay/cpu', 'mcp-proxy', 'mcp-proxy/cpu', ['≤', 0.1]],
  ['Relayed result of 1 MB, CPU', 'µs', 'large relay/cpu', 'mcp-proxy', 'large mcp-proxy/cpu', ['≤', 0.5]],
  ['Relayed result of 1 MB, CPU', 'µs', 'large relay/cpu', RELEASE, `${RELEASE} large relay/cpu`, ['≤', 0.25]],
  ['Relayed call to a confined child, p50', 'ms', 'confined relay/p50', 'unconfined', 'relay/p50', ['≤', 1.1]],
  ["Added to a child's start by confining it", 'ms', 'confining/no hosts', 'allowed', 'confining/allowed', ['≤', 1]],
  ['The same, with hosts', 'ms', 'confining/hosts', 'allowed', 'confining/allowed', ['≤', 1]],
  ['Shell command, p50', 'ms', 'shell/warm', 'spawning bash -c', 'shell/spawn', ['≤', 0.25]],
  ['read_file, calls a second', '', 'files/ours', 'server-filesystem', 'files/theirs', ['≥', 2]],
  ['A write call in a run', 'µs', 'run write/ours', 'a synced append and a relayed call', 'run write/bare', ['≤', 1.5]],
  ['Write calls a second, in 32 runs', '', '32 runs/ours', "DBOS's steps", '32 runs/DBOS', ['≥', 5]],
  ['Start, and replay of 10,000 calls', 'ms', 'replay/10,000', 'allowed', 'replay/allowed', ['≤', 1]],
  ['Start, and replay of 30,000 calls', 'ms', 'replay/30,000', '10,000', 'replay/10,000', ['≤', 3]],
  ['Added to RSS by 100,000 sleeping runs', 'MB', 'sleeping/added', 'allowed', 'sleeping/allowed', ['≤', 1]],
  ['Start to first reply, with those', 'ms', 'sleeping/start', 'no runs', 'sleeping/start without', ['≤', 1.1]],
  ['REST call, CPU', 'µs', 'API call/ours', 'a bare undici relay', 'API call/undici', ['≤', 1.5]],
  ['REST call over stdio, CPU', 'µs', 'API call/stdio', 'openapi-mcp-server', 'API call/bridge', ['≤', 1]],
  ["Adding GitHub's description", 'ms', 'API add/time', 'allowed', 'API add/allowed time', ['≤', 1]],
  ["Another caller's longest wait meanwhile", 'ms', 'API add/held', 'allowed', 'API add/allowed hold', ['≤', 1]],
  ['Start to first reply, with that API', 'ms', 'API start/with', 'no API', 'API start/without', ['≤', 1.1]],
  ['Added to RSS by it, searched and called', 'MB', 'API use/grown', 'allowed', 'API use/allowed', ['≤', 1]],
  ['Searches with the right operation in five', '%', 'API use/found', 'wanted', 'API use/wanted', ['≥', 1]],
  ['Idle RSS', 'MB', 'echo/idleRss', 'the floor', 'floor/idleRss', ['≤', 1.1]],
  ['Peak RSS under echo', 'MB', 'echo/peakRss', 'mcp-lite', 'mcp-lite/peakRss', ['≤', 1]],
  ['Peak RSS while relaying', 'MB', 'relay/peakRss', 'mcp-proxy', 'mcp-proxy/peakRss', ['≤', 0.5]],
  ['RSS after use, HTTP', 'MB', 'after use/HTTP', 'the idle floor', 'floor/idleRss', ['≤', 1.5]],
  ['RSS after use, stdio', 'MB', 'after use/stdio', 'the idle floor', 'floor/idleRss', ['≤', 1.5]],
  ['Start to first reply, HTTP', 'ms', 'start/HTTP', 'node -e 0', 'start/node', ['≤', 1.5]],
  ['Start to first reply, stdio', 'ms', 'start/stdio', 'node -e 0', 'start/node', ['≤', 1.5]],
  ['Start to first reply, HTTP', 'ms', 'start/HTTP', RELEASE, `${RELEASE} start/HTTP`, ['≤', 1]],
  ['Start to first reply, stdio', 'ms', 'start/stdio', RELEASE, `${RELEASE} start/stdio`, ['≤', 1]],
  ['Start to first reply, 5,000 tools', 'ms', 'start/stdio of 5000', 'no tools', 'start/stdio', ['≤', 3]],
  ['Start to a result, 5,000 tools', 'ms', 'start/first call of 5000', 'no tools', 'start/first Tcl call', ['≤', 3]],
];

/** The bars of the chart, which show CPU a call. */
export const BARS: [label: string, reading: string][] = [
  ['The floor', 'floor/cpu'],
  ['Pinion, echo', 'echo/cpu'],
  ['Pinion, relayed echo', 'relay/cpu'],
  ['Pinion, isolated Tcl', 'expr/cpu'],
  ['mcp-lite, echo', 'mcp-lite/cpu'],
  ['Pinion, JavaScript that calls echo', 'JS call/cpu'],
  ['SDK 1.x, echo', 'SDK/cpu'],
  ['mcp-proxy, relayed echo', 'mcp-proxy/cpu'],
];
