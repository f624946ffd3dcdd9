import { setTimeout as sleep } from 'node:timers/promises';
import { WITH_OAUTH } from '../oauth.ts';
import { dataFolder, EVERY_RIGHT, onHttp } from '../setup.ts';
import { using } from '../subject.ts';
import { WITH_APPROVALS } from './approver.ts';
import { addConfinedChild } from './confined-child.ts';
import { note, type Plan } from './findings.ts';
import { Approvals } from './ledgers/approvals.ts';
import { Confined } from './ledgers/confined.ts';
import { Connections } from './ledgers/connections.ts';
import type { Ledger } from './ledgers/ledger.ts';
import { Records } from './ledgers/records.ts';
import { Scripts } from './ledgers/scripts.ts';
import { seededBelow } from './random.ts';
import { addPerson, type Scene, sceneOf } from './scene.ts';

const LOST_CONNECTION = /^(ECONNRESET|ECONNREFUSED|EPIPE)$/;

async function workUntilKilled(scene: Scene, ledgers: Ledger[]): Promise<void> {
  let isKilled = false;
  const haveWorked = new Set<Ledger>();
  const keepWorking = async (ledger: Ledger): Promise<void> => {
    try {
      for (; !isKilled; haveWorked.add(ledger)) await ledger.work(scene);
    } catch (error) {
      if (!isKilled || !LOST_CONNECTION.test(String((error as NodeJS.ErrnoException).code))) throw error;
    }
  };
  const writers = Promise.all(
    ledgers.flatMap((ledger) => Array.from({ length: ledger.writers }, () => keepWorking(ledger))),
  );
  // However slow the machine, each round has something of each kind acknowledged.
  while (haveWorked.size < ledgers.length) await Promise.race([writers, sleep(2)]);
  await Promise.race([writers, sleep(scene.below(50))]);
  isKilled = true;
  await scene.subject.stop();
  await writers;
}

/** Kills the server in the middle of every kind of work, and checks at each start all that it had acknowledged. */
export async function kills({ short, seed }: Plan): Promise<void> {
  const [dataFlag, below, rounds] = [dataFolder(), seededBelow(seed), short ? 8 : 200];
  for (const add of [addConfinedChild, addPerson]) add(dataFlag);
  const args = onHttp(dataFlag, ...EVERY_RIGHT, ...WITH_OAUTH, WITH_APPROVALS);
  const ledgers: Ledger[] = [
    new Records(),
    new Connections(),
    new Approvals(dataFlag),
    new Scripts(),
    new Confined(dataFlag),
  ];

  for (let round = 0; round <= rounds; round++) {
    await using(args, async (subject) => {
      const scene = await sceneOf(subject, below);
      await Promise.all(ledgers.map((ledger) => ledger.verify(scene, round === rounds)));
      if (round < rounds) await workUntilKilled(scene, ledgers);
    });
    for (const ledger of ledgers) await ledger.afterKill?.();
  }
  note(`${rounds} rounds of kill -9 during work:`);
  for (const ledger of ledgers) note(`  ${ledger.summary()}`);
}
