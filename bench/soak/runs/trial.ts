// Keeps generated runs going in real Pinions, ends those at chosen points, and judges each run that comes to its end.
import assert from 'node:assert/strict';
import type { ChildProcess } from 'node:child_process';
import { once } from 'node:events';
import { mkdirSync, renameSync, writeFileSync } from 'node:fs';
import { request } from 'node:http';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { setTimeout as sleep } from 'node:timers/promises';
import { seededBelow } from '../random.ts';
import { type Arrival, Counter, type Stage } from './counter.ts';
import { type Below, generate, type Program, SAVED_TOOL, sourceOf, toolOf } from './programs.ts';
import { assertNoWriteTwice, judgeRun } from './verdict.ts';

export interface Instance {
  child: ChildProcess;
  port: number;
  exited: Promise<unknown>;
}

/** Starts a Pinion that serves HTTP. */
export type Launch = (flags: string[], env: Record<string, string>) => Promise<Instance>;

interface RunReply {
  run: string;
  status: string;
  text?: string;
}

/**
 * Where a Pinion is ended: while it stores a run, as a call arrives, as an answer leaves, a little after an answer (when
 * it stores that, computes or sleeps), in a nested script, while it stores a result, and soon after its start (when it
 * replays).
 */
export const POINTS = ['storing', 'arrived', 'answered', 'replaying', 'between', 'nested', 'ending'] as const;
export type Point = (typeof POINTS)[number];

/** For the points that follow a call: which events count, how many of them may pass, and the most time after one. */
const CUES: Partial<Record<Point, { stage?: Stage; id?: RegExp; among: number; withinMs?: number }>> = {
  arrived: { stage: 'arrived', among: 24 },
  answered: { stage: 'answered', among: 24 },
  between: { stage: 'answered', among: 24, withinMs: 15 },
  nested: { id: /\dn/, among: 6 },
  ending: { stage: 'answered', id: /^p\d+\.end$/, among: 1, withinMs: 15 },
};

const TOKEN = 'soak';
const RUNS_AT_ONCE = 3;
/** Runs that wait for another instance, or after a crash, must not leave an instance idle for longer. */
const IDLE_MS = 600;
const POLL_MS = 25;
const PATIENCE_MS = 90_000;

export class Trial {
  readonly below: Below;
  readonly counter: Counter;
  readonly tally = { runs: 0, interrupted: 0, inDoubt: 0, givenUp: 0 };
  readonly #folder: string;
  readonly #launch: Launch;
  readonly #instances: Map<string, Instance> = new Map();
  /** The runs that were acknowledged and have not been judged, by their ids. */
  readonly #open: Map<string, Program> = new Map();
  /** Those of them that had not made their last call when a Pinion was signalled. */
  readonly #interrupted: Set<string> = new Set();
  /** Programs have a generator of their own, so that a seed gives the same ones whatever the timing. */
  readonly #belowForPrograms: Below;
  #programs = 0;
  #editions = 0;

  constructor(folder: string, seed: number, launch: Launch) {
    this.#folder = folder;
    this.#launch = launch;
    this.below = seededBelow(seed);
    this.#belowForPrograms = seededBelow(seed + 1);
    this.counter = new Counter(seededBelow(seed + 2));
  }

