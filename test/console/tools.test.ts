import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { childFile, folderWith, gateway, node } from '../support/gateway.ts';
import { metricsOf } from '../support/http.ts';
import { eventually, scratch } from '../support/processes.ts';
import { ADMIN, newTool, ownServer, sharedServer } from '../support/tcl.ts';
import {
  addMirror,
  argument,
  button,
  choose,
  gone,
  goTo,
  IN_CHROMIUM,
  MARKUP,
  PHONE,
  resultOf,
  smallTargets,
  visit,
} from './page.ts';

const SHOWY = node(join(import.meta.dirname, 'showy.mjs'));

describe('forms', IN_CHROMIUM, () => {
  const server = sharedServer({ args: ADMIN });

  test('a tool is found, filled in, called and copied by keyboard, and its text stays text', async (t) => {
    const types = { text: 'string', n: 'integer', on: 'boolean', items: 'array' };
    const parameters = Object.entries(types).map(([name, type_name]) => ({ name, type_name }));
    await server.add('string cat $text $n $on [llength $items]', { name: 'needle', description: MARKUP, parameters });
    const page = await visit(t, server);
    await page.getByRole('heading', { name: 'echo' }).waitFor();
    await page.keyboard.type('/needle\n');
    for (const typed of [MARKUP, '7', 't']) {
      await page.keyboard.type(typed);
      await page.keyboard.press('Tab');
    }
    await page.keyboard.type('[1, 2]');
    await page.keyboard.press('Control+Enter');
    assert.equal(await page.locator('.result pre').textContent(), `${MARKUP}7true2`);
    assert.equal(await page.locator('img').count(), 0);

    await button(page, 'Copy as curl').press('Enter');
    const reply = execFileSync('sh', ['-c', await page.locator('.curl pre').textContent()]);
    assert.equal(JSON.parse(reply).result.content[0].text, `${MARKUP}7true2`);
  });

  test('a string keeps its newlines, in the call and in its curl', async (t) => {
    const page = await visit(t, server);
    await argument(page, 'text').focus();
    await page.keyboard.insertText('one\ntwo');
    await page.keyboard.type('\nthree');
    assert.equal(await resultOf(page), 'one\ntwo\nthree');
    await button(page, 'Copy as curl').click();
    assert.match(await page.locator('.curl pre').textContent(), /"one\\ntwo\\nthree"/);
  });

  test('a double click, or a held key, calls once, however quick the call is', async (t) => {
    const name = await addMirror(server, { properties: { n: { type: 'integer' } } });
    const page = await visit(t, server);
    await choose(page, name);
    await button(page, 'Call').hover();
    for (const clickCount of [1, 2]) {
      await page.mouse.down({ clickCount });
      await page.mouse.up({ clickCount });
      await page.getByText('Done in').waitFor();
    }
    await argument(page, 'n').fill('2');
    for (let presses = 0; presses < 3; presses++) {
      await page.keyboard.down('Enter');
      await page.getByText('{"n":2}').waitFor();
    }
    await page.keyboard.up('Enter');
    await argument(page, 'n').fill('3');
    assert.equal(await resultOf(page), '{"n":3}');
    assert.match(await metricsOf(server), new RegExp(`calls_total{tool="${name}"} 3\n`));
  });

  test('nested objects, references, choices and defaults are shown, and text is not made a number', async (t) => {
    const name = await addMirror(server, {
      $defs: {
        colour: { enum: ['red', 'green'] },
        tree: { type: 'object', properties: { leaf: { type: 'string' }, next: { $ref: '#/$defs/tree' } } },
      },
      properties: {
        zip: { anyOf: [{ type: 'string' }, { type: 'null' }] },
        note: { type: ['string', 'null'] },
        either: { type: ['string', 'number'] },
        code: { type: ['string', 'number'] },
        colour: { allOf: [{ $ref: '#/$defs/colour' }], default: 'green' },
        page: { type: 'object', properties: { size: { type: 'integer', default: 20 }, id: { type: 'integer' } } },
        rows: { type: 'array', items: { properties: { at: { $ref: '#/$defs/colour' } }, required: ['at'] } },
        tree: { $ref: '#/$defs/tree' },
        constructor: { type: 'string' },
      },
    });
    const page = await visit(t, server);
    await choose(page, name);
    await page.getByText('default "green"').waitFor();
    await page.getByText('[{"at": "red" | "green"}, …]').waitFor();
    assert.equal(await argument(page, 'page.size').getAttribute('placeholder'), '20');
    const typed = { zip: '12345', either: '7', code: '1.10', 'page.id': 'x', 'tree.next.leaf': 'a', constructor: 'c' };
    for (const [path, text] of Object.entries(typed)) await argument(page, path).fill(text);
    await argument(page, 'colour').selectOption('red');
    await page.getByLabel('note is null').check();
    await button(page, 'Call').click();
    await page.getByText('page.id must be of the type integer.').waitFor();

    await argument(page, 'page.id').fill('1234567890123456789');
    assert.deepEqual(JSON.parse(await resultOf(page)), {
      zip: '12345',
      note: null,
      either: 7,
      code: '1.10',
      colour: 'red',
      page: { id: '1234567890123456789n' },
      tree: { next: { leaf: 'a' } },
      constructor: 'c',
    });

    await button(page, 'Write JSON').click();
    assert.match(await page.getByLabel('as JSON').inputValue(), /"id": 1234567890123456789/);
    await page.getByLabel('as JSON').fill('{"zip": "", "constructor": "", "colour": "red"}');
    assert.equal(await resultOf(page), '{"zip":"","constructor":"","colour":"red"}');
  });

  test('arguments edited as JSON are kept in the fields, with all that no field can say', async (t) => {
    const text = { type: 'string' };
    const paging = { type: 'object', properties: { size: { type: 'integer' } } };
    const properties = {
      text,
      empty: text,
      either: { type: ['string', 'number'] },
      n: { type: 'integer' },
      page: paging,
    };
    const name = await addMirror(server, { properties });
    const page = await visit(t, server);
    await choose(page, name);
    await argument(page, 'n').fill('12x');
    await button(page, 'Write JSON').click();
    const json = page.getByLabel('as JSON');
    assert.match(await json.inputValue(), /"12x"/);
    await json.fill('{"text": "unfinished');
    await button(page, 'Use the fields').click();
    await page.getByRole('alert').getByText('not a JSON object').waitFor();
    const args = { text: 'edited', empty: '', either: '7', page: { size: 2, more: [1] }, extra: null };
    await json.fill(JSON.stringify(args));
    await button(page, 'Use the fields').click();
    assert.equal(await argument(page, 'text').inputValue(), 'edited');
    await page.getByText('Sent as {"extra":null}').waitFor();
    await argument(page, 'page.size').fill('3');
    assert.deepEqual(JSON.parse(await resultOf(page)), { ...args, page: { size: 3, more: [1] } });
  });

  test('on a phone the result comes into view, and a copied curl goes once it is out of date', async (t) => {
    const page = await visit(t, server, PHONE);
    await argument(page, 'text').fill('one');
    await button(page, 'Copy as curl').click();
    await page.locator('.curl').waitFor();
    await argument(page, 'text').fill('two');
    await gone(page.locator('.curl'));
    await button(page, 'Call').evaluate((each) => each.scrollIntoView({ block: 'end' }));
    await resultOf(page);
    const { y, height } = await page.locator('.result > pre').boundingBox();
    assert.ok(y + height <= PHONE.viewport.height, `It ends at ${y + height}.`);
    assert.deepEqual(await smallTargets(page), []);
  });

  test('the list and the open form follow tools that come, change and go', async (t) => {
    const page = await visit(t, server);
    await page.getByLabel('Search tools').fill('fickle');
    await page.getByText('No tool matches.').waitFor();
    const name = await server.add('set a', { name: 'fickle', parameters: [{ name: 'a' }] });
    await page.getByRole('option').click();
    await argument(page, 'a').fill('kept');
    const replacement = newTool('list $a $b', { name: 'fickle', parameters: [{ name: 'a' }, { name: 'b' }] });
    await server.call('sbin__tcl_tool_add', { ...replacement, replace: true });
    await argument(page, 'b').fill('new');
    assert.equal(await resultOf(page), 'kept new');
    await server.call('sbin__tcl_tool_remove', { path: name });
    await page.getByText('no longer offered').waitFor();
    assert.equal(await page.getByRole('option').count(), 0);
    assert.equal(await button(page, 'Call').count(), 0);
  });

  test('arguments and the result outlive a click on the open tool, and a reload', async (t) => {
    const page = await visit(t, server);
    await argument(page, 'text').fill('still here');
    await resultOf(page);
    await page.getByRole('option', { selected: true }).click();
    await page.reload();
    assert.equal(await argument(page, 'text').inputValue(), 'still here');
    assert.equal(await page.locator('.result pre').textContent(), 'still here');
  });
});

