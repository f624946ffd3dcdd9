import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { gateway, node } from '../support/gateway.ts';
import { bearer, post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { eventually } from '../support/processes.ts';
import { withCalls } from '../support/tcl.ts';
import { withTokens } from '../support/tokens.ts';
import { button, gone, IN_CHROMIUM, MARKUP, visit } from './page.ts';
import { read } from './reading.ts';

const namesIn = (scope) => scope.locator('.call code').allTextContents();

describe('in Chromium', IN_CHROMIUM, () => {
  test("a script's calls are shown under it as they happen, with their times", async (t) => {
    const server = await gateway(t, { a: node(join(import.meta.dirname, 'showy.mjs')) });
    const inner = await server.add('mcp::call echo {text private}');
    const page = await visit(t, server, { tab: 'calls' });
    await page.getByText('No calls').waitFor();
    const running = server.js(
      `await tools.${inner}({}); await tools.echo({}).catch(() => {}); await tools.mcp__a__slow({})`,
    );
    const script = page.locator('.calls > li').filter({ hasText: 'bin__js_execute' });
    await script
      .locator('ol .call')
      .filter({ hasText: /slow.*running/ })
      .waitFor();
    assert.deepEqual(await namesIn(script), ['bin__js_execute', inner, 'echo', 'echo', 'mcp__a__slow']);
    assert.deepEqual(await namesIn(script.locator('ol ol')), ['echo']);
    await script.getByText('refused').waitFor();

    await server.call('mcp__a__release');
    await running;
    await gone(page.getByText('running').first());
    assert.match(await script.locator('.call').last().textContent(), /slowok[\d.]+ m?s$/);

    await button(page, 'Pause').click();
    await server.js('for (let n = 0; n < 250; n++) await tools.echo({ text: "private" })');
    // A page that is not paused shows that the news has gone out.
    await (await visit(t, server, { tab: 'calls' })).getByText('200 calls').waitFor();
    assert.equal(await page.getByText('200 calls').count(), 0);
    await button(page, 'Resume').click();
    await page.getByText('200 calls').waitFor();
    await page.getByText('50 more calls, not kept').waitFor();
    assert.doesNotMatch(await page.locator('main').textContent(), /private/);
  });

  test('a caller sees only its own calls, and an admin all', async (t) => {
    const server = await withTokens(t, { env: { PINION_TOKEN: 'secret' } });
    const [kim, lee] = ['kim', 'lee'].map((name) => server.create(name));
    const own = await visit(t, server, { tab: 'calls', token: kim });
    const all = await visit(t, server, { tab: 'calls', token: 'secret' });
    await withCalls(server, bearer(lee)).run('expr 1');
    await withCalls(server, bearer(kim)).call('echo', { text: '' });
    for (const page of [own, all]) await page.locator('.call').getByText(/^kim/).waitFor();
    assert.deepEqual(await namesIn(own), ['echo']);
    assert.deepEqual(await namesIn(all), ['echo', 'bin__tcl_execute']);
  });

  test("the history outlasts a restart, gives each failure's reason and date, and has filters and pages", async (t) => {
    const env = { PINION_TOKEN: 'secret' };
    const first = await withTokens(t, { env });
    const [kim, lee] = ['kim', 'lee'].map((name) => first.create(name));
    await withCalls(first, bearer(lee)).js(`throw new Error(${JSON.stringify(MARKUP)})`);
    for (let made = 0; made < 55; made++) await post(first.url, toolCall(`absent_${made}`, {}), bearer(kim));
    await first.stop();

    const server = await withTokens(t, { env, folder: first.folder });
    const page = await visit(t, server, { tab: 'calls', token: 'secret' });
    const rows = page.getByRole('list', { name: 'Stored calls' }).getByRole('listitem');
    const failure = rows.filter({ hasText: 'script error' });
    await page.getByLabel('Tool').fill('js_exec');
    await eventually(async () => (await rows.count()) === 1);
    assert.match(await failure.locator('time').textContent(), new RegExp(String(new Date().getFullYear())));
    await page.reload();
    await failure.locator('summary').press('Enter');
    assert.ok((await failure.locator('pre').textContent()).includes(MARKUP));

    await page.getByLabel('Tool').fill('');
    await page.getByLabel('Caller').fill('kim');
    await rows.first().filter({ hasText: 'unknown tool' }).filter({ hasText: 'absent_54' }).waitFor();
    await button(page, 'Older').click();
    await rows.last().filter({ hasText: 'absent_0' }).waitFor();
    assert.equal(await rows.count(), 5);

    assert.deepEqual((await read(server, 'calls', { caller: 'lee' }, kim)).records, []);
    assert.equal((await read(server, 'calls', {}, lee)).records.length, 1);
  });
});
