// Every kind of call at once, each checked against its request, while things are killed and callers misbehave.
import { connect } from 'node:net';
import { setTimeout as sleep } from 'node:timers/promises';
import { signal } from '../../src/sandbox/process-tree.ts';
import { type Call, expect, overHttp, toolCall } from '../client.ts';
import { AS_SERVICE, dataFolder, EVERY_RIGHT, onHttp } from '../setup.ts';
import { type Subject, using } from '../subject.ts';
import { judge, note, type Plan } from './findings.ts';
import { seededBelow } from './random.ts';

const CALLERS = 12;
const REPLY_LIMIT_MS = 90_000;
/** Longer than workers and connections stay when idle. */
const REST_MS = 13_000;
/** What a call may say when its child or shell was killed under it. */
const CASUALTY =
  /^Error: (The server child failed|The shell worker ended|.*did not start)|\[exit code 137;|[Tt]he shell has ended/;

type Job = (n: number, caller: number) => [name: string, args: object, expected: RegExp, mayBeKilled?: true];

const exactly = (value: number): RegExp => new RegExp(`^${value}$`);
const JOBS: Job[] = [
  (n) => ['echo', { text: String(n) }, exactly(n)],
  (n) => ['echo', { text: `${n}${'é'.repeat(n % 50_000)}` }, new RegExp(`^${n}é{${n % 50_000}}$`)],
  (n) => [
    'bin__tcl_execute',
    { script: `if {[info exists n]} {error left}; set n ${n}; expr {$n + 2}` },
    exactly(n + 2),
  ],
  (n) => ['bin__tcl_execute', { script: `after 1; mcp::call echo {text ${n}}` }, exactly(n)],
  (n, caller) => ['bin__tcl_execute', { script: `set kept ${n}`, session: `s${caller}` }, exactly(n)],
  (n) => [`user__bench__add__n${n % 5}`, { n }, exactly(n + 2)],
  (n) => ['mcp__child__echo', { text: String(n) }, exactly(n), true],
  (n, caller) => [
    'shell_run',
    { command: `echo ${n}`, session: `s${caller % 3}`, timeout: 60 },
    new RegExp(`(^|\n)${n}\n\\[exit code 0;`),
    true,
  ],
];

class Soak {
  calls = 0;
  casualties = 0;
  faults = 0;
  readonly #subject: Subject;
  readonly #port: number;
  readonly #call: Call;
  readonly #below: (bound: number) => number;

  constructor(subject: Subject, port: number, seed: number) {
    this.#subject = subject;
    this.#port = port;
    this.#call = overHttp(port);
    this.#below = seededBelow(seed);
  }

  /** Gives the levels that the server rests at afterwards. */
  async run(seconds: number): Promise<Record<string, number>> {
    const end = performance.now() + seconds * 1000;
    const until = async (step: () => Promise<unknown>): Promise<void> => {
      while (performance.now() < end) await step();
    };
    await Promise.all([
      until(() => this.#fault()),
      ...Array.from({ length: CALLERS }, (_, caller) => until(() => this.#job(caller))),
    ]);

    await expect(this.#call('sbin__mcp_connect', { server_id: 'child' }), /connected/);
    for (const session of ['s0', 's1', 's2']) await this.#call('shell_close', { session });
    await expect(this.#call('shell_run', { command: 'echo up', session: 's0' }), /^up/);
    await sleep(REST_MS);
    const subject = this.#subject;
    return {
      'MB of RSS': subject.megabytes('VmRSS'),
      descriptors: subject.descriptors,
      processes: subject.descendants().length,
    };
  }

  async #job(caller: number): Promise<void> {
    const [name, args, expected, mayBeKilled] = (JOBS[this.#below(JOBS.length)] as Job)(++this.calls, caller);
    const { text } = await this.#call(name, args, AbortSignal.timeout(REPLY_LIMIT_MS));
    if (expected.test(text)) return;
    if (!mayBeKilled || !CASUALTY.test(text))
      throw new Error(`${name} should match ${expected}, but gave: ${text.slice(0, 500)}`);
    this.casualties++;
  }

  async #fault(): Promise<void> {
    const script = (text: string, timeout_ms: number = 30_000): ReturnType<Call> =>
      this.#call('bin__tcl_execute', { script: text, timeout_ms });
    const faults: (() => unknown)[] = [
      () => this.#kill(/^\S+ \S+child\.cjs/),
      () => this.#kill(/shell-worker/),
      () => this.#kill(/^\S*bash --noprofile/),
      // A worker is a thread, and ends with a script that passes its memory limit.
      () => expect(script('while 1 {lappend a [string repeat x 1000000]}'), /memory limit/),
      () => expect(script('while 1 {}', 100), /time limit/),
      () => this.#misbehave(toolCall(1, 'bin__tcl_execute', { script: 'after 50' }), 0, 10),
      () => this.#misbehave(toolCall(1, 'echo', { text: 'never finished' }), 100, 3000),
      () => this.#misbehave(toolCall(1, 'bin__tcl_execute', { script: 'string repeat x 4000000' }), 0, 3000),
    ];
    await faults[this.#below(faults.length)]?.();
    this.faults++;
    await sleep(200 + this.#below(800));
  }

  /** The child is revived at once, so that its backoff does not leave the callers waiting for most of the run. */
  async #kill(command: RegExp): Promise<void> {
    const victim = this.#subject.descendants().find((each) => command.test(each.command));
    if (victim) signal(victim.pid, 'SIGKILL');
    await sleep(400);
    await this.#call('sbin__mcp_connect', { server_id: 'child' });
  }

  /** Sends a request that may be short of some bytes, reads nothing, and hangs up. */
  #misbehave(body: string, missingBytes: number, hangUpMs: number): void {
    const socket = connect(this.#port, '127.0.0.1').on('error', () => {});
    socket
      .pause()
      .write(`POST /mcp HTTP/1.1\r\nHost: localhost\r\nContent-Length: ${body.length + missingBytes}\r\n\r\n${body}`);
    setTimeout(() => socket.resetAndDestroy(), hangUpMs);
  }
}

async function soakOn(engine: string, subject: Subject, { short, seed }: Plan): Promise<void> {
  const soak = new Soak(subject, await subject.port(), seed);
  const warm = await soak.run(short ? 3 : 90);
  const end = await soak.run(short ? 10 : 600);
  note(
    `${engine}: ${soak.calls} calls and ${soak.faults} faults; no reply wrong or missing; ${soak.casualties} calls told of a kill`,
  );
  for (const [what, level] of Object.entries(end)) {
    const before = warm[what] as number;
    judge(
      level <= 1.1 * before || (short && what.includes('RSS')),
      `${engine}: ${Math.round(before)} ${what} when warm, ${Math.round(level)} at the end`,
    );
  }
}

export async function mixed(plan: Plan): Promise<void> {
  await Promise.all(
    plan.engines.map((engine) => {
      const args = onHttp(dataFolder({ tools: 5, child: true }), `--http-engine=${engine}`, ...EVERY_RIGHT);
      return using(args, (subject) => soakOn(engine, subject, plan), AS_SERVICE);
    }),
  );
}
