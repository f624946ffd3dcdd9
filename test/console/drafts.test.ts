// The editor runs a script as its tool would run, and loses nothing that was typed.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { bearer, post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { eventually } from '../support/processes.ts';
import { ADMIN, newTool, sharedServer, withCalls } from '../support/tcl.ts';
import { withTokens } from '../support/tokens.ts';
import { argument, button, enterToken, goTo, IN_CHROMIUM, resultOf, scriptIn, visit, writeScript } from './page.ts';

const server = sharedServer({ args: ADMIN, env: { PINION_TOKEN: 'secret' } });

test("a draft's failure gives its true line, whatever was thrown or printed", async () => {
  const lines = [
    ['1;\nthrow "bad"', 2],
    ['const f = (n: number) => {\n  if (n) throw { n };\n};\nf(1);', 2],
    ['const it = { throw(e) {\nthrow e } };\nit.throw(7);', 2],
    ['console.log("throw 1");\n// throw 2\nthrow null', 3],
    ['try { throw "caught" } catch {}\nawait Promise.reject("other")', 0],
    ['console.log("Error at line 1: no");\nthrow new Error("\\nError at line 3: no");\n1', 2],
    ['1;\nthrow;', 2],
  ];
  for (const [script, line] of lines) {
    const { result } = (await post(server.url, toolCall('bin__js_execute', { script, draft: {} }))).json;
    assert.equal(result._meta['pinion/line'], line, script);
    assert.doesNotMatch(result.content[0].text, /\$\$/);
  }
  assert.match((await server.js('1', { draft: { schema: [] } })).text, /"draft" must be/);
});

