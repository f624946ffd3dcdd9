// Random scripts in both languages. Each notes all that comes into it in a trace, which it sends with every call and
// returns at the end. So a replay that goes another way shows as a call whose trace is not the start of the result.

export type Language = 'js' | 'tcl';
export type Below = (bound: number) => number;

/** `write` must not be repeated, `put` is idempotent, `read` is read-only, and `refuse` is a write that fails. */
export type CounterTool = 'write' | 'put' | 'read' | 'refuse';
export interface Call {
  kind: 'call';
  id: string;
  tool: CounterTool;
}

/** `execute` is a script's call of a script tool, `exec_tool` the same by way of that tool, and `saved` a saved tool. */
type Route = 'execute' | 'exec_tool' | 'saved';

export type Step =
  | Call
  | { kind: 'sleep' | 'compute' | 'random' | 'print'; id: string; amount: number }
  | { kind: 'parallel' | 'race'; id: string; calls: Call[] }
  | { kind: 'batch'; id: string; calls: Call[] }
  | { kind: 'nested'; id: string; route: Route; program: Program };

export interface Program {
  id: string;
  language: Language;
  steps: Step[];
}

export const SAVED_TOOL = 'user__soak__runs__evaluate';
const TOOLS: CounterTool[] = ['write', 'write', 'write', 'write', 'put', 'read', 'read', 'refuse'];
const KINDS = ['call', 'call', 'call', 'sleep', 'compute', 'random', 'print', 'parallel', 'race', 'nested'] as const;
const ROUTES: Route[] = ['execute', 'exec_tool', 'saved'];
const MAX_DEPTH = 2;
/** More calls than a script may have in flight. */
const BATCH_CALLS = 40;
/** Long enough for a run with a short journal to leave memory. */
const LONG_SLEEP_MS = 3500;

/** An outermost program has every kind of step, in a random order. */
export function generate(below: Below, id: string, language: Language, depth: number = 0): Program {
  const pick = <Item>(items: readonly Item[]): Item => items[below(items.length)] as Item;
  const callsOf = (parent: string, length: number, tools: CounterTool[]): Call[] =>
    Array.from({ length }, (_, index) => ({ kind: 'call', id: `${parent}.${index}`, tool: pick(tools) }));
  const step = (id: string, kind: (typeof KINDS)[number]): Step => {
    if (kind === 'sleep' && below(12) === 0) return { kind, id, amount: LONG_SLEEP_MS + below(2) };
    if (kind === 'parallel' && below(6) === 0) return { kind: 'batch', id, calls: callsOf(id, BATCH_CALLS, TOOLS) };
    if (kind === 'parallel' || kind === 'race') return { kind, id, calls: callsOf(id, 2 + below(3), TOOLS) };
    if (kind === 'nested' && depth < MAX_DEPTH) {
      const route = pick(ROUTES);
      const inner = route === 'saved' ? 'tcl' : pick(['js', 'tcl'] as const);
      return { kind, id, route, program: generate(below, `${id}n`, inner, depth + 1) };
    }
    const isCall = kind === 'call' || kind === 'nested' || (kind === 'print' && depth > 0);
    return isCall ? { kind: 'call', id, tool: pick(TOOLS) } : { kind, id, amount: 1 + below(30) };
  };
  const unused = [...KINDS];
  const steps = Array.from({ length: depth === 0 ? KINDS.length : 2 + below(4) }, (_, index) =>
    step(`${id}.${index}`, unused.splice(below(unused.length), 1)[0] as (typeof KINDS)[number]),
  );
  // The last write shows the counter the whole trace.
  return { id, language, steps: [...steps, { kind: 'call', id: `${id}.end`, tool: 'write' }] };
}

export const toolOf = ({ language }: Program): string => `bin__${language}_execute`;

/** The tool and the arguments that run a nested program. */
function nestedCall(route: Route, program: Program): [tool: string, json: string] {
  const args = { script: sourceOf(program) };
  if (route === 'exec_tool') return ['bin__exec_tool', JSON.stringify({ tool_path: toolOf(program), params: args })];
  return [route === 'saved' ? SAVED_TOOL : toolOf(program), JSON.stringify(args)];
}

const JS_START = `const note = (id, value) => trace.push(id + '=' + value);
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
const send = (tool, id) => tools['mcp__counter__' + tool]({ id, trace: trace.join(' ') });
const outcomeOf = (error) => {
  if (!error.inDoubt && !error.message.includes('refused')) throw error;
  return error.inDoubt ? 'doubt' : 'refused';
};
const call = async (tool, id) => (note(id, await send(tool, id).catch(outcomeOf)), id);`;

