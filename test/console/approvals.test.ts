import assert from 'node:assert/strict';
import { readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { TREE_VARIABLE } from '../../src/sandbox/reaper.ts';
import { bearer } from '../support/http.ts';
import { withPolicy } from '../support/policy.ts';
import { scratch, writeTree } from '../support/processes.ts';
import { ADMIN, ok, ownServer, withCalls } from '../support/tcl.ts';
import { act, button, folderOfTokens, gone, goTo, IN_CHROMIUM, MARKUP, PHONE, smallTargets, visit } from './page.ts';

const ASK = { tool: 'echo', action: 'ask' };
const env = { PINION_TOKEN: 'secret' };

describe('in Chromium', IN_CHROMIUM, () => {
  test('an operator sees what waits, as it is, and approves or denies it by keyboard', async (t) => {
    const server = await withPolicy(t, [ASK], { env, args: ADMIN });
    const saved = await server.add('mcp::call echo {text inner}');
    const page = await visit(t, server, { tab: 'approvals', token: 'secret' });
    await page.getByText('No call is waiting').waitFor();
    const approved = server.call('echo', { text: `${MARKUP}\u202e` });
    const first = page.getByRole('article').filter({ hasText: 'onerror' });
    assert.equal(await first.locator('mark').textContent(), '\\u{202e}');
    assert.equal(await page.locator('img').count(), 0);
    const denied = server.call(saved);
    const second = page.getByRole('article').filter({ hasText: `From the saved tool ${saved}` });
    await second.getByText('mcp::call echo').waitFor();
    await page.waitForFunction('document.title === "(2) Pinion"');

    await button(second, 'Deny').press('Enter');
    assert.match((await denied).text, /denied by the person/);
    await gone(second);
    await button(first, 'Approve').and(page.locator(':enabled')).press('Enter');
    assert.deepEqual(await approved, ok(`${MARKUP}\u202e`));
    await page.getByText('Approved echo for anonymous.').waitFor();
    await page.getByText('No call is waiting').waitFor();
    const decided = (await server.audit.next(4)).filter(({ approval }) => approval);
    assert.deepEqual(
      decided.map(({ decision, decided_by }) => `${decision} ${decided_by}`),
      ['denied PINION_TOKEN', 'approved PINION_TOKEN'],
    );
  });

  test("a file tool's call shows where its path really leads", async (t) => {
    const cwd = realpathSync(writeTree({ 'real/notes.txt': 'old' }));
    symlinkSync('real', join(cwd, 'link'));
    const server = await withPolicy(t, [{ tool: 'write_file', action: 'ask' }], { env, cwd, args: ['--shell'] });
    const page = await visit(t, server, { tab: 'approvals', token: 'secret' });
    const writing = withCalls(server, bearer('secret')).call('write_file', { path: 'link/notes.txt', content: 'new' });
    await page.getByText(join(cwd, 'real/notes.txt')).waitFor();
    await button(page, 'Approve').click();
    await writing;
    assert.equal(readFileSync(join(cwd, 'real/notes.txt'), 'utf8'), 'new');
  });

  test('others see only their own waiting calls, and cannot answer them', async (t) => {
    const folder = folderOfTokens({ kim: {}, narrow: { rights: ['basic', 'admin'], tools: ['bin__*'] } });
    const server = await withPolicy(t, [ASK], { folder, args: ADMIN });
    const calls = [server.call('echo', { text: 'theirs' })];
    const [{ id }] = await server.approvals.waiting();
    calls.push(withCalls(server, bearer('kim')).call('echo', { text: 'mine' }));
    const page = await visit(t, server, { tab: 'approvals', token: 'kim' });
    await page.getByText('"mine"').waitFor();
    assert.doesNotMatch(await page.locator('main').textContent(), /theirs|config\.json|Approve|Deny/);

    // Callers without a token have the admin right here, and still may not.
    for (const answer of ['approve', 'deny']) {
      const statuses = await Promise.all(
        ['', 'kim', 'narrow'].map((token) => act(server, `${answer}?id=${id}`, token)),
      );
      assert.deepEqual(statuses, [403, 403, 404]);
    }
    for (const waiting of await server.approvals.waiting(2)) await server.approvals.cli('deny', waiting.id);
    await Promise.all(calls);
    await page.getByText('None of your calls is waiting').waitFor();
  });

  test("an operator answers what waits in another process, under the operator's name", async (t) => {
    const folder = folderOfTokens({
      kim: { rights: ['basic', 'admin'] },
      narrow: { rights: ['basic', 'admin'], tools: ['bin__*'] },
      lee: {},
    });
    const other = await withPolicy(t, [ASK], { folder, args: ADMIN });
    const server = await ownServer(t, { args: [...ADMIN, `--data-dir=${folder}`] });
    const page = await visit(t, server, { tab: 'approvals', token: 'kim' });
    for (const label of ['Approve', 'Deny']) {
      const call = other.call('echo', { text: label });
      await page
        .getByRole('article')
        .filter({ hasText: `"${label}"` })
        .getByText('in another process')
        .waitFor();
      const [{ id }] = await other.approvals.waiting();
      const statuses = await Promise.all(['', 'lee', 'narrow'].map((token) => act(server, `approve?id=${id}`, token)));
      assert.deepEqual(statuses, [403, 403, 404]);
      await button(page, label).and(page.locator(':enabled')).press('Enter');
      assert.match((await call).text, label === 'Deny' ? /denied by the person/ : /^Approve$/);
      await page.getByText('No call is waiting').waitFor();
      await page.locator('main section:focus').waitFor();
    }
    const decided = (await other.audit.next(2)).map(({ decision, decided_by }) => `${decision} ${decided_by}`);
    assert.match(decided.join(), /^approved kim#\w+,denied kim#\w+$/);

    other.child.kill('SIGSTOP');
    try {
      await page.getByText(/could not be asked.*pinion approvals list/).waitFor();
      assert.equal(await page.getByText('No call is waiting').count(), 0);
    } finally {
      other.child.kill('SIGCONT');
    }
    await page.getByText('No call is waiting').waitFor();
  });

  test('a Pinion that a tool has started does not answer for another', async (t) => {
    const folder = scratch();
    const other = await withPolicy(t, [ASK], { folder });
    const call = other.call('echo', { text: '' });
    const [{ id }] = await other.approvals.waiting();
    const server = await ownServer(t, { args: [`--data-dir=${folder}`], env: { ...env, [TREE_VARIABLE]: 'test' } });
    const page = await visit(t, server, { tab: 'approvals', token: 'secret' });
    await page.getByText('could not be asked').waitFor();
    assert.equal(await act(server, `approve?id=${id}`, 'secret'), 404);
    await other.approvals.answer('deny');
    await call;
  });

  test("without --privileged an admin's token is told of the flag, and Calls shows what a call waits for", async (t) => {
    const server = await withPolicy(t, [ASK], { folder: folderOfTokens({ kim: { rights: ['basic', 'admin'] } }) });
    const page = await visit(t, server, { tab: 'servers', token: 'kim' });
    await page.getByText(/To add.*--privileged/).waitFor();
    await goTo(page, 'Approvals');
    await page.getByText(/None of your calls.*--privileged/).waitFor();
    const call = withCalls(server, bearer('kim')).run('mcp::call echo {text hi}');
    await page.getByText(/waits for an operator.*--privileged/).waitFor();
    await goTo(page, 'Calls');
    const row = page.locator('.call').filter({ hasText: 'echo' });
    await row.getByText('awaits approval').waitFor();
    await server.approvals.answer('approve');
    await call;
    await row.getByText('ok', { exact: true }).waitFor();
  });

  test('on a phone, each outcome stays with its own call', async (t) => {
    const rules = [{ ...ASK, when: { text: 'late' }, timeout_s: 3 }, ASK];
    const server = await withPolicy(t, rules, { env });
    const page = await visit(t, server, { tab: 'approvals', token: 'secret', colorScheme: 'dark', ...PHONE });
    const outcomeOf = (text) =>
      page
        .getByRole('listitem')
        .filter({ hasText: `"${text}"` })
        .getByRole('status');
    const first = server.call('echo', { text: 'first' });
    await button(page, 'Approve').waitFor();
    assert.deepEqual(await smallTargets(page), []);
    await button(page, 'Approve').tap();
    await first;
    await server.call('echo', { text: 'late' });
    await outcomeOf('late').getByText('Its time ran out').waitFor();
    assert.equal(await outcomeOf('first').textContent(), 'Approved echo for anonymous.');
  });
});
