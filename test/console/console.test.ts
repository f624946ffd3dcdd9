import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { once } from 'node:events';
import { createServer } from 'node:http';
import { after, before, describe, test } from 'node:test';
import { launchChromium } from '../support/browser.ts';
import { childFile, gateway, node } from '../support/gateway.ts';
import { needsProgram } from '../support/needs.ts';
import { ownServer } from '../support/tcl.ts';

const MARKUP = `<img src=x onerror="document.title='hacked'">'`;

describe('in Chromium', needsProgram('chromium'), () => {
  let browser;
  before(async () => {
    browser = await launchChromium();
  });
  after(() => browser.close());

  /** A page that fails its test by any script error, breach of policy, or request to elsewhere. */
  async function visit(t, url, options = {}) {
    const page = await browser.newPage(options);
    const faults = [];
    page.on('pageerror', (error) => faults.push(error.message));
    page.on('console', (message) => /Content Security|Trusted/.test(message.text()) && faults.push(message.text()));
    page.on(
      'request',
      (sent) => sent.url().startsWith(url) || sent.url().startsWith('data:') || faults.push(sent.url()),
    );
    t.after(() => page.close().then(() => assert.deepEqual(faults, [])));
    await page.goto(url);
    return page;
  }

  test('a 64-bit id keeps its digits, both ways', async (t) => {
    const server = await gateway(t, { r: node(childFile('raw')) });
    const page = await visit(t, server.url.replace('/mcp', '/'));
    await choose(page, 'mcp__r__back');
    await page.locator('[name=argument-id]').fill('1234567890123456789');
    await page.keyboard.press('Enter');
    await page.getByText('"id": 1234567890123456789').waitFor();
  });

  async function choose(page, name) {
    await page.locator('#tool-list button').first().waitFor();
    await page.getByLabel('Search tools').fill(name);
    await page.keyboard.press('Enter');
  }

  test('a tool is found, filled in, called and copied by keyboard, and its text stays text', async (t) => {
    const server = await gateway(t, {});
    const parameters = [
      ['text', 'string'],
      ['n', 'integer'],
      ['on', 'boolean'],
      ['items', 'array'],
    ].map(([name, type_name]) => ({ name, type_name }));
    await server.add('string cat $text $n $on [llength $items]', { name: 'needle', description: MARKUP, parameters });
    const page = await visit(t, `http://127.0.0.1:${server.port}/`);
    await page.getByRole('heading', { name: 'echo' }).waitFor();
    await page.keyboard.type('/needle\n');
    for (const typed of [MARKUP, '7', 't']) {
      await page.keyboard.type(typed);
      await page.keyboard.press('Tab');
    }
    await page.keyboard.type('[1, 2]');
    await page.keyboard.press('Control+Enter');
    await page.getByText('Done in').waitFor();
    assert.equal(await page.locator('#tool pre').textContent(), `${MARKUP}7true2`);
    assert.equal(await page.locator('img').count(), 0);

    await page.getByRole('button', { name: 'Copy as curl' }).press('Enter');
    const reply = execFileSync('sh', ['-c', await page.locator('#tool pre').textContent()]);
    assert.equal(JSON.parse(reply).result.content[0].text, `${MARKUP}7true2`);
    await page.getByText(/^[\d.]+ \/s$/).waitFor();
    await page.getByText(/^[\d.]+ MB$/).waitFor();
  });

  test('Tcl shows progress, can be cancelled, and is saved as a tool', async (t) => {
    const server = await gateway(t, {});
    const page = await visit(t, `http://127.0.0.1:${server.port}/`);
    await page.getByRole('link', { name: 'Tcl' }).click();
    await page.locator('#script').fill('puts early; after 20000');
    await page.getByRole('button', { name: 'Run' }).click();
    await page.locator('#tcl-result').getByText('early').waitFor();
    await page.locator('#tcl-result').getByRole('button', { name: 'Cancel' }).click();
    await page.getByText('Cancelled.').waitFor();

    await page.locator('#script').fill('expr {$n * 2}');
    const fields = {
      user: 'me',
      package: 'num',
      name: 'twice',
      description: 'Doubles',
      parameters: 'n:integer:required A number',
    };
    for (const [name, text] of Object.entries(fields)) await page.locator(`#save-tcl [name=${name}]`).fill(text);
    await page.getByRole('button', { name: 'Save' }).click();
    await page.getByText('added successfully').waitFor();
    assert.equal((await server.call('user__me__num__twice', { n: 4 })).text, '8');
  });

  test("a child's image is shown and the child restarted, in the dark at phone width", async (t) => {
    const server = await gateway(t, { a: node(childFile('conformance'), 'legacy') });
    const page = await visit(t, `http://127.0.0.1:${server.port}/`, {
      viewport: { width: 340, height: 700 },
      colorScheme: 'dark',
    });
    await choose(page, 'test_image_content');
    await page.getByRole('button', { name: 'Call', exact: true }).click();
    assert.match(await page.locator('#tool img').getAttribute('src'), /^data:image\/png;base64,/);
    for (const name of ['Tools', 'Tcl', 'Servers']) {
      await page.getByRole('link', { name }).click();
      assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 340, name);
    }
    assert.equal(await page.evaluate('getComputedStyle(document.body).backgroundColor'), 'rgb(18, 21, 27)');
    const pid = async () => /PID: (\d+)/.exec(await server.info('a'))[1];
    const first = await pid();
    await page.getByRole('button', { name: 'Restart a' }).click();
    await page.getByText(/'a' connected/).waitFor();
    assert.notEqual(await pid(), first);
  });

  test('it asks for a token when one is needed', async (t) => {
    const server = await ownServer(t, { args: ['--allow-host=mcp.test'], env: { PINION_TOKEN: 'secret' } });
    const page = await visit(t, `http://mcp.test:${server.port}/`);
    for (const [asked, typed] of [
      ['needs a token', 'wrong'],
      ['not valid', 'secret'],
    ]) {
      await page.getByRole('dialog').getByText(asked).waitFor();
      await page.getByLabel('Bearer token').fill(typed);
      await page.keyboard.press('Enter');
    }
    await page.getByRole('button', { name: 'Copy as curl' }).click();
    assert.match(await page.locator('#tool pre').textContent(), /Bearer \$PINION_TOKEN/);
  });

  test('a page on another origin can call only if that origin is allowed', async (t) => {
    const site = createServer((_request, response) => response.end('A page')).listen(0, '127.0.0.1');
    await once(site, 'listening');
    t.after(() => site.close().closeAllConnections());
    const origin = (name) => `http://${name}.test:${site.address().port}`;
    const server = await ownServer(t, { args: [`--allow-origin=${origin('friend')}`] });
    const page = await browser.newPage();
    const outcomes = [];
    for (const name of ['friend', 'stranger']) {
      await page.goto(origin(name));
      const initialize = (url) =>
        fetch(url, {
          method: 'POST',
          headers: { 'Content-Type': 'application/json', 'MCP-Protocol-Version': '2025-11-25' },
          body: '{"jsonrpc":"2.0","id":1,"method":"initialize","params":{}}',
        }).then((response) => response.headers.has('mcp-session-id'), String);
      outcomes.push(await page.evaluate(`(${initialize})(${JSON.stringify(server.url)})`));
    }
    assert.deepEqual(outcomes, [true, 'TypeError: Failed to fetch']);
  });
});
