import assert from 'node:assert/strict';
import { readFileSync, realpathSync, symlinkSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { bearer } from '../support/http.ts';
import { withPolicy } from '../support/policy.ts';
import { writeTree } from '../support/processes.ts';
import { ADMIN, ok, withCalls } from '../support/tcl.ts';
import { tokenRecord } from '../support/tokens.ts';
import { act, button, gone, IN_CHROMIUM, MARKUP, visit } from './page.ts';

const ASK = { tool: 'echo', action: 'ask' };
const env = { PINION_TOKEN: 'secret' };

/** Each token's secret is its name. */
function folderOfTokens(tokens) {
  const files = Object.entries(tokens).map(([name, more]) => [`tokens/${name}.json`, tokenRecord(name, name, more)]);
  return writeTree(Object.fromEntries(files));
}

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
});
