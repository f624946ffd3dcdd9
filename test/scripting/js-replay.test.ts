import assert from 'node:assert/strict';
import { test } from 'node:test';
import { journalBench, textsOf } from '../support/journal.ts';

const READINGS = `
  const order = [];
  const ticks = setInterval(() => order.push('tick'), 2);
  await Promise.all([3, 1, 2].map(async (id) => {
    await new Promise((resolve) => setTimeout(resolve, Math.random() * 10));
    order.push(await tools.read({id}));
  }));
  clearInterval(ticks);
  let turns = 0;
  for (const end = Date.now() + BUSY_MS; Date.now() < end; ) turns++;
  const readings = JSON.stringify([
    order, turns, new Date(), Date(), performance.now(), Math.random(), crypto.randomUUID(),
    [...crypto.getRandomValues(new Uint8Array(8))], (await mcp.tools()).length, ['b', 'á'].sort(Intl.Collator().compare),
    new Intl.DateTimeFormat('de', {timeZone: 'Asia/Tokyo', second: 'numeric', fractionalSecondDigits: 3}).format(),
  ]);`;

// A step that is busy for long is taken by a worker.
for (const busyMs of [0, 30]) {
  test(`a replay reads the same clock, randomness and names, in a step that is busy for ${busyMs} ms`, async (t) => {
    const { start } = journalBench(t);
    const script = `${READINGS.replace('BUSY_MS', busyMs)}
      [readings, await tools.write({id: 1}).catch((error) => error.inDoubt)]`;
    const first = start('bin__js_execute', { script });
    const [readings] = JSON.parse(textsOf(await first.result)[0]);
    const sent = first.lines.findLastIndex((line) => line.includes('"type":"call"'));
    const second = start('bin__js_execute', { script }, first.lines.slice(0, sent + 1));
    assert.deepEqual(JSON.parse(textsOf(await second.result)[0]), [readings, true]);
  });
}
