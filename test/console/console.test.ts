// The page as a whole: its weight, its policy, the keyboard, themes, narrow screens and proxies.
import assert from 'node:assert/strict';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, request } from 'node:http';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { childFile, gateway, node } from '../support/gateway.ts';
import { bearer, send } from '../support/http.ts';
import { ENGINES } from '../support/needs.ts';
import { ROOT, scratch } from '../support/processes.ts';
import { ADMIN, ownServer, withCalls } from '../support/tcl.ts';
import { addressOf, argument, button, goTo, IN_CHROMIUM, newPage, resultOf, smallTargets, visit } from './page.ts';

async function listening(t, handler) {
  const server = createServer(handler).listen(0, '127.0.0.1');
  await once(server, 'listening');
  t.after(() => server.close().closeAllConnections());
  return server.address().port;
}

/** Serves Pinion under /behind/, and counts what it sends. */
async function proxyTo(t, server) {
  const seen = { paths: [], bytes: 0 };
  seen.port = await listening(t, (asked, answer) => {
    const path = asked.url.replace('/behind', '');
    const { method, headers } = asked;
    seen.paths.push(path);
    const onward = request({ host: '127.0.0.1', port: server.port, path, method, headers }, (reply) => {
      reply.on('data', (part) => {
        seen.bytes += part.length;
      });
      reply.pipe(answer.writeHead(reply.statusCode, reply.headers));
    });
    asked.pipe(onward).on('error', () => answer.destroy());
  });
  return seen;
}

test('the policy is strict, the files are sent plain to whoever cannot unzip, and the licences are shipped', async (t) => {
  const server = await ownServer(t, { args: ['--anonymous=none'] });
  const page = await send(addressOf(server), { method: 'GET', headers: { Accept: 'text/html' } });
  assert.match(page.headers['content-security-policy'], /^default-src 'none'; /);
  assert.doesNotMatch(page.headers['content-security-policy'], /unsafe|\*|http/);
  const script = new URL(/src="(.*?)"/.exec(page.body)[1], addressOf(server));
  for (const encodings of [undefined, 'br, gzip;q=0']) {
    const plain = await send(script, { method: 'GET', headers: { 'Accept-Encoding': encodings } });
    assert.match(plain.body, /"Sections"/);
  }
  assert.equal((await send(new URL('/console/index.html', script), { method: 'GET' })).status, 404);
  const licences = readFileSync(join(ROOT, 'dist/console/LICENSE.bundled'), 'utf8');
  for (const name of ['preact', '@preact/signals', '@codemirror/view', 'eventsource-parser']) {
    assert.match(licences, new RegExp(`^${name}$`, 'm'));
  }
});

describe('in Chromium', IN_CHROMIUM, () => {
  for (const { engine, options } of ENGINES) {
    test(
      `${engine}: behind a proxy, the first load is under 60 KB, and the editor comes when opened`,
      options,
      async (t) => {
        const server = await ownServer(t, { engine, args: [...ADMIN, '--shell'], cwd: scratch() });
        const proxy = await proxyTo(t, server);
        const page = await visit(t, server, { url: `${addressOf(proxy)}behind/` });
        await argument(page, 'text').fill('through');
        t.diagnostic(`The first load is ${proxy.bytes} bytes.`);
        assert.ok(proxy.bytes < 60_000, `${proxy.bytes} bytes, with the list of tools`);
        assert.equal(await resultOf(page), 'through');
        assert.doesNotMatch(proxy.paths.join(), /code-mirror/);
        await goTo(page, 'Editor');
        await page.locator('.cm-editor').waitFor();
        assert.match(proxy.paths.join(), /code-mirror/);
      },
    );
  }

  test('the list of tools is one stop for Tab, and the arrow keys move through it', async (t) => {
    const server = await ownServer(t, { args: ADMIN });
    const page = await visit(t, server);
    await argument(page, 'text').waitFor();
    const stops = [];
    while (stops.length < (await page.locator('header :is(a, button)').count()) + 2) {
      await page.keyboard.press('Tab');
      stops.push(await page.evaluate('document.activeElement.name || document.activeElement.ariaLabel'));
    }
    assert.deepEqual(stops.slice(-2), ['Search tools', 'argument-text']);
    await page.keyboard.press('Shift+Tab');
    await page.keyboard.type('_execute');
    const second = (await page.getByRole('option').nth(1).textContent()).split(' ')[0];
    await page.keyboard.press('ArrowDown');
    await page.keyboard.press('Enter');
    await page.getByRole('heading', { name: second }).waitFor();
    await page.locator('#tool :focus').waitFor();
  });

  test('at 320 px nothing overflows or is covered, in either theme', async (t) => {
    const name = 'a-server-with-a-very-long-id-0123456789';
    const server = await gateway(t, { [name]: node(childFile('prober')) }, { env: { PINION_TOKEN: 'secret' } });
    await server.js(`await tools['mcp__${name}__read']({ path: '/nowhere' })`);
    await withCalls(server, bearer('secret')).js('1', { background: true });
    const page = await visit(t, server, { token: 'secret', viewport: { width: 320, height: 640 } });
    await server.js(`await tools['mcp__${name}__read']({ path: '/nowhere' })`);
    const signs = {
      Tools: '#tool form',
      Editor: '.cm-editor',
      Servers: '.server',
      Runs: '.opener',
      Schedules: '.new-schedule',
      Calls: '.span',
      Plots: 'canvas',
      Tokens: '.adding',
      Approvals: '.empty',
    };
    for (const [tab, sign] of Object.entries(signs)) {
      await goTo(page, tab);
      await page.locator(sign).first().waitFor();
      if (tab === 'Editor') await button(page, 'Add a parameter').click();
      for (const summary of await page.locator('summary').all()) await summary.click();
      assert.equal(await page.evaluate('document.documentElement.scrollWidth'), 320, tab);
      assert.deepEqual(await smallTargets(page), [], tab);
    }
    const boxes = await Promise.all(
      (await page.locator('header :is(h1, a, button)').all()).map((each) => each.boundingBox()),
    );
    const isApart = (one, other) => one.x + one.width <= other.x + 0.5 || one.y + one.height <= other.y + 0.5;
    assert.equal(boxes.length, 12);
    for (const one of boxes) {
      for (const other of boxes) assert.ok(one === other || isApart(one, other) || isApart(other, one));
    }
    const background = () => page.evaluate('getComputedStyle(document.body).backgroundColor');
    assert.equal(await background(), 'rgb(244, 245, 247)');
    await page.emulateMedia({ colorScheme: 'dark' });
    assert.equal(await background(), 'rgb(18, 21, 27)');
  });

  test('a page on another origin can call only if that origin is allowed', async (t) => {
    const port = await listening(t, (_request, response) => response.end('A page'));
    const origin = (name) => `http://${name}.test:${port}`;
    const server = await ownServer(t, { args: [`--allow-origin=${origin('friend')}`] });
    const page = await newPage();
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
