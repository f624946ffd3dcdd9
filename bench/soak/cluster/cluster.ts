import assert from 'node:assert/strict';
import { setTimeout as sleep } from 'node:timers/promises';
import { overHttp } from '../../client.ts';
import { type Postgres, withPostgres } from '../../postgres.ts';
import { judge, note, type Plan, timed } from '../findings.ts';
import { seededBelow } from '../random.ts';
import { Counter } from '../runs/counter.ts';
import { Machines, NAMES, type Name, OWNER } from './machines.ts';
import { RULES, Traffic } from './traffic.ts';

const ROUNDS = 4;
const CALM_MS = 2000;
const TAKEOVER_MS = 15_000;
const PATIENCE_MS = 60_000;
/** In the second round, the database is away for longer than a lease lasts. */
const OUTAGES_MS: number[] = [1000, 12_000, 0, 3000];

/** Starts a run that only this instance can have, ends or stops the instance, and times until another goes on with it. */
async function takeoverMs(machines: Machines, counter: Counter, name: Name, strike: () => unknown): Promise<number> {
  const id = `probe.${crypto.randomUUID()}`;
  const script = `for (let n = 0; n < 20; n++) {
    await tools.mcp__counter__read({id: "${id}"});
    await new Promise((wake) => setTimeout(wake, 250));
  }`;
  const heardFrom = async (isSender: (sender: string) => boolean): Promise<void> => {
    const deadline = performance.now() + PATIENCE_MS;
    while (!counter.arrivals.get(id)?.some(({ sender }) => isSender(sender))) {
      assert.ok(performance.now() < deadline, `No instance went on with a run of ${name}.`);
      await sleep(20);
    }
  };
  const { text, failed } = await overHttp(machines.portOf(name), OWNER)('bin__js_execute', {
    script,
    background: true,
  });
  assert.ok(!failed, text);
  await heardFrom((sender) => sender === name);
  await strike();
  return timed(() => heardFrom((sender) => sender !== name));
}

async function torment(postgres: Postgres, { short, seed }: Plan): Promise<void> {
  const below = seededBelow(seed);
  const counter = new Counter(seededBelow(seed + 1));
  const machines = new Machines(await postgres.newDatabase(), { ...(await counter.listen()), ...RULES });
  const rounds = short ? 1 : ROUNDS;
  const takeovers: number[] = [];
  try {
    await machines.begin();
    const traffic = new Traffic(machines, counter, seededBelow(seed + 2));
    await traffic.begin();
    for (let round = 0; round < rounds; round++) {
      await sleep(CALM_MS + below(CALM_MS));
      await postgres.stop(round % 2 ? 'fast' : 'immediate');
      await sleep(OUTAGES_MS[round]);
      await postgres.start();
      await sleep(CALM_MS + below(CALM_MS));
      const [killed, paused] = [NAMES[round % 3], NAMES[(round + 1) % 3]] as [Name, Name];
      const times = await Promise.all([
        takeoverMs(machines, counter, killed, () => machines.kill(killed)),
        takeoverMs(machines, counter, paused, () => machines.signal(paused, 'SIGSTOP')),
      ]);
      takeovers.push(...times);
      machines.signal(paused, 'SIGCONT');
      await machines.start(killed);
    }
    await traffic.finish();
    machines.assertSound();
    const { runs, inDoubt, approvals, tools, tokens, ticks, unanswered } = traffic.tally;
    note(
      `three instances behind nginx, with ${rounds} kills, ${rounds} pauses and ${rounds} restarts of the database:`,
    );
    note(`  ${runs} runs were exact, and ${tools} saved tools and ${tokens} tokens held on every instance`);
    note(`  none of ${counter.count} calls repeated a write, and ${inDoubt} were reported to be in doubt`);
    note(`  ${ticks} ticks fired, ${approvals} calls were approved from elsewhere, and ${unanswered} requests failed`);
    const slowest = Math.max(...takeovers);
    judge(short || slowest <= TAKEOVER_MS, `  the slowest takeover took ${(slowest / 1000).toFixed(1)} s (target 15)`);
  } finally {
    await machines.close();
    counter.close();
  }
}

/** Kills and pauses instances that share a database, and restarts that, under work that comes by way of a proxy. */
export async function cluster(plan: Plan): Promise<void> {
  await withPostgres('The cluster', (postgres) => torment(postgres, plan));
}
