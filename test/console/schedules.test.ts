import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { site } from '../runs/site.ts';
import { argument, button, gone, goTo, IN_CHROMIUM, visit } from './page.ts';
import { read, roundRobin } from './reading.ts';

const OWNED = [['--privileged'], { env: { PINION_TOKEN: 'secret' } }];

test('schedules are for an admin, within its patterns and the policy', async (t) => {
  const schedules = [{ id: 's', cron: '0 0 1 1 *', tool: 'echo', arguments: { text: 'hunter2' } }];
  const here = site(t, { schedules, policy: [{ tool: 'sbin__schedule_run', action: 'deny' }] });
  const server = await here.serve(...OWNED);
  const narrow = here.cli('token', 'create', 'narrow', '--rights=basic,admin', '--tools=echo').stdout.trim();
  for (const token of ['', narrow]) {
    for (const action of [
      'schedules',
      'next-ticks',
      'replace-schedule',
      'pause-schedule',
      'resume-schedule',
      'run-schedule',
    ]) {
      assert.equal((await read(server, action, { id: 's' }, token)).status, 403, action);
    }
  }
  assert.equal((await read(server, 'run-schedule', { id: 's' }, 'secret')).status, 403);
  assert.match((await read(server, 'schedules', {}, 'secret')).schedules[0].arguments, /hunter2/);
});

describe('in Chromium', IN_CHROMIUM, () => {
  test('behind a round-robin proxy, a schedule is added, paused, run now, edited, resumed and removed', async (t) => {
    const here = site(t);
    const proxy = await roundRobin(t, await Promise.all([here.serve(...OWNED), here.serve(...OWNED)]));
    const page = await visit(t, proxy, {
      tab: 'schedules',
      token: 'secret',
      timezoneId: 'Asia/Tokyo',
      locale: 'en-GB',
    });
    page.on('dialog', (dialog) => dialog.accept());
    await page.getByText('Add a schedule').press('Enter');
    await page.getByLabel('Id').fill('report');
    await page.getByLabel('Tool').fill('echo');
    await page.getByLabel('When').fill('61 9 1 1 *');
    await argument(page, 'text').fill('tick');
    await button(page, 'Add').click();
    await page.getByRole('alert').filter({ hasText: 'is not valid' }).waitFor();

    await goTo(page, 'Runs');
    await page.reload();
    await goTo(page, 'Schedules');
    assert.equal(await argument(page, 'text').inputValue(), 'tick');
    await page.getByLabel('When').fill('30 9 29 2 *');
    const next = /day, February 29(, \d{4})? at 09:30 \(Asia\/Tokyo\)|(today|tomorrow) at 09:30/;
    await page.getByRole('status').filter({ hasText: next }).waitFor();
    await page.keyboard.press('Enter');

    const card = page.getByRole('article', { name: 'report' });
    await card.getByText(next).waitFor();
    await button(card, 'Pause').press('Enter');
    await card.getByText('Not until it is resumed').waitFor();
    await button(card, 'Run now').click();
    await card.getByRole('link', { name: 'done' }).click();
    await page.getByRole('region', { name: 'Output' }).getByText('tick').waitFor();
    await goTo(page, 'report');
    await button(card, 'Edit').click();
    await card.getByLabel('When').fill('15 7 * * *');
    await button(card, 'Save').click();
    await gone(button(card, 'Save'));
    await card.getByRole('link', { name: 'done' }).waitFor();
    await button(card, 'Resume').click();
    await card.getByText(/: (today|tomorrow) at 07:15/).waitFor();
    assert.deepEqual(JSON.parse(here.cli('schedule', 'list', '--json').stdout).schedules[0].arguments, {
      text: 'tick',
    });
    await button(card, 'Remove').click();
    await gone(card);
  });
});