  async begin(): Promise<void> {
    mkdirSync(join(this.#folder, 'data/tools'), { recursive: true });
    writeFileSync(join(this.#folder, 'config.json'), JSON.stringify(await this.counter.listen()));
  }

  async start(name: string): Promise<void> {
    this.#saveTool();
    const flags = [`--data-dir=${join(this.#folder, 'data')}`, `--config=${join(this.#folder, 'config.json')}`];
    this.#instances.set(name, await this.#launch(flags, { INSTANCE: name, PINION_TOKEN: TOKEN }));
  }

  /** Gives an instance work until it comes to the point, and signals it there. */
  async signalAt(name: string, point: Point, signal: NodeJS.Signals): Promise<void> {
    const { child } = this.#instance(name);
    let isSignalled = false;
    const fire = (): void => {
      if (isSignalled) return;
      isSignalled = child.kill(signal);
      for (const [run, { id }] of this.#open) if (!this.counter.arrivals.has(`${id}.end`)) this.#interrupted.add(run);
    };
    const cue = CUES[point];
    let skipped = this.below(cue?.among ?? 1);
    let activeAt = Date.now();
    this.counter.onCall = ({ sender, id }: Arrival, stage: Stage): void => {
      if (sender !== name) return;
      activeAt = Date.now();
      if (cue === undefined || (cue.stage ?? stage) !== stage || cue.id?.test(id) === false || skipped-- !== 0) return;
      if (cue.withinMs) setTimeout(fire, 1 + this.below(cue.withinMs));
      else fire();
    };
    if (point === 'replaying') setTimeout(fire, this.below(300));
    const work = async (): Promise<void> => {
      for (const deadline = Date.now() + PATIENCE_MS; !isSignalled; await sleep(POLL_MS)) {
        assert.ok(Date.now() < deadline, `${name} never came to the point "${point}".`);
        await this.#collect(name);
        if (point === 'storing') setTimeout(fire, this.below(30));
        if (point !== 'storing' && this.#open.size >= RUNS_AT_ONCE && Date.now() - activeAt < IDLE_MS) continue;
        await this.#add(name);
        activeAt = Date.now();
      }
    };
    const working = work().catch((error: unknown) => {
      // The signal may have cut a request off.
      if (!isSignalled || error instanceof assert.AssertionError) throw error;
    });
    if (signal === 'SIGSTOP') while (!isSignalled) await Promise.race([working, sleep(5)]);
    else await Promise.all([working, this.#instance(name).exited]);
  }

  signal(name: string, signal: NodeJS.Signals): void {
    this.#instance(name).child.kill(signal);
  }

  /** Waits until every run has ended and been judged. */
  async finish(name: string): Promise<void> {
    this.counter.onCall = (): void => {};
    for (const deadline = Date.now() + PATIENCE_MS; this.#open.size > 0; await sleep(POLL_MS)) {
      assert.ok(Date.now() < deadline, `These runs never ended: ${[...this.#open.keys()]}`);
      await this.#collect(name);
    }
    assertNoWriteTwice(this.counter.arrivals);
  }

  async close(): Promise<void> {
    for (const { child } of this.#instances.values()) child.kill('SIGKILL');
    await Promise.all([...this.#instances.values()].map(({ exited }) => exited));
    this.counter.close();
  }

  #instance(name: string): Instance {
    return this.#instances.get(name) as Instance;
  }

  /** A run must go on with the text that it began with. */
  #saveTool(): void {
    const [, user, group, name] = SAVED_TOOL.split('__');
    const script = `set edition ${++this.#editions}; eval $script`;
    const parameters = [{ name: 'script', required: true }];
    const record = { format: 1, user, package: group, name, version: 'latest', description: '', script, parameters };
    writeFileSync(join(this.#folder, 'draft'), JSON.stringify(record));
    renameSync(join(this.#folder, 'draft'), join(this.#folder, `data/tools/${SAVED_TOOL}.json`));
  }

  async #call(name: string, tool: string, args: object): Promise<RunReply> {
    const body = JSON.stringify({
      jsonrpc: '2.0',
      id: 1,
      method: 'tools/call',
      params: { name: tool, arguments: args },
    });
    const headers = { Authorization: `Bearer ${TOKEN}` };
    const { port } = this.#instance(name);
    // Not `fetch`, which may never settle if the server dies as it connects.
    const sent = request({ host: '127.0.0.1', port, path: '/mcp', method: 'POST', headers, agent: false }).end(body);
    const [response] = await once(
      sent.on('error', () => {}),
      'response',
    );
    const reply = (await json(response)) as { result?: { structuredContent?: RunReply } };
    if (reply.result?.structuredContent) return reply.result.structuredContent;
    throw new Error(`${tool} gave ${JSON.stringify(reply)}`);
  }

  async #add(name: string): Promise<void> {
    const number = ++this.#programs;
    const program = generate(this.#belowForPrograms, `p${number}`, number % 2 ? 'js' : 'tcl');
    const { run } = await this.#call(name, toolOf(program), { script: sourceOf(program), background: true });
    this.#open.set(run, program);
  }

  async #collect(name: string): Promise<void> {
    for (const [run, program] of [...this.#open]) {
      const { status, text = '' } = await this.#call(name, 'bin__run_wait', { run, timeout_ms: 1 });
      if (status === 'running' || status === 'waiting' || !this.#open.delete(run)) continue;
      // Pinion gives up a run under which it has died many times in a row, and says so.
      if (status === 'failed' && /died \d+ times in a row/.test(text)) {
        this.tally.givenUp++;
        continue;
      }
      try {
        assert.equal(status, 'done');
        this.tally.inDoubt += judgeRun(program, text, this.counter.arrivals);
        this.tally.runs++;
        if (this.#interrupted.delete(run)) this.tally.interrupted++;
      } catch (error) {
        assert.fail(
          `${run}: ${(error as Error).message}\n\nIt gave:\n${text}\n\nIts program:\n${JSON.stringify(program)}`,
        );
      }
    }
  }
}