function inJs(step: Step): string {
  const { id } = step;
  const call = (each: Call): string => `call('${each.tool}', '${each.id}')`;
  switch (step.kind) {
    case 'call':
      return `await ${call(step)};`;
    case 'sleep':
      return `{ const began = Date.now(); await sleep(${step.amount}); note('${id}', began + ':' + Date.now()); }`;
    case 'compute':
      return `{ let sum = 0; for (let n = 0; n < ${step.amount * 5000}; n++) sum += n; note('${id}', performance.now()); }`;
    case 'random':
      return `note('${id}', [Math.random(), crypto.randomUUID(), new Intl.NumberFormat('de').format(1.5)].join(':'));`;
    case 'print':
      return `console.log('printed:${id}'); note('${id}', 'printed');`;
    case 'parallel':
    case 'batch':
      return `await Promise.all([${step.calls.map(call).join(', ')}]); note('${id}', 'all');`;
    case 'race':
      return `{ const racers = [sleep(5).then(() => 'timer'), ${step.calls.map(call).join(', ')}];
  note('${id}.first', await Promise.race(racers)); await Promise.all(racers); note('${id}', 'all'); }`;
    case 'nested': {
      const [tool, json] = nestedCall(step.route, step.program);
      return `trace.push((await mcp.call('${tool}', ${json})).content[0].text); note('${id}', 'returned');`;
    }
  }
}

const TCL_START = `proc note {id value} {append ::trace " $id=$value"}
proc request {tool id} {list mcp__counter__$tool [list id $id trace $::trace]}
proc outcomeOf {status text} {
    if {$status eq "ok"} {return $text}
    if {[string match *refused* $text]} {return refused}
    if {[string match -nocase {*in doubt*} $text]} {return doubt}
    error $text
}
proc call {tool id} {
    note $id [try {mcp::call {*}[request $tool $id]} trap {MCP INDOUBT} {} {list doubt} trap MCP text {outcomeOf error $text}]
}
proc requests {calls} {concat {*}[lmap {tool id} $calls {request $tool $id}]}`;

function inTcl(step: Step): string {
  const { id } = step;
  const listOf = (calls: Call[]): string => `{${calls.map((each) => `${each.tool} ${each.id}`).join(' ')}}`;
  switch (step.kind) {
    case 'call':
      return `call ${step.tool} ${id}`;
    case 'sleep': {
      const wait = step.amount % 2 ? `after ${step.amount}` : `after ${step.amount} {set ::woken 1}; vwait ::woken`;
      return `set began [clock milliseconds]; ${wait}; note ${id} $began:[clock milliseconds]`;
    }
    case 'compute':
      return `note ${id} [lindex [time {for {set n 0} {$n < ${step.amount * 1000}} {incr n} {}}] 0]`;
    case 'random':
      return `note ${id} [expr {rand()}]:[clock clicks]`;
    case 'print':
      return `puts printed:${id}; note ${id} printed`;
    case 'parallel':
      return `foreach {tool id} ${listOf(step.calls)} outcome [mcp::parallel -settled [requests ${listOf(step.calls)}]] {
    note $id [outcomeOf {*}$outcome]
}; note ${id} all`;
    case 'batch':
      return `if {[catch {mcp::parallel [requests ${listOf(step.calls)}]} text]} {
    note ${id} stopped:[lindex [split $text] 1]
} else {note ${id} finished}`;
    // The handlers of events make their calls from inside a C function, where the script cannot be parked.
    case 'race':
      return `set ::left ${step.calls.length}; foreach {tool id} ${listOf(step.calls)} {
    after [expr {int(rand() * 5)}] "call $tool $id; incr ::left -1"
}; while {$::left > 0} {vwait ::left}; note ${id} all`;
    case 'nested': {
      const [tool, json] = nestedCall(step.route, step.program);
      const text = `[binary decode base64 ${btoa(json)}]`;
      return `append ::trace " " [json get [mcp::call -json ${tool} ${text}] content 0 text]; note ${id} returned`;
    }
  }
}

/** In the saved tool, `edition` changes with each saving. */
export function sourceOf({ id, language, steps }: Program): string {
  if (language === 'js')
    return [`const trace = ['${id}'];`, JS_START, ...steps.map(inJs), "return trace.join(' ');"].join('\n');
  const edition = `if {[info exists edition]} {note ${id}.edition $edition}`;
  return [`set trace ${id}`, TCL_START, edition, ...steps.map(inTcl), 'set trace'].join('\n');
}
