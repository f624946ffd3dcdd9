// The single calls of the mixed load, each with what its reply must say.
import { saveRecord } from '../setup.ts';
import { js, parked, type Request, tcl } from './requests.ts';

type Job = (n: number, caller: number) => [request: Request, expected: RegExp, mayBeKilled?: true];

/** What a call may say when its child or shell was killed under it. */
export const CASUALTY: RegExp =
  /^Error: (The server (child|confined) failed|The shell worker ended|.*did not start)|\[exit code 137;|[Tt]he shell has ended/;

const exactly = (value: number): RegExp => new RegExp(`^${value}$`);

export function addJavaScriptTool(dataFlag: string): void {
  saveRecord(dataFlag, 'tools', 'user__bench__js__add', {
    format: 2,
    user: 'bench',
    package: 'js',
    name: 'add',
    version: 'latest',
    description: 'Adds two, by way of a Tcl tool',
    language: 'js',
    script: 'return await tools.user__bench__add__n0({n: args.n})',
    parameters: [{ name: 'n', type_name: 'integer', required: true }],
  });
}

/** Each server needs a list of its own, which remembers what its sessions should hold. */
export function newJobs(): Job[] {
  const kept = new Map<number, number>();
  const swapInSession: Job = (n, caller) => {
    const before = kept.get(caller) ?? 0;
    kept.set(caller, n);
    const script = `const before = globalThis.kept ?? 0; globalThis.kept = ${n}; return await tools.echo({text: String(before)})`;
    return [js(script, { session: `js${caller}` }), exactly(before)];
  };
  return [
    (n) => [['echo', { text: String(n) }], exactly(n)],
    (n) => [['echo', { text: `${n}${'é'.repeat(n % 50_000)}` }], new RegExp(`^${n}é{${n % 50_000}}$`)],
    (n) => [tcl(`if {[info exists n]} {error left}; set n ${n}; expr {$n + 2}`), exactly(n + 2)],
    (n, caller) => [tcl(`set kept ${n}`, { session: `s${caller}` }), exactly(n)],
    (n) => [[`user__bench__add__n${n % 5}`, { n }], exactly(n + 2)],
    (n) => [js(`if ("n" in globalThis) throw "left"; globalThis.n = ${n}; return n + 2`), exactly(n + 2)],
    (n) => [
      js(`const [a, b] = await Promise.all(["${n}", "2"].map((text) => tools.echo({text}))); return +a + +b`),
      exactly(n + 2),
    ],
    swapInSession,
    (n) => [['user__bench__js__add', { n }], exactly(n + 2)],
    (n) => [parked(n, 1), exactly(n)],
    (n) => [['mcp__child__echo', { text: String(n) }], exactly(n), true],
    (n) => [['mcp__confined__echo', { text: String(n) }], exactly(n), true],
    (n, caller) => [
      ['shell_run', { command: `echo ${n}`, session: `s${caller % 3}`, timeout: 60 }],
      new RegExp(`(^|\n)${n}\n\\[exit code 0;`),
      true,
    ],
  ];
}
