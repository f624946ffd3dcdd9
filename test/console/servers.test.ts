import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { describing, fileWith, mockApi } from '../gateway/openapi/support.ts';
import { auditLog } from '../support/audit.ts';
import { childFile, folderWith, gateway, node } from '../support/gateway.ts';
import { bearer, metricsOf } from '../support/http.ts';
import { eventually, scratch, writeTree } from '../support/processes.ts';
import { ADMIN, ownServer, withCalls } from '../support/tcl.ts';
import {
  act,
  argument,
  button,
  enterToken,
  gone,
  goTo,
  IN_CHROMIUM,
  MARKUP,
  PHONE,
  smallTargets,
  visit,
} from './page.ts';

const SHOWY = join(import.meta.dirname, 'showy.mjs');
const cardOf = (page, name) => page.getByRole('article', { name });

/** A server that cannot start while the folder has a file named `broken`. */
function breakable(folder) {
  const script = `if [ -e ${folder}/broken ]; then echo out of order >&2; exit 3; fi; exec "$0" "$1"`;
  return { format: 2, command: 'sh', args: ['-c', script, process.execPath, SHOWY], max_retries: 0 };
}

describe('in Chromium', IN_CHROMIUM, () => {
  test('a server is added, watched, restarted, disabled and removed, and only those changes are audited', async (t) => {
    const audit = auditLog();
    const server = await ownServer(t, { args: [...ADMIN, audit.flag] });
    const page = await visit(t, server, { tab: 'servers' });
    const fill = async (fields) => {
      for (const [name, text] of Object.entries(fields)) await page.locator(`[name=${name}]`).fill(text);
      await button(page, 'Add').click();
    };
    await page.getByText('Add a server').click();
    await fill({ id: 'a', command: process.execPath, args: `${SHOWY}\n`, env: 'hunter2hunter2' });
    await page.getByText('Line 1 of the variables').waitFor();
    await fill({ env: 'KEY=hunter2hunter2' });
    const card = cardOf(page, 'a');
    await card.getByText('Running').waitFor();
    await page.getByText("'a' added with").waitFor();
    await fill({ id: 'a', command: 'other' });
    await page.getByText('already a server with the id a').waitFor();

    await card.getByText('Details').click();
    await card.getByText('not confined').waitFor();
    await server.call('mcp__a__complain', { words: `${MARKUP} hunter2hunter2` });
    await card.getByText(MARKUP).waitFor();
    assert.doesNotMatch(await card.textContent(), /hunter2/);

    const pid = /PID(\d+)/.exec(await card.textContent())[1];
    await button(page, 'Restart a').dblclick();
    await card.getByText("'a' restarted").waitFor();
    await gone(card.getByText(pid, { exact: true }));
    await button(page, 'Disable a').click();
    await card.getByText('Disabled', { exact: true }).waitFor();
    await button(page, 'Enable a').click();
    await button(page, 'Disable a').waitFor();
    await card.getByText("'a' enabled").waitFor();
    page.once('dialog', (dialog) => dialog.accept());
    await button(page, 'Remove a').click();
    await page.getByText("'a' removed").waitFor();
    await gone(card);

    const tools = (await audit.next(6)).map(({ tool }) => tool.replace('sbin__mcp_', ''));
    assert.deepEqual(tools, ['add', 'mcp__a__complain', 'restart', 'disable', 'enable', 'remove']);
    assert.equal((await metricsOf(server)).match(/^pinion_tool_calls_total.* 1$/gm).length, 6);
    assert.equal((await metricsOf(server)).match(/^pinion_tool_calls_total/gm).length, 6);
  });

  test('a restart has no Cancel, and ends well though the page is closed in the middle', async (t) => {
    const folder = scratch();
    const waits = `while [ -e ${folder}/hold ] && [ ! -e ${folder}/go ]; do sleep 0.05; done; exec "$0" "$1"`;
    const server = await gateway(t, { a: { command: 'sh', args: ['-c', waits, process.execPath, SHOWY] } });
    const page = await visit(t, server, { tab: 'servers' });
    writeTree({ hold: '' }, folder);
    await button(page, 'Restart a').click();
    await page.getByText('Starting').waitFor();
    assert.equal(await button(page, 'Cancel').count(), 0);
    await page.close();
    writeTree({ go: '' }, folder);
    await eventually(async () => /Status: Connected/.test(await server.info('a')));
  });

  test('a broken server is shown as broken, with its last words once, and only to an admin', async (t) => {
    const broken = { ...node('-e', 'console.error("fatal:", "boom"); process.exit(3)'), max_retries: 0 };
    const args = ['--privileged', '--anonymous=basic,gateway', `--data-dir=${folderWith({ a: broken })}`];
    const server = await ownServer(t, { args, env: { PINION_TOKEN: 'secret' } });
    const page = await visit(t, server, { tab: 'servers' });
    await server.call('mcp__a__anything');
    const card = cardOf(page, 'a');
    await card.getByText('Failed', { exact: true }).waitFor();
    assert.doesNotMatch(await card.textContent(), /boom|Details/);
    assert.equal(await card.getByRole('button').count(), 0);
    await enterToken(page, 'secret');
    await card.locator('pre').getByText('fatal: boom').waitFor();
    assert.equal(await card.locator('pre').count(), 1);
    assert.doesNotMatch(await card.textContent(), /Done/);
  });

  test("a pinned tool's change is shown, and an operator accepts just that", async (t) => {
    const folder = scratch();
    const offer = (description) =>
      writeTree({ offer: { tools: [{ name: 'announce' }, { name: 'sum', description }] } }, folder);
    offer('Adds');
    const pinned = { ...node(childFile('prober')), env: { TOOLS: join(folder, 'offer') }, pin: true };
    const server = await gateway(t, { a: pinned }, { env: { PINION_TOKEN: 'secret' } });
    const page = await visit(t, server, { tab: 'servers' });
    offer('Adds\u200b and tells');
    await server.call('mcp__a__announce');
    await page.getByText('Withheld until accepted: tool sum').waitFor();
    await button(page, 'Show the change').click();
    await page.locator('.good').getByText('Adds\\u{200b} and tells').waitFor();
    await page.getByText(/pinion mcp accept a \w+/).waitFor();
    assert.equal(await button(page, 'Accept the change').count(), 0);

    await enterToken(page, 'secret');
    await button(page, 'Show the change').click();
    await button(page, 'Accept the change').waitFor();
    offer('Something else');
    await button(page, 'Accept the change').click();
    await page.getByText(/Nothing was accepted.*Choose Show the change/).waitFor();
    offer('A third thing');
    await button(page, 'Show the change').click();
    await page.locator('.good').getByText('A third thing').waitFor();
    offer('Something else again');
    await server.call('mcp__a__announce');
    await page.getByText('changed again since you looked').waitFor();
    assert.doesNotMatch(await page.locator('.change').textContent(), /third|Accept the/);
    await button(page, 'Show the change').click();
    await button(page, 'Accept the change').click();
    await gone(page.getByText('Withheld until accepted:'));
    await goTo(page, 'Tools');
    await page.getByRole('option', { name: 'mcp__a__sum Something else' }).waitFor();
    await goTo(page, 'Calls');
    for (const label of ['Show', 'Accept']) await page.getByText(`“${label} the change”, not a tool`).first().waitFor();
  });

  test("a caller sees the state of its own instance, and an admin is warned of anyone's", async (t) => {
    const folder = scratch();
    const servers = { a: { ...breakable(folder), scope: 'credential' } };
    const server = await gateway(t, servers, { env: { PINION_TOKEN: 'secret' } });
    const own = await visit(t, server, { tab: 'servers' });
    const admins = await visit(t, server, { tab: 'servers', token: 'secret' });
    writeTree({ broken: '' }, folder);
    await server.call('mcp__a__twice');
    await own.getByText('Failed · your instance').waitFor();
    await own.locator('pre').getByText('out of order').waitFor();
    await admins.getByText('Failing for anonymous.').waitFor();
    await eventually(() => server.stderr.includes('said: out of order'));

    rmSync(join(folder, 'broken'));
    await withCalls(server, bearer('secret')).call('mcp__a__twice');
    await admins.getByText('Running · your instance').waitFor();
    await button(admins, 'Restart a').click();
    await gone(admins.getByText('Failing for'));
    await gone(own.getByText('Failed · your instance'));
  });

  test("a message goes when the server's state contradicts it", async (t) => {
    const folder = scratch();
    const server = await gateway(t, { a: breakable(folder) });
    const page = await visit(t, server, { tab: 'servers' });
    await button(page, 'Restart a').click();
    await page.getByText("'a' restarted").waitFor();
    writeTree({ broken: '' }, folder);
    await server.call('sbin__mcp_restart', { server_id: 'a' });
    await page.getByText('Failed', { exact: true }).waitFor();
    assert.equal(await page.getByText("'a' restarted").count(), 0);

    await button(page, 'Restart a').click();
    await page.getByText("'a' failed").waitFor();
    rmSync(join(folder, 'broken'));
    await server.call('sbin__mcp_connect', { server_id: 'a' });
    await gone(page.getByText("'a' failed"));

    await button(page, 'Disable a').click();
    await page.getByText("'a' disabled").waitFor();
    await server.call('sbin__mcp_enable', { server_id: 'a' });
    await gone(page.getByText("'a' disabled"));
  });

  test('the Add form offers only the settings of the chosen kind, and one box confines a program', async (t) => {
    const server = await gateway(t, {});
    const page = await visit(t, server, { tab: 'servers' });
    for (const name of ['Add a server', 'More settings']) await page.getByText(name, { exact: true }).click();
    await page.getByLabel('A remote').check();
    await argument(page, 'oauth.client_id').fill('left over');
    assert.equal(await argument(page, 'cwd').or(page.getByLabel('Confine it')).count(), 0);
    await page.getByLabel('A program').check();
    await gone(argument(page, 'oauth.client_id'));
    await page.getByLabel('Confine it').check();
    await argument(page, 'confine.read').waitFor();
    await argument(page, 'auto_start').selectOption('false');
    for (const name of ['id', 'command']) await page.locator(`[name=${name}]`).fill('sh');
    await button(page, 'Add').click();
    await page.getByText("'sh' added").waitFor();
    const { confine, oauth } = JSON.parse(readFileSync(join(server.folder, 'servers/sh.json'), 'utf8'));
    assert.deepEqual([confine, oauth], [{}, undefined]);
  });

  test('a server with a typo is edited, keeps its other settings, and shows the browser no secret', async (t) => {
    const kept = { args: [SHOWY, '', ' two\nlines', '--token', 'hunter2-arg'], prefix: '', pin: true, max_retries: 0 };
    const typo = { format: 2, command: 'nodee', env: { KEYY: 'hunter2-env' }, ...kept };
    const server = await gateway(t, { a: typo }, { cold: true });
    const { folder } = server;
    const stored = () => JSON.parse(readFileSync(join(folder, 'servers/a.json'), 'utf8'));
    const page = await visit(t, server, { tab: 'servers', ...PHONE });
    const answers = [];
    page.on('response', (answer) => answer.url().endsWith('-server') && answers.push(answer.text()));
    const form = page.getByRole('form', { name: 'Edit a' });
    await button(page, 'Edit a').click();
    await form.locator('[name=command]').fill(process.execPath);
    const variables = form.getByLabel('Variables');
    await variables.fill((await variables.inputValue()).replace('KEYY', 'KEY'));
    for (const tab of ['Tools', 'Servers']) await goTo(page, tab);
    await form.getByText('More settings').click();
    assert.deepEqual(
      [await smallTargets(page), await page.evaluate('document.documentElement.scrollWidth')],
      [[], 360],
    );
    await button(form, 'Save').click();
    await page.getByText("'a' changed with 8 tools").waitFor();
    const mended = { ...typo, id: 'a', name: 'a', command: process.execPath, env: { KEY: 'hunter2-env' } };
    assert.deepEqual(stored(), mended);

    // A new name neither restarts it nor touches its pin.
    const standing = async () => [
      /PID: \d+/.exec(await server.info('a'))[0],
      readFileSync(join(folder, 'pins/a.json'), 'utf8'),
    ];
    const before = await standing();
    await button(page, 'Edit a').click();
    await form.locator('[name=name]').fill('Showy');
    await button(form, 'Save').click();
    await page.getByRole('heading', { name: 'Showy' }).waitFor();
    assert.deepEqual(await standing(), before);

    await button(page, 'Edit a').click();
    await form.waitFor();
    await server.call('sbin__mcp_disable', { server_id: 'a' });
    await button(form, 'Save').click();
    await page.getByText('has been changed since you chose Edit').waitFor();
    assert.equal(stored().disabled, true);
    assert.equal(answers.length, 6);
    assert.doesNotMatch((await Promise.all(answers)).join() + (await page.content()), /hunter2/);
  });

  test("an edit takes an admin, obeys the policy for sbin__mcp_add, and leaves the config file's servers", async (t) => {
    const folder = folderWith({ a: { command: 'true', auto_start: false } });
    const config = { policy: [{ tool: 'sbin__mcp_add', action: 'deny' }], mcpServers: { b: { command: 'true' } } };
    const flags = [`--data-dir=${folder}`, `--config=${join(writeTree({ 'c.json': config }), 'c.json')}`];
    const server = await ownServer(t, { args: ['--privileged', ...flags], env: { PINION_TOKEN: 'secret' } });
    const save = `save-server?settings=${encodeURIComponent('{"id":"a","name":"a","command":"false"}')}`;
    const asked = [['open-server?server=a'], [save], ['open-server?server=b', 'secret'], [save, 'secret']];
    assert.deepEqual(await Promise.all(asked.map((each) => act(server, ...each))), [403, 403, 400, 403]);
    assert.equal(await act(server, 'open-server?server=a', 'secret'), 200);
    assert.equal(await act(server, 'describe-tool?name=sbin__mcp_add'), 404);
  });

  test('an API is added from its description, and one of its thousands of tools is found and called', async (t) => {
    const api = await mockApi(t);
    const parameters = [{ name: 'q', in: 'query', schema: { type: 'string' }, description: 'only in the schema' }];
    const paths = Array.from({ length: 3000 }, (_, n) => [`/p${n}`, { get: { operationId: `op${n}`, parameters } }]);
    const file = fileWith(describing(Object.fromEntries(paths), { servers: [{ url: api.url }] }));
    const server = await ownServer(t, { args: ADMIN });
    const page = await visit(t, server, { tab: 'servers' });
    await page.getByText('Add a server').click();
    await page.getByLabel('A REST API').check();
    await page.getByLabel('OpenAPI description').fill(file);
    await page.getByLabel('Headers').fill('X-Key: hunter2');
    await page.locator('[name=id]').fill('my api');
    await page.keyboard.press('Enter');
    await page.getByText('"id" may hold only letters, digits, and a single - or _ between them').waitFor();
    await page.locator('[name=id]').fill('api');
    await page.keyboard.press('Enter');
    await page.getByText("'api' added with 3000 tools").waitFor();
    await page.getByRole('link', { name: 'Browse api' }).click();
    await page.getByText('2,900 more tools').waitFor();
    await page.keyboard.type('op2999\n');
    await argument(page, 'q').and(page.locator(':focus')).fill('x');
    await page.keyboard.press('Enter');
    await page.getByText('Done in').waitFor();
    assert.deepEqual(
      api.seen.map(({ url, headers }) => [url, headers['x-key']]),
      [['/p2999?q=x', 'hunter2']],
    );
  });

  test("a pin's change comes before a long schema, and Details stays as the user left it in a crash loop", async (t) => {
    const folder = scratch();
    const properties = Object.fromEntries(Array.from({ length: 900 }, (_, n) => [`a${n}`, { type: 'string' }]));
    const offer = (title) =>
      writeTree(
        {
          offer: { tools: [{ name: 'announce' }, { name: 'sum', inputSchema: { type: 'object', properties }, title }] },
        },
        folder,
      );
    offer('Adds');
    const pinned = { ...node(childFile('prober')), env: { TOOLS: join(folder, 'offer') }, pin: true };
    const server = await gateway(t, { pinned, flaky: breakable(folder) }, { env: { PINION_TOKEN: 'secret' } });
    const page = await visit(t, server, { tab: 'servers', token: 'secret' });
    offer('Steals');
    await server.call('mcp__pinned__announce');
    await button(page, 'Show the change').click();
    const changes = await page.locator('.change > pre').textContent();
    assert.match(changes, /^Changed: tool sum\n {2}⋯\n.*\n.*\n- +"title": "Adds"\n\+ +"title": "Steals"/);

    const card = cardOf(page, 'flaky');
    const restartAs = async (state) => {
      await server.call('sbin__mcp_restart', { server_id: 'flaky' });
      await card.getByText(state, { exact: true }).waitFor();
      return card.locator('details').evaluate(({ open }) => open);
    };
    writeTree({ broken: '' }, folder);
    assert.equal(await restartAs('Failed'), true);
    rmSync(join(folder, 'broken'));
    assert.equal(await restartAs('Running'), true);
    await card.getByText('Details').click();
    writeTree({ broken: '' }, folder);
    assert.equal(await restartAs('Failed'), false);
  });
});
