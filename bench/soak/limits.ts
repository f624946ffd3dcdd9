// Past each limit the refusal must be quick, and below it cost must grow no faster than the job. The heap is capped.
import { type Call, expect, overHttp } from '../client.ts';
import { dataFolder, EVERY_RIGHT, onHttp } from '../setup.ts';
import { using } from '../subject.ts';
import { judge, type Plan, timed } from './findings.ts';

type Request = [name: string, args: object];

const HEAP_CAP = '--max-old-space-size=192';
const QUICK_MS = 1500;
/** Ten times the job, and room for noise. */
const GROWTH = 15;

const tcl = (script: string): Request => ['bin__tcl_execute', { script }];
const shell = (command: string): Request => ['shell_run', { command }];
const add = (more: object): Request => [
  'sbin__tcl_tool_add',
  { user: 'a', package: 'b', name: 'c', description: '', script: '', ...more },
];
const nested = (depth: number): unknown => JSON.parse('['.repeat(depth) + ']'.repeat(depth));
const numbers = (count: number): number[] => Array.from({ length: count }, (_, n) => n);

const REFUSALS: Record<string, [Request, RegExp]> = {
  'values in a message': [['echo', { text: 'a', more: Array(3e6).fill([]) }], /may hold 1000000 values/],
  'depth of a message': [['echo', { text: 'a'.repeat(70_000), more: nested(2000) }], /nested 1000 deep/],
  'Tcl memory': [tcl('string repeat x 2000000000'), /memory limit/],
  'Tcl output': [tcl('while 1 {puts [string repeat x 9999]}'), /output limit/],
  'Tcl recursion': [tcl('proc f {} f; f'), /too many nested/],
  'JSON depth in Tcl': [tcl('json get [string repeat {[} 5000][string repeat {]} 5000]'), /nested more than 200/],
  'tool calls': [tcl('mcp::parallel [lrepeat 20000 echo {text a}]'), /limit of 10000 tool calls/],
  'size of a script': [add({ script: '#'.repeat(2e6) }), /at most 1 MB/],
  'size of a schema': [add({ schema: { description: 'x'.repeat(1e6) } }), /larger than 256 KB/],
  'time of a schema': [
    add({
      schema: { properties: { a: { pattern: '^(a+)+$' } } },
      examples: [{ arguments: { a: `${'a'.repeat(99)}b` } }],
    }),
    /took over 250 ms/,
  ],
  'depth of a command': [shell(`${'eval '.repeat(100)}true`), /nested too deeply/],
  'edits to a file': [
    ['edit_file', { path: 'f', edits: Array(2000).fill({ old_text: 'a', new_text: 'b' }) }],
    /more than 1000/,
  ],
};

/** Each at a usual size, times `scale`. */
const JOBS: Record<string, (scale: number) => Request[]> = {
  'echo of 1 MB': (scale) => [['echo', { text: 'x'.repeat(scale * 1e6) }]],
  'relay of 1 MB': (scale) => [['mcp__child__echo', { text: 'x'.repeat(scale * 1e6) }]],
  'Tcl loop over 5,000 JSON items': (scale) => [
    tcl(
      `set j {${JSON.stringify(numbers(scale * 5000))}}; for {set i 0} {$i < ${scale * 5000}} {incr i} {json get $j $i}`,
    ),
  ],
  '500 calls from a script': (scale) => [tcl(`llength [mcp::parallel [lrepeat ${scale * 500} echo {text a}]]`)],
  'shell command of 100 KB': (scale) => [shell(`: ${'word '.repeat(scale * 20_000)}`)],
  'shell output of 100,000 lines': (scale) => [shell(`seq ${scale * 1e5}`)],
  'write and edit of 1 MB': (scale) => [
    ['write_file', { path: 'f', content: `${'A line of text\r\n'.repeat(scale * 60_000)}last` }],
    ['edit_file', { path: 'f', edits: [{ old_text: 'last', new_text: 'end' }] }],
  ],
};

const fresh = <Value>(use: (call: Call, peak: () => number) => Promise<Value>): Promise<Value> =>
  using([HEAP_CAP, ...onHttp(dataFolder({ child: true }), ...EVERY_RIGHT)], async (subject) =>
    use(overHttp(await subject.port()), () => subject.megabytes('VmHWM')),
  );

function costOf(requests: Request[]): Promise<{ ms: number; mb: number }> {
  return fresh(async (call, peak) => {
    const idle = peak();
    const once = async (): Promise<void> => {
      for (const request of requests) {
        const { text, failed } = await call(...request);
        if (failed) throw new Error(text.slice(0, 500));
      }
    };
    return { ms: Math.min(await timed(once), await timed(once), await timed(once)), mb: peak() - idle };
  });
}

export async function limits({ short }: Plan): Promise<void> {
  await fresh(async (call) => {
    for (const [what, [request, refusal]] of Object.entries(REFUSALS)) {
      const ms = await timed(() => expect(call(...request), refusal));
      judge(short || ms < QUICK_MS, `${what}: refused in ${ms.toFixed(0)} ms`);
    }
  });
  for (const [what, job] of short ? [] : Object.entries(JOBS)) {
    const [usual, large] = [await costOf(job(1)), await costOf(job(10))];
    const [time, memory] = [large.ms / usual.ms, large.mb / usual.mb];
    judge(
      time <= GROWTH && memory <= GROWTH,
      `${what}, ten times over: ${time.toFixed(1)}× the time (${large.ms.toFixed(0)} ms), ${memory.toFixed(1)}× the memory`,
    );
  }
}
