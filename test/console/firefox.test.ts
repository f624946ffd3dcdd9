// The main jobs in stock Firefox. Playwright cannot open a page there, so Puppeteer drives it, by WebDriver BiDi.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { test } from 'node:test';
import puppeteer from 'puppeteer-core';
import { findProgram } from '../../src/sandbox/environment.ts';
import { folderWith, node } from '../support/gateway.ts';
import { bearer } from '../support/http.ts';
import { needsProgram } from '../support/needs.ts';
import { withPolicy } from '../support/policy.ts';
import { ok, withCalls } from '../support/tcl.ts';

/** Firefox looks up no name, and its own services are off. */
const OFFLINE = {
  'network.dns.disabled': true,
  'network.trr.mode': 5,
  'network.proxy.type': 0,
  'network.captive-portal-service.enabled': false,
  'network.connectivity-service.enabled': false,
  'dom.push.connection.enabled': false,
  'browser.region.network.url': '',
  'browser.newtabpage.enabled': false,
  'toolkit.telemetry.enabled': false,
};

/** What a user can do on the page. Each step waits until its target is shown. */
function userOf(page) {
  const find = async (selector, text = '') => {
    const isShown = (selector, text) =>
      [document, document.querySelector('.script')?.shadowRoot]
        .flatMap((root) => [...(root?.querySelectorAll(selector) ?? [])])
        .find((each) => each.checkVisibility() && each.textContent.includes(text));
    return (await page.waitForFunction(isShown, { polling: 50 }, selector, text)).asElement();
  };
  const chord = async (key) => {
    await page.keyboard.down('Control');
    await page.keyboard.press(key);
    await page.keyboard.up('Control');
  };
  const click = async (selector, text) => (await find(selector, text)).click();
  return {
    find,
    chord,
    click,
    press: (text) => click('button:enabled', text),
    goTo: (tab) => click('nav a', tab),
    async fill(selector, text) {
      await click(selector);
      await chord('a');
      await page.keyboard.type(text);
    },
  };
}

test('in Firefox', needsProgram('firefox-esr'), async (t) => {
  const folder = folderWith({
    a: { ...node(join(import.meta.dirname, 'showy.mjs')), command: 'nodee', max_retries: 0 },
  });
  const rules = [{ tool: 'echo', action: 'ask', when: { text: 'risky' } }];
  const starting = withPolicy(t, rules, { folder, args: ['--privileged'], env: { PINION_TOKEN: 'secret' } });
  const executablePath = findProgram('firefox-esr');
  const browser = await puppeteer.launch({ browser: 'firefox', executablePath, extraPrefsFirefox: OFFLINE });
  t.after(() => browser.close());
  const server = withCalls(await starting, bearer('secret'));
  const page = await browser.newPage();
  const faults = [];
  page.on('pageerror', ({ message }) => faults.push(message));
  page.on('dialog', (dialog) => dialog.accept());
  await page.setViewport({ width: 1200, height: 900 });
  await page.goto(`http://127.0.0.1:${server.port}/`);
  const { find, chord, click, press, goTo, fill } = userOf(page);
  const writeScript = (script) => fill('.cm-content', script);

  await t.test('a token is taken, and a tool is found and called by keyboard', async () => {
    await press('Token');
    await fill('dialog input', 'secret\n');
    await find('header', 'Using PINION_TOKEN');
    await fill('[role=combobox]', 'echo\n');
    await find('[name=argument-text]:focus');
    await page.keyboard.type('from Firefox\n');
    await find('.result pre', 'from Firefox');
  });

  await t.test("a script's failing line is marked, and the script is saved as a tool", async () => {
    await goTo('Editor');
    await writeScript('const a = 1;\nthrow "bad"');
    await chord('Enter');
    await find('.cm-errorLine', 'throw "bad"');
    await writeScript('return 6 * 7');
    for (const name of ['user', 'package', 'name', 'description']) await fill(`[name=${name}]`, 'fox');
    await press('Save');
    await find('h2', 'user__fox__fox__fox');
    assert.deepEqual(await server.call('user__fox__fox__fox'), ok('42'));
  });

  await t.test('a run is started, read, mended and resumed', async () => {
    await writeScript('await tools.echo({ text: "once" }); null.x');
    await press('Start a run');
    await click('[aria-label=Started] a');
    await find('[aria-label=Timeline]', 'echo');
    await press('Mend in the editor');
    await find('h2', 'Mending');
    await writeScript('return await tools.echo({ text: "once" })');
    await press('Resume');
    await click('[aria-label=Started] a');
    await find('[aria-label=Output]', '1 call was answered from the earlier attempt');
  });

  await t.test('a schedule is added, run and paused', async () => {
    await goTo('Schedules');
    await click('summary', 'Add a schedule');
    for (const [name, text] of Object.entries({
      id: 'daily',
      tool: 'echo',
      cron: '0 9 1 1 *',
      'argument-text': 'hi\n',
    })) {
      await fill(`[name=${name}]`, text);
    }
    await press('Run now');
    await find('article a', 'done');
    await press('Pause');
    await find('article button', 'Resume');
  });

  await t.test('a server is edited', async () => {
    await goTo('Servers');
    await press('Edit');
    await fill('.server [name=command]', `${process.execPath}\n`);
    await find('.server', "'a' changed with 8 tools");
  });

  await t.test('a token is made', async () => {
    await goTo('Tokens');
    await click('summary', 'Make a token');
    await fill('[name=name]', 'fox\n');
    const secret = await (await find('.secret textarea')).evaluate(({ value }) => value);
    await press('Copy');
    await find('.secret', 'Copied');
    assert.deepEqual(await withCalls(server, bearer(secret)).call('echo', { text: 'new' }), ok('new'));
    await press('Done');
  });

  await t.test('a call is approved on a narrow screen, and the plots are drawn', async () => {
    await page.setViewport({ width: 360, height: 640 });
    const call = server.call('echo', { text: 'risky' });
    await goTo('Approvals');
    await press('Approve');
    assert.deepEqual(await call, ok('risky'));
    await goTo('Plots');
    await find('canvas');
    assert.ok(await page.evaluate('document.documentElement.scrollWidth <= 360'));
  });
  assert.deepEqual(faults, []);
});
