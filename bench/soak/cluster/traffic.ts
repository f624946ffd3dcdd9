// Work by way of the proxy. A request may fail or get no answer, but whatever was acknowledged must hold in the end.
import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import type { ApprovalView } from '../../../src/policy/question.ts';
import { type Call, overHttp } from '../../client.ts';
import type { Counter } from '../runs/counter.ts';
import { type Below, generate, type Program, SAVED_TOOL, sourceOf, toolOf } from '../runs/programs.ts';
import { assertNoWriteTwice, judgeRun } from '../runs/verdict.ts';
import { type Machines, NAMES, OWNER } from './machines.ts';

const REPLY_MS = 1500;
const RUNS_AT_ONCE = 8;
const PATIENCE_MS = 40_000;
const TICK = 'await tools.mcp__counter__write({id: "tick." + crypto.randomUUID(), trace: ""})';

/** For the config file, beside the counter. */
export const RULES: object = {
  policy: [{ tool: 'mcp__counter__write', when: { id: 'asked.*' }, action: 'ask' }],
  schedules: { tick: { cron: '* * * * * *', tool: 'bin__js_execute', arguments: { script: TICK } } },
};

interface RunReply {
  run: string;
  status: string;
  text?: string;
}

export class Traffic {
  readonly tally = { runs: 0, inDoubt: 0, approvals: 0, tools: 0, tokens: 0, ticks: 0, unanswered: 0 };
  readonly #machines: Machines;
  readonly #counter: Counter;
  readonly #below: Below;
  readonly #open: Map<string, Program> = new Map();
  readonly #tools: string[] = [];
  /** Whether each token that was made should work. */
  readonly #tokens: Map<string, boolean> = new Map();
  /** The ids of the writes that a person may have approved. */
  readonly #approved: Set<string> = new Set();
  readonly #beganAt: number = performance.now();
  #loops: Promise<unknown> = Promise.resolve();
  #isOver = false;
  #serial = 0;

  constructor(machines: Machines, counter: Counter, below: Below) {
    this.#machines = machines;
    this.#counter = counter;
    this.#below = below;
  }

