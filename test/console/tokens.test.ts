import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { auditLog } from '../support/audit.ts';
import { bearer, post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { oauthTokens } from '../support/oauth.ts';
import { eventually } from '../support/processes.ts';
import { ADMIN, ownServer, withCalls } from '../support/tcl.ts';
import { withTokens } from '../support/tokens.ts';
import { act, button, folderOfTokens, gone, goTo, IN_CHROMIUM, visit } from './page.ts';

const admin = { rights: ['basic', 'admin'] };

test("only an admin's own token manages tokens, and gives no right that it lacks", async (t) => {
  const folder = folderOfTokens({
    kim: admin,
    narrow: { ...admin, tools: ['sbin__*'] },
    lee: {},
    sh: { rights: ['shell'] },
  });
  const args = [...ADMIN, `--data-dir=${folder}`, '--public-url=https://pinion.test'];
  const server = await ownServer(t, { args, env: { PINION_TOKEN: 'secret' } });
  const { access_token } = await oauthTokens(server.url, 'kim');
  const actions = [
    'list-tokens',
    'create-token?name=new&rights=basic',
    'rotate-token?name=lee',
    'revoke-token?name=lee',
  ];
  for (const token of ['', access_token, 'narrow', 'lee']) {
    for (const action of actions) assert.equal(await act(server, action, token), 403, `${action} with "${token}"`);
  }
  const { text } = await withCalls(server, bearer('kim')).js('return (await mcp.tools()).join()');
  assert.match(text, /sbin__mcp_add/);
  assert.doesNotMatch(text, /token/);

  // The shell is off now, but the token would outlast that.
  for (const action of ['create-token?name=more&rights=shell', 'rotate-token?name=sh']) {
    assert.deepEqual([await act(server, action, 'kim'), await act(server, action, 'secret')], [403, 200]);
  }
  for (const bad of ['name=a/b&rights=basic', 'name=a', 'name=a&rights=root', 'name=a&rights=basic&expires=soon']) {
    assert.equal(await act(server, `create-token?${bad}`, 'kim'), 400, bad);
  }
  for (const action of actions) assert.equal(await act(server, action, 'kim'), 200, action);
});

describe('in Chromium', IN_CHROMIUM, () => {
  test('a token is made, rotated and revoked, each secret is shown once, and each change is audited', async (t) => {
    const audit = auditLog();
    const server = await withTokens(t, { folder: folderOfTokens({ kim: admin }), args: [audit.flag] });
    const works = async (token) =>
      (await post(server.url, toolCall('echo', { text: '' }), bearer(token))).status === 200;
    const page = await visit(t, server, { tab: 'tokens', token: 'kim' });
    page.on('dialog', (dialog) => dialog.accept());
    const secrets = [];
    const takeSecret = async (name) => {
      secrets.push(await page.getByLabel(`The secret of ${name}`).inputValue());
      await button(page, 'Done').click();
      return secrets.at(-1);
    };

    await page.getByText('Make a token').press('Enter');
    await page.locator('[name=tools]').fill('echo\n!bin__*');
    await page.getByLabel('Lifetime').fill('a while');
    await page.getByLabel('Name').fill('ci');
    await page.keyboard.press('Enter');
    await page.getByRole('alert').getByText('The lifetime must be a time such as').waitFor();
    await page.getByLabel('Lifetime').fill('30d');
    await page.keyboard.press('Enter');
    const first = await takeSecret('ci');
    await page
      .getByRole('listitem', { name: 'ci' })
      .getByText(/only echo, !bin__\*.*expires/)
      .waitFor();
    assert.ok(await works(first));

    await button(page, 'Rotate ci').click();
    await page.getByLabel('Grace').fill('1h');
    await page.keyboard.press('Enter');
    const second = await takeSecret('ci');
    await page.getByText('its old secret works until').waitFor();
    assert.deepEqual([await works(first), await works(second)], [true, true]);
    await button(page, 'Revoke ci').click();
    await gone(page.getByRole('listitem', { name: 'ci' }));
    await eventually(async () => !(await works(second)));

    // The page goes on with the new secret of its own token.
    await button(page, 'Rotate kim').click();
    await button(page, 'Make a new secret').click();
    const own = await takeSecret('kim');
    await eventually(async () => !(await works('kim')));
    for (const tab of ['Tools', 'Tokens']) await goTo(page, tab);
    await page.getByRole('listitem', { name: 'kim' }).getByText('rotated').waitFor();
    await page.reload();
    await page.getByText(/^Using kim/).waitFor();
    const kept = await page.evaluate('document.body.innerHTML + sessionStorage["pinion-console"]');
    const changes = (await audit.next(4)).filter(({ tool }) => tool.startsWith('(token'));
    assert.deepEqual(
      changes.map(({ tool }) => tool),
      ['(token create)', '(token rotate)', '(token revoke)', '(token rotate)'],
    );
    for (const secret of secrets) assert.ok(!(kept + JSON.stringify(changes) + server.stderr).includes(secret));
    assert.ok(await works(own));
  });
});
