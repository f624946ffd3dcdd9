// Signing in to a remote, from the button to a call with the new token.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { describing, fileWith } from '../gateway/openapi/support.ts';
import { folderWith } from '../support/gateway.ts';
import { bearer } from '../support/http.ts';
import { runPinion } from '../support/processes.ts';
import { mockIssuer, protectedRemote, storedLogins } from '../support/sign-in.ts';
import { ok, ownServer, withCalls } from '../support/tcl.ts';
import { withTokens } from '../support/tokens.ts';
import { act, button, choose, enterToken, gone, goTo, IN_CHROMIUM, resultOf, visit } from './page.ts';

const env = { PINION_TOKEN: 'secret' };

async function setUp(t, settings = undefined) {
  const issuer = await mockIssuer(t);
  const remote = await protectedRemote(t, issuer);
  const folder = folderWith(settings ? { r: { format: 2, url: remote.url, ...settings } } : {});
  const server = await ownServer(t, {
    env,
    args: [`--data-dir=${folder}`, '--privileged', '--anonymous=basic,gateway'],
  });
  const member = (name) =>
    runPinion([`--data-dir=${folder}`, 'token', 'create', name, '--rights=basic,gateway']).stdout.trim();
  return { issuer, remote, folder, server, member };
}

/** Goes through the tab that a click opens, and gives the heading of its first page. */
async function signIn(page, opener = button(page, 'Sign in to r')) {
  const [tab] = await Promise.all([page.context().waitForEvent('page'), opener.click()]);
  const heading = await tab.getByRole('heading').textContent();
  assert.equal(await tab.evaluate('opener'), null);
  await tab.getByRole('button', { name: 'Continue' }).click();
  await tab.getByText('Signed in to r').waitFor();
  await tab.close();
  return heading;
}

describe('in Chromium', IN_CHROMIUM, () => {
  test('an admin adds a remote, signs in for everyone, calls it and signs out, and nobody else may', async (t) => {
    const { issuer, remote, folder, server, member } = await setUp(t);
    const page = await visit(t, server, { tab: 'servers', token: 'secret' });
    await page.getByText('Add a server').click();
    await page.getByLabel('A remote').check();
    await page.locator('[name=id]').fill('r');
    await page.locator('[name=url]').fill(remote.url);
    await button(page, 'Add').click();
    await page.locator('.state').getByText('Needs sign-in').waitFor();
    await page.getByText("'r' added, but").waitFor();

    const ann = member('ann');
    const anns = await visit(t, server, { tab: 'servers', token: ann });
    await anns.getByText('To sign in, use an admin’s token').waitFor();
    assert.equal(await anns.getByRole('article').getByRole('button').count(), 0);

    assert.equal(await signIn(page), 'Sign in to r for everyone');
    await page.getByText(/Running.*signed in for everyone/).waitFor();
    await gone(page.getByText('If none opened'));
    await gone(page.getByText("'r' added, but"));
    for (const action of ['sign-in', 'sign-out']) assert.equal(await act(server, `${action}?server=r`, ann), 403);
    await goTo(anns, 'Tools');
    await choose(anns, 'mcp__r__echo');
    assert.equal(await resultOf(anns), 'kim');

    page.once('dialog', (dialog) => dialog.accept());
    await button(page, 'Sign out of r').click();
    await page.getByText('The tokens are revoked.').waitFor();
    await page.locator('.state').getByText('Needs sign-in').waitFor();
    await gone(button(page, 'Sign out of r'));
    assert.deepEqual([issuer.revoked.length, storedLogins(folder)], [1, []]);
  });

  test('where each credential signs in as itself, each page shows its own sign-in', async (t) => {
    const { server, member } = await setUp(t, { scope: 'credential' });
    const [ann, bob] = ['ann', 'bob'].map(member);
    const echo = (token, text) => withCalls(server, bearer(token)).call('mcp__r__echo', { text });
    const anns = await visit(t, server, { tab: 'servers', token: ann });
    assert.equal(await signIn(anns), 'Sign in to r as ann');
    await anns.getByText(/1 tool.*you are signed in/).waitFor();
    assert.deepEqual(await echo(ann, 'hi'), ok('kim'));

    const bobs = await visit(t, server, { tab: 'servers' });
    await bobs.getByText('To sign in, use a token of your own').waitFor();
    await enterToken(bobs, bob);
    await button(bobs, 'Sign in to r').waitFor();
    await bobs.locator('.state').getByText('Needs sign-in').waitFor();
    assert.equal(await act(server, 'sign-out?server=r', bob), 200);

    await echo(ann, 'write');
    await anns.getByText(/Sign in again, to allow it the scope.* write/).waitFor();
    // As in a browser that blocks the new tab.
    await anns.evaluate('window.open = () => null');
    await button(anns, 'Sign in to r').click();
    const link = anns.getByRole('link', { name: 'open the sign-in page' });
    await signIn(anns, link);
    await gone(link);
    assert.deepEqual(await echo(ann, 'write'), ok('kim'));
    assert.match((await echo(bob, 'hi')).text, /needs sign-in/);
  });

  test('a remote that is sent a key of its own offers no sign-in', async (t) => {
    const remote = await protectedRemote(t, await mockIssuer(t));
    const keyed = { url: remote.url, headers: { Authorization: 'Bearer key' } };
    const open = { format: 5, url: remote.url, openapi: fileWith(describing({})) };
    const server = await withTokens(t, { env, folder: folderWith({ keyed, open, r: { url: remote.url } }) });
    const page = await visit(t, server, { tab: 'servers', token: 'secret' });
    await button(page, 'Sign in to r').waitFor();
    await button(page, 'Restart keyed').waitFor();
    assert.equal(await button(page, 'Sign in to keyed').count(), 0);
    assert.equal(await button(page, 'Sign in to open').count(), 0);
  });

  test('a denied sign-in says so, and an edit keeps a sign-in unless the URL changes', async (t) => {
    const { issuer, folder, server } = await setUp(t, {});
    const page = await visit(t, server, { tab: 'servers', token: 'secret' });
    issuer.refusal = { error: 'access_denied' };
    const [tab] = await Promise.all([page.context().waitForEvent('page'), button(page, 'Sign in to r').click()]);
    const background = (each) => each.evaluate('getComputedStyle(document.body).backgroundColor');
    await button(tab, 'Continue').waitFor();
    assert.equal(await background(tab), await background(page));
    await button(tab, 'Continue').click();
    await page.getByRole('alert').getByText('The sign-in failed').waitFor();
    assert.equal(await page.getByRole('link', { name: 'open the sign-in page' }).count(), 0);

    issuer.refusal = undefined;
    await signIn(page);
    await page.getByText(/1 tool.*signed in for everyone/).waitFor();
    await button(page, 'Edit r').click();
    const form = page.getByRole('form', { name: 'Edit r' });
    await form.getByLabel('Headers').fill('X-Team: blue');
    await button(form, 'Save').click();
    await page.getByText("'r' changed with 1 tools").waitFor();
    assert.deepEqual([issuer.revoked, storedLogins(folder).length], [[], 1]);
    await button(page, 'Edit r').click();
    await form.locator('[name=url]').pressSequentially('x');
    await form.getByText('A new URL ends every sign-in').waitFor();
  });
});
