import assert from 'node:assert/strict';
import { existsSync, mkdirSync, readdirSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { openStore } from '../../src/store/open.ts';
import { Activity } from '../../src/telemetry/activity/activity.ts';
import { bucketOf, middleOf } from '../../src/telemetry/activity/minute.ts';
import { runsAt, site } from '../runs/site.ts';
import { bearer } from '../support/http.ts';
import { eventually, scratch } from '../support/processes.ts';
import { IN_CHROMIUM, visit } from './page.ts';
import { read } from './reading.ts';

const OWNED = [['--privileged'], { env: { PINION_TOKEN: 'secret' } }];
const wholeOf = async (server, token = 'secret') => (await read(server, 'plots', {}, token)).whole;

function shutDown({ child, exited }) {
  child.kill('SIGTERM');
  return exited;
}

/** Stores what an instance would have, some minutes ago. */
function storeMinute({ folder }, minutesAgo, text) {
  const path = join(folder, 'activity', `${Math.floor(Date.now() / 60_000) - minutesAgo}-earlier.json`);
  mkdirSync(join(folder, 'activity'), { recursive: true });
  writeFileSync(path, text);
  return path;
}

test("a bucket's middle is within 5% of each latency in it", () => {
  for (let ms = 0.001; ms < 1e9; ms *= 1.013) assert.ok(Math.abs(middleOf(bucketOf(ms)) / ms - 1) < 0.05, `${ms}`);
});

test('the plots add up all instances, outlast a restart, and show a caller without the right only its own calls', async (t) => {
  const here = site(t);
  const [one, other] = await Promise.all([here.serve(...OWNED), here.serve(...OWNED)]);
  const kim = here.cli('token', 'create', 'kim').stdout.trim();
  assert.deepEqual(await wholeOf(one), { calls: 0, errors: 0 });
  assert.ok(!existsSync(join(here.folder, 'activity')));
  await runsAt(one, bearer(kim)).text('echo', { text: '' });
  await one.text('absent');
  await other.text('bin__js_execute', { script: 'throw 1' });
  await shutDown(one);
  const { calls, errors } = await wholeOf(other);
  assert.deepEqual([calls, errors, (await wholeOf(other, kim)).calls], [3, 2, 1]);
  const third = await here.serve(...OWNED);
  await eventually(async () => (await wholeOf(third)).calls === 3);
  const { minutes } = await read(third, 'plots', {}, 'secret');
  assert.equal(minutes.length, 60);
  assert.ok(minutes.every(({ calls, latency }) => calls > 0 || latency === undefined));
});

test('waiting for a person is no latency, of the call or of its script', async (t) => {
  const here = site(t, { policy: [{ tool: 'echo', action: 'ask' }] });
  const server = await here.serve(...OWNED);
  const script = 'return await tools.echo({ text: "yes" })';
  const answer = server.text('bin__js_execute', { script });
  await here.approvals.answer('approve');
  assert.equal(await answer, 'yes');
  assert.deepEqual(await wholeOf(server), { calls: 2, errors: 0 });
});

test('a damaged minute is left out aloud, and an old one is deleted', async (t) => {
  const here = site(t);
  const old = storeMinute(here, 61, '{"format":1,"memoryBytes":1,"tallies":[]}');
  storeMinute(here, 5, '{"format":1,"tallies":[null]}');
  const server = await here.serve(...OWNED);
  await server.text('echo', { text: '' });
  const { whole, problem } = await read(server, 'plots', {}, 'secret');
  assert.equal(whole.calls, 1);
  assert.match(problem, /damaged/);
  await shutDown(server);
  assert.ok(!existsSync(old) && readdirSync(join(here.folder, 'activity')).length >= 2);
});

test("1,000 credentials a minute have plots of their own, and the others count towards the server's", async () => {
  const store = openStore({ dataDir: scratch() });
  const activity = new Activity(store);
  for (let party = 0; party < 1005; party++) {
    activity.ended({ method: 'tools/call', isCounted: () => true, caller: { party: `p${party}` } }, 'ok', 1);
  }
  const [[, { tallies }]] = activity.latest;
  assert.deepEqual([tallies.length, new Map(tallies).get('').calls], [1001, 5]);
  await activity.close();
  await store.close();
});

describe('in Chromium', IN_CHROMIUM, () => {
  test('the last hour is there when the page opens, with its errors and percentiles', async (t) => {
    const here = site(t);
    const latencies = { [bucketOf(1)]: 90, [bucketOf(20)]: 8, [bucketOf(3000)]: 2 };
    const tallies = [['kim', { calls: 107, errors: 7, latencies }]];
    storeMinute(here, 30, JSON.stringify({ format: 1, memoryBytes: 2 ** 26, tallies }));
    const page = await visit(t, await here.serve(...OWNED), { tab: 'plots', token: 'secret' });
    await page.getByText('as a table').press('Enter');
    assert.deepEqual((await page.locator('.figures td').allTextContents()).slice(1), [
      '107',
      '7',
      '980 µs',
      '20 ms',
      '3.1 s',
    ]);
    await page.reload();
    const plot = page.getByRole('figure', { name: 'Errors a minute' });
    const isDrawn = (canvas) => {
      const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
      return data.some((red, index) => index % 4 === 0 && red > data[index + 1] + 100);
    };
    await eventually(() => plot.locator('canvas').evaluate(isDrawn));
  });
});