  async begin(): Promise<void> {
    const [, user, group, name] = SAVED_TOOL.split('__');
    const parameters = [{ name: 'script', required: true }];
    const tool = {
      user,
      package: group,
      name,
      description: 'Evaluates',
      script: 'set edition 1; eval $script',
      parameters,
    };
    await this.#until('the first tool', () => this.#call('sbin__tcl_tool_add', tool));
    const steps: [() => Promise<void>, restMs: number][] = [
      [() => this.#startRun(), 100],
      [() => this.#collect(), 100],
      [() => this.#saveTool(), 300],
      [() => this.#changeToken(), 3000],
      [() => this.#approve(), 2000],
    ];
    const loop = async ([step, restMs]: (typeof steps)[number]): Promise<void> => {
      for (; !this.#isOver; await sleep(restMs)) await step();
    };
    this.#loops = Promise.all(steps.map(loop));
  }

  /** Stops the work, and checks what was acknowledged on every instance. */
  async finish(): Promise<void> {
    this.#isOver = true;
    await this.#loops;
    await this.#until('the end of every run', () => this.#collect().then(() => this.#open.size === 0));
    await this.#until('an approval', () => this.#approve().then(() => this.tally.approvals > 0));
    assertNoWriteTwice(this.#counter.arrivals);
    const ids = [...this.#counter.arrivals.keys()];
    for (const id of ids) assert.ok(!id.startsWith('asked.') || this.#approved.has(id), `${id} was never approved.`);
    this.tally.ticks = ids.filter((id) => id.startsWith('tick.')).length;
    // Ticks begin with the instances, a moment before this does.
    const most = (performance.now() - this.#beganAt) / 1000 + 5;
    assert.ok(this.tally.ticks > 0 && this.tally.ticks < most, `${this.tally.ticks} ticks fired in ${most} s.`);
    for (const name of NAMES) {
      const port = this.#machines.portOf(name);
      const call = overHttp(port, OWNER);
      for (const tool of this.#tools)
        assert.equal((await call(tool, {})).text, tool.split('__').at(-1), `${tool} on ${name}`);
      for (const [token, works] of this.#tokens)
        await this.#until(
          `a token's state on ${name}`,
          async () => (await overHttp(port, token)('echo', { text: 'hi' })).failed !== works,
        );
    }
    Object.assign(this.tally, { tools: this.#tools.length, tokens: this.#tokens.size });
  }

  async #until(what: string, check: () => Promise<unknown>): Promise<void> {
    for (const deadline = performance.now() + PATIENCE_MS; !(await check()); await sleep(100))
      assert.ok(performance.now() < deadline, `Never came: ${what}. Open runs: ${[...this.#open.keys()]}`);
  }

  /** Gives the text of a call that succeeded. */
  async #call(tool: string, args: object): Promise<string | undefined> {
    const call: Call = overHttp(this.#machines.port, OWNER);
    const reply = await call(tool, args, AbortSignal.timeout(REPLY_MS)).catch(() => undefined);
    if (reply?.failed !== false) this.tally.unanswered++;
    return reply?.failed === false ? reply.text : undefined;
  }

  async #startRun(): Promise<void> {
    if (this.#open.size >= RUNS_AT_ONCE) return;
    const number = ++this.#serial;
    const program = generate(this.#below, `p${number}`, number % 2 ? 'js' : 'tcl');
    const text = await this.#call(toolOf(program), { script: sourceOf(program), background: true });
    if (text) this.#open.set(/run_\w+/.exec(text)?.[0] as string, program);
  }

  async #look(run: string): Promise<RunReply | undefined> {
    const params = { name: 'bin__run_wait', arguments: { run, timeout_ms: 1 } };
    const response = fetch(`http://127.0.0.1:${this.#machines.port}/mcp`, {
      method: 'POST',
      headers: { Authorization: `Bearer ${OWNER}` },
      body: JSON.stringify({ jsonrpc: '2.0', id: 1, method: 'tools/call', params }),
      signal: AbortSignal.timeout(REPLY_MS),
    });
    const body = await response.then((each) => each.text()).catch(() => '');
    assert.doesNotMatch(body, /There is no run/, `${run} was acknowledged, and is lost.`);
    return body.startsWith('{') ? JSON.parse(body).result?.structuredContent : undefined;
  }

  async #collect(): Promise<void> {
    const judge = async ([run, program]: [string, Program]): Promise<void> => {
      const { status = 'running', text = '' } = (await this.#look(run)) ?? {};
      if (status === 'running' || status === 'waiting') return;
      this.#open.delete(run);
      assert.equal(status, 'done', `${run}: ${text}`);
      this.tally.inDoubt += judgeRun(program, text, this.#counter.arrivals);
      this.tally.runs++;
    };
    await Promise.all([...this.#open].map(judge));
  }

  async #saveTool(): Promise<void> {
    const name = `n${++this.#serial}`;
    const tool = { user: 'soak', package: 'kept', name, description: 'Kept', script: `return ${name}` };
    if (await this.#call('sbin__tcl_tool_add', tool)) this.#tools.push(`user__soak__kept__${name}`);
  }

  async #changeToken(): Promise<void> {
    const name = `t${++this.#serial}`;
    const token = await this.#machines.command('token', 'create', name).catch(() => undefined);
    if (token === undefined) return;
    if (this.#below(2)) return void this.#tokens.set(token, true);
    await this.#machines.command('token', 'revoke', name).then(
      () => this.#tokens.set(token, false),
      () => {},
    );
  }

  /** A call waits in whichever instance the proxy chose, and a command on no instance's machine answers it. */
  async #approve(): Promise<void> {
    const id = `asked.${++this.#serial}`;
    const caller = new AbortController();
    const reply = overHttp(this.#machines.port, OWNER, true)(
      'mcp__counter__write',
      { id, trace: '' },
      caller.signal,
    ).catch(() => {});
    const listed = await this.#machines.command('approvals', 'list', '--json').catch(() => '[]');
    const view = (JSON.parse(listed) as ApprovalView[]).find(({ arguments: args }) => args.id === id);
    if (view) this.#approved.add(id);
    const isAnswered = view && (await this.#machines.command('approvals', 'approve', view.id).catch(() => undefined));
    setTimeout(() => caller.abort(), isAnswered ? REPLY_MS : 0);
    const { text, failed = true } = (await reply) ?? {};
    if (failed) return;
    assert.equal(text, `#${this.#counter.arrivals.get(id)?.[0]?.number}`);
    this.tally.approvals++;
  }
}
