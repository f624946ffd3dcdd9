// What every server has holds for a REST API too.
import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bearer } from '../../support/http.ts';
import { eventually, scratch } from '../../support/processes.ts';
import { pinion as command } from '../../support/sign-in.ts';
import { ok, withCalls } from '../../support/tcl.ts';
import { describing, fileWith, json, mockApi, pinionFor, withApi } from './support.ts';

const PETS = describing({ '/pets': { get: { operationId: 'list' }, post: { operationId: 'add' } } });

test("a token's rights, the audit log and the metrics cover an API's operations", async (t) => {
  const log = join(scratch(), 'audit.jsonl');
  const { pinion, api } = await withApi(t, PETS, { args: [`--audit-log=${log}`] });
  const made = await command(pinion.folder, 'token', 'create', 'kim', '--rights=gateway', '--tools=mcp__a__list');
  const kim = withCalls(pinion, bearer(made.stdout.trim()));
  assert.deepEqual(await kim.call('mcp__a__list'), ok('{}'));
  assert.ok((await kim.call('mcp__a__add')).refused);
  assert.equal(api.seen.length, 1);
  await eventually(() => /mcp__a__list.*"ok".*\n.*mcp__a__add.*"refused"/.test(readFileSync(log, 'utf8')));
  assert.match(await (await fetch(new URL('/metrics', pinion.url))).text(), /calls_total\{tool="mcp__a__list"\} 1/);
});

test('a description and the calls of its API go through the proxy', async (t) => {
  // On loopback, but not one of the names that are never proxied. The proxy answers in its place.
  const origin = (await mockApi(t)).url.replace('127.0.0.1', '127.0.0.2');
  const proxy = await mockApi(t, ({ url }, response) => url.endsWith('.json') && json(response, PETS));
  const pinion = await pinionFor(t, { env: { HTTP_PROXY: proxy.url } });
  await pinion.addApi({ openapi: `${origin}/api.json`, url: origin });
  assert.deepEqual(await pinion.call('mcp__a__list'), ok('{}'));
  assert.deepEqual(
    proxy.seen.map(({ url }) => url),
    [`${origin}/api.json`, `${origin}/pets`],
  );
});

test('in a run, a write with no answer of its own is in doubt, and one that the API refused is not', async (t) => {
  const answer = ({ url }, response) =>
    url === '/cut' ? response.destroy() : json(response, {}, Number(url.slice(1)));
  const [api, pinion] = await Promise.all([mockApi(t, answer), pinionFor(t)]);
  await pinion.addApi({ openapi: fileWith(describing({ '/{end}': { post: { operationId: 'add' } } })), url: api.url });
  const script = `const doubts = [];
    for (const end of ['cut', 504, 409]) await tools.mcp__a__add({ end }).catch((e) => doubts.push(e.status, !!e.inDoubt));
    return doubts.join()`;
  const { run } = (await pinion.result('bin__js_execute', { script, background: true })).structuredContent;
  assert.match((await pinion.call('bin__run_wait', { run })).text, /,true,504,true,409,false/);
  assert.equal(api.seen.length, 3);
});

test("resume does not send again a write that got a proxy's 502", async (t) => {
  const answer = ({ method }, response) => method === 'POST' && json(response, {}, 502);
  const { pinion, api } = await withApi(t, PETS, { answer });
  const script = 'await tools.mcp__a__list(); await tools.mcp__a__add()';
  const [resume] = /run_[\w-]+/.exec(JSON.stringify(await pinion.result('bin__js_execute', { script })));
  assert.match((await pinion.js(script, { resume })).text, /is in doubt/);
  assert.equal(api.seen.filter(({ method }) => method === 'POST').length, 1);
});

test("a run's journal keeps the digits of a reply that is one long number", async (t) => {
  const long = '9007199254740993';
  const answer = (_seen, response) => response.writeHead(200, { 'Content-Type': 'application/json' }).end(long);
  const { pinion } = await withApi(t, PETS, { answer });
  const started = await pinion.result('bin__js_execute', {
    script: 'await tools.mcp__a__add(); throw 1',
    background: true,
  });
  const { run } = started.structuredContent;
  await pinion.call('bin__run_wait', { run });
  const { text } = await pinion.js('return String(await tools.mcp__a__add())', { resume: run });
  assert.match(text, new RegExp(`^${long}`));
});