describe('in Chromium', IN_CHROMIUM, () => {
  async function open(page, name) {
    await page.getByLabel('Saved tool').selectOption(name);
    await button(page, 'Open').click();
    await page.getByRole('heading', { name }).waitFor();
  }

  test('a script is strict if it says so, shows no prelude, and has the line of any throw marked', async (t) => {
    const name = await server.add('"use strict"; undeclared = args.n;', {
      language: 'js',
      parameters: [{ name: 'n' }],
    });
    const page = await visit(t, server, { tab: 'editor' });
    await open(page, name);
    await argument(page, 'n').fill('1');
    assert.equal(await resultOf(page, 'Run'), (await server.call(name, { n: '1' })).text);
    await writeScript(page, 'console.log(args.n);\nthrow "bad\\nError at line 1: not here";');
    assert.match(await resultOf(page, 'Run'), /^1\nError at line 2: Uncaught bad/);
    assert.match(await page.locator('.cm-errorLine').textContent(), /^throw/);
  });

  test('no name is offered in a comment or a string, and undo outlasts leaving the editor', async (t) => {
    const page = await visit(t, server, { tab: 'editor' });
    const offers = page.locator('.cm-tooltip-autocomplete');
    const starts = {
      JavaScript: ['// see tools', '/* tools', 'say("tools', '`tools'],
      Tcl: ['# mcp::call ec', 'puts "use mcp::call ec'],
    };
    for (const [language, texts] of Object.entries(starts)) {
      await page.getByLabel(language, { exact: true }).check();
      for (const text of texts) {
        const last = language === 'Tcl' ? 'h' : '.';
        await writeScript(page, text);
        await page.keyboard.type(last);
        // Asks at once, where typing asks after a pause.
        await page.keyboard.press('Control+Space');
        await page.waitForTimeout(200);
        assert.equal(await offers.count(), 0, text);
        await page.keyboard.press('Enter');
        assert.equal((await scriptIn(page)).replace(/ +$/, ''), `${text}${last}\n`);
      }
    }
    await writeScript(page, 'puts "[mcp::call ec');
    await page.keyboard.type('h');
    await offers.waitFor();

    await writeScript(page, 'set first 1');
    await page.keyboard.press('Control+A');
    await page.keyboard.press('Delete');
    for (const tab of ['Tools', 'Editor']) await goTo(page, tab);
    await page.locator('.cm-content').press('Control+Z');
    assert.equal(await scriptIn(page), 'set first 1');
    await button(page, 'Add a parameter').click();
    await page.getByRole('group', { name: 'Parameter 1' }).getByLabel('Name').and(page.locator(':focus')).waitFor();
  });

  test('a run is started, mended and resumed, and the draft that was there is kept', async (t) => {
    const page = await visit(t, server, { tab: 'editor', token: 'secret' });
    const script = 'const said = await tools.echo({ text: args.word });\nreturn said.nope.length;';
    await writeScript(page, script);
    await button(page, 'Add a parameter').click();
    await page.keyboard.type('word');
    await argument(page, 'word').fill('four');
    await button(page, 'Start a run').click();
    const link = page.getByRole('region', { name: 'Started' }).getByRole('link');
    const failed = await link.textContent();
    await page.locator('pre').getByText('Error at line 2').waitFor();

    await link.click();
    await page.getByRole('button', { name: /Mend/ }).click();
    await page.getByRole('heading', { name: `Mending ${failed}` }).waitFor();
    await writeScript(page, script.replace('.nope', ''));
    await page.keyboard.press('Control+Enter');
    await page.getByRole('region', { name: 'Started' }).getByText('4', { exact: true }).waitFor();
    await page.getByRole('region', { name: 'It resumes' }).getByText('Error at line 2').waitFor();

    await page.reload();
    await button(page, 'Go back to it').click();
    assert.equal(await argument(page, 'word').inputValue(), 'four');
    assert.equal(await scriptIn(page), script);

    await resultOf(page, 'Run');
    await writeScript(page, script.replace('.nope', ''));
    assert.equal(await resultOf(page, 'Resume'), '4');
    await page.getByText('1 call was answered from the earlier attempt').waitFor();
  });

  test("a saved tool's author and revisions are shown, and one is restored without losing the draft", async (t) => {
    const tool = newTool('return first');
    const name = await withCalls(server, bearer('secret')).add(tool.script, tool);
    await server.call('sbin__tcl_tool_add', { ...tool, script: 'return second', replace: true });
    const page = await visit(t, server, { tab: 'editor' });
    await open(page, name);
    await page.getByText(/^Saved by anonymous, /).waitFor();
    await writeScript(page, 'return unsaved');
    await page.getByText('Earlier revisions').click();
    await page.getByText(/^Saved by PINION_TOKEN.*replaced by anonymous/).waitFor();
    await button(page, 'Show revision 1').click();
    await page.locator('pre').getByText('return first').waitFor();
    page.once('dialog', (dialog) => dialog.accept());
    await button(page, 'Restore revision 1').click();
    await page.getByText('restored from revision 1').waitFor();
    await button(page, 'Restore revision 2').waitFor();
    assert.deepEqual([await scriptIn(page), (await server.call(name)).text], ['return first', 'first']);
    await button(page, 'Go back to it').click();
    await page.getByText('Someone has replaced').waitFor();
    assert.equal(await scriptIn(page), 'return unsaved');
  });

  test('work outlasts a mistyped, changed or revoked token, and closing the tab asks first', async (t) => {
    const own = await withTokens(t);
    const [kim, lee] = ['kim', 'lee'].map((name) => own.create(name, '--rights=basic,admin'));
    const name = await withCalls(own, bearer(kim)).add('set n', { parameters: [{ name: 'n' }] });
    const eve = own.create('eve');
    const page = await visit(t, own, { token: kim });
    await argument(page, 'text').fill('half a thought');
    await goTo(page, 'Editor');
    await open(page, name);
    await writeScript(page, 'set mended $n');
    await argument(page, 'n').fill('sample');
    const work = async () => [await scriptIn(page), await argument(page, 'n').inputValue()];

    await button(page, 'Token').click();
    await page.getByLabel('Bearer token').fill('mistyped');
    await page.keyboard.press('Enter');
    await page.getByRole('dialog').getByText('not valid').waitFor();
    await enterToken(page, lee);
    assert.deepEqual(await work(), ['set mended $n', 'sample']);
    own.cli('revoke', 'lee');
    await page.getByRole('dialog').getByText('no longer valid').waitFor();
    await enterToken(page, kim);
    assert.deepEqual(await work(), ['set mended $n', 'sample']);

    // A saved tool's script is not for a token without admin. One's own goes along, if the user says so.
    await enterToken(page, eve);
    assert.doesNotMatch((await scriptIn(page)) + (await page.locator('main').textContent()), /mended|Unsaved/);
    await writeScript(page, 'return "by eve"');
    page.once('dialog', (dialog) => dialog.accept());
    await enterToken(page, own.create('bob'));
    assert.equal(await scriptIn(page), 'return "by eve"');
    await enterToken(page, kim);
    await button(page, 'Go back to it').click();
    await goTo(page, 'Tools');
    assert.equal(await argument(page, 'text').inputValue(), 'half a thought');

    const asked = [];
    page.on('dialog', (dialog) => asked.push(dialog.type()) && dialog.dismiss());
    await button(page, 'Forget').click();
    // Playwright's own `close` would take the page's context with it, unasked.
    await (await page.context().newCDPSession(page)).send('Page.close');
    await eventually(() => asked.length === 2);
    assert.deepEqual(asked, ['confirm', 'beforeunload']);
    await goTo(page, 'Editor');
    assert.deepEqual(await work(), ['set mended $n', 'sample']);

    // A new tab has none of the old one's own storage.
    page.removeAllListeners('dialog');
    await page.addInitScript('sessionStorage.clear()');
    await page.reload();
    await enterToken(page, kim);
    await button(page.locator('.set-aside').filter({ hasText: name }), 'Go back to it').click();
    assert.deepEqual(await work(), ['set mended $n', 'sample']);
    page.on('dialog', (dialog) => dialog.accept());
    await button(page, 'Forget').click();
    await page.getByRole('dialog').waitFor();
    assert.equal(await page.evaluate('localStorage.length'), 0);
  });
});
