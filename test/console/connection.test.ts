import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { childFile, folderWith, node } from '../support/gateway.ts';
import { metricsOf } from '../support/http.ts';
import { eventually } from '../support/processes.ts';
import { ADMIN, ownServer } from '../support/tcl.ts';
import { withTokens } from '../support/tokens.ts';
import {
  argument,
  button,
  enterToken,
  gone,
  goTo,
  IN_CHROMIUM,
  resultOf,
  scriptIn,
  visit,
  writeScript,
} from './page.ts';
import { roundRobin } from './reading.ts';

const everythingIn = (page) => page.evaluate('document.body.textContent + JSON.stringify(sessionStorage)');

async function sayPrivately(page) {
  await argument(page, 'text').fill('private words');
  await resultOf(page);
  await page.getByRole('option', { name: /^sbin__mcp_add/ }).waitFor();
}

describe('in Chromium', IN_CHROMIUM, () => {
  test('it asks for a token when one is needed, and takes one with its header', async (t) => {
    const server = await ownServer(t, { args: ['--allow-host=mcp.test'], env: { PINION_TOKEN: 'secret' } });
    const page = await visit(t, server, { url: `http://mcp.test:${server.port}/` });
    const answers = {
      'needs a token': 'wrong',
      'not valid': 'sécret',
      'outside ASCII': ' "Authorization: Bearer secret" ',
    };
    for (const [asked, typed] of Object.entries(answers)) {
      await page.getByRole('dialog').getByText(asked).waitFor();
      await page.getByLabel('Bearer token').fill(typed);
      await page.keyboard.press('Enter');
    }
    await page.getByText('Using PINION_TOKEN').waitFor();
    await button(page, 'Copy as curl').click();
    assert.match(await page.locator('.curl pre').textContent(), /Bearer \$PINION_TOKEN/);
  });

  test('a token that is revoked, replaced or forgotten leaves nothing behind', async (t) => {
    const server = await withTokens(t);
    const [first, second] = ['first', 'second'].map((name) => server.create(name, '--rights=basic,admin'));
    const reader = server.create('reader');
    const page = await visit(t, server, { token: `Bearer ${first}` });
    await sayPrivately(page);
    await page.reload();
    await page.locator('.result').getByText('private words').waitFor();
    server.cli('revoke', 'first');
    await page.getByRole('dialog').getByText('no longer valid').waitFor();
    assert.doesNotMatch(await everythingIn(page), new RegExp(`private words|sbin__|${first}`));

    await enterToken(page, second);
    await sayPrivately(page);
    await enterToken(page, reader);
    await page.getByText(/^Using reader/).waitFor();
    assert.doesNotMatch(await everythingIn(page), new RegExp(`private words|sbin__mcp_add|${second}`));

    await goTo(page, 'Editor');
    await writeScript(page, '// private words');
    page.once('dialog', (dialog) => dialog.accept());
    await button(page, 'Forget').click();
    await page.getByRole('dialog').getByText('needs a token').waitFor();
    assert.doesNotMatch(await everythingIn(page), new RegExp(`private words|${reader}`));
  });

  test('a script that was written without a token is kept for the token that can save it', async (t) => {
    const server = await ownServer(t, { args: ['--privileged'], env: { PINION_TOKEN: 'secret' } });
    const page = await visit(t, server, { tab: 'editor' });
    await writeScript(page, 'return 42');
    await page.getByText('Saving needs').waitFor();
    await enterToken(page, 'secret');
    await gone(page.getByText('Saving needs'));
    assert.equal(await scriptIn(page), 'return 42');
  });

  test('it says when Pinion stops or hangs, shows no stale reading, and recovers', async (t) => {
    const folder = folderWith({ before: node(childFile('prober')) });
    // A port that the system chose for uWebSockets.js cannot be had again while its connections linger.
    const server = await ownServer(t, { engine: 'node', args: [...ADMIN, `--data-dir=${folder}`] });
    await server.call('sbin__mcp_connect', { server_id: 'before' });
    const page = await visit(t, server, { tab: 'servers' });
    await page.getByText('Running', { exact: true }).waitFor();
    await server.stop();
    await page.getByRole('alert').getByText('not answering').waitFor();
    assert.doesNotMatch(await page.locator('body').textContent(), /Running|MB|\/s/);

    const next = await ownServer(t, { args: [...ADMIN, `--port=${server.port}`] });
    await page.getByText('There are no servers').waitFor();
    assert.equal(await page.getByRole('alert').count(), 0);

    next.child.kill('SIGSTOP');
    await page.getByRole('alert').getByText('not answering').waitFor();
    next.child.kill('SIGCONT');
    await gone(page.getByRole('alert'));
    await goTo(page, 'Tools');
    await argument(page, 'text').fill('back');
    assert.equal(await resultOf(page), 'back');
  });

  test('behind a round-robin proxy, Cancel reaches the instance that has the call', async (t) => {
    const args = [...ADMIN, `--data-dir=${folderWith({})}`];
    const servers = await Promise.all([ownServer(t, { args }), ownServer(t, { args })]);
    const page = await visit(t, await roundRobin(t, servers), { tab: 'editor' });
    await writeScript(page, 'console.log(6 * 7); await new Promise((done) => setTimeout(done, 600_000));');
    await button(page, 'Run').click();
    await page.locator('pre').getByText('42').waitFor();
    await button(page, 'Cancel').click();
    await page.getByText('Cancelled.').waitFor();
    for (const server of servers) await eventually(async () => /requests_running 0/.test(await metricsOf(server)));
  });
});