describe("with other servers' tools", IN_CHROMIUM, () => {
  test('search finds the exact name first, and every tool whatever is listed', async (t) => {
    const args = [...ADMIN.slice(0, 1), '--anonymous=basic,gateway,admin,shell', '--shell', '--list-tools=minimal'];
    const server = await ownServer(t, { args: [...args, `--data-dir=${folderWith({ a: SHOWY })}`], cwd: scratch() });
    await server.call('sbin__mcp_connect', { server_id: 'a' });
    assert.ok(!(await server.listed()).includes('mcp__a__write_file'));
    const page = await visit(t, server);
    await choose(page, 'write_file');
    await page.getByRole('heading', { name: 'write_file', exact: true }).waitFor();
    await page.getByRole('option', { name: 'mcp__a__write_file' }).waitFor();
  });

  test('a 64-bit id keeps its digits, both ways', async (t) => {
    const page = await visit(t, await gateway(t, { r: node(childFile('raw')) }));
    await choose(page, 'mcp__r__back');
    await argument(page, 'id').fill('1234567890123456789');
    await page.keyboard.press('Enter');
    await page.getByText('"id": 1234567890123456789').waitFor({ state: 'attached' });
  });

  test('a running call keeps its progress, its Cancel and its result while the user does other things', async (t) => {
    const server = await gateway(t, { a: SHOWY });
    const page = await visit(t, server);
    await choose(page, 'mcp__a__slow');
    await button(page, 'Call').click();
    await page.getByText('second step').waitFor();
    await button(page, 'Copy as curl').click();
    await choose(page, 'echo');
    await gone(button(page, 'Cancel'));
    await goTo(page, 'Servers');
    await goTo(page, 'Tools');
    await choose(page, 'mcp__a__slow');
    await button(page, 'Cancel').waitFor();
    assert.equal(await page.locator('.result pre').textContent(), 'first step\nsecond step\n');
    await server.call('mcp__a__release');
    await page.getByText('released').waitFor();
  });

  test('a page runs four calls at once, and can still cancel one', async (t) => {
    const server = await ownServer(t, { args: ADMIN });
    const page = await visit(t, server);
    for (const name of ['one', 'two', 'three', 'four', 'five']) {
      await choose(page, await server.add('after 60000', { name }));
      await page.getByRole('heading', { name }).waitFor();
      await button(page, 'Call').click();
    }
    await page.getByText('This page has 4 calls running').waitFor();
    await eventually(async () => /requests_running 4/.test(await metricsOf(server)));
    await choose(page, 'user__kim__test__one');
    await button(page, 'Cancel').click();
    await eventually(async () => /requests_running 3/.test(await metricsOf(server)));
  });

  test('images and audio play, nothing is shown twice, and a huge text comes in parts', async (t) => {
    const page = await visit(t, await gateway(t, { a: SHOWY }));
    const call = async (name) => {
      await choose(page, `mcp__a__${name}`);
      await button(page, 'Call').click();
      await page.getByText('Done in').waitFor();
      return page.locator('.result').textContent();
    };
    assert.doesNotMatch(await call('picture'), /iVBOR/);
    await page.waitForFunction(() => document.querySelector('img').naturalWidth === 1);
    await call('sound');
    await page.waitForFunction(() => document.querySelector('audio').duration === 0.1);
    assert.equal((await call('twice')).match(/once/g).length, 1);
    const huge = await call('huge');
    assert.ok(huge.length < 21_000);
    assert.match(huge, /3,980,000 more characters/);
    const [download] = await Promise.all([page.waitForEvent('download'), button(page, 'Download').click()]);
    assert.equal(statSync(await download.path()).size, 4_000_000);
  });

  test('choices that would look the same are written as JSON', async (t) => {
    const own = await gateway(t, {});
    const name = await addMirror(own, { properties: { which: { enum: [1, '1'] } } });
    const page = await visit(t, own);
    await choose(page, name);
    await argument(page, 'which').selectOption({ label: '"1"' });
    assert.deepEqual(await argument(page, 'which').locator('option').allTextContents(), ['', '1', '"1"']);
    assert.equal(await resultOf(page), '{"which":"1"}');
  });
});
