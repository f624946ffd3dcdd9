// What waits or lives in one instance, as seen from another machine.
import assert from 'node:assert/strict';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { BOTH, bearer, open, post, readEvents } from '../support/http.ts';
import { IO, modern, notification, request, textOf, toolCall } from '../support/messages.ts';
import { needsPostgres, sql } from '../support/postgres.ts';
import { eventually, ROOT, scratch } from '../support/processes.ts';
import { ok, withCalls } from '../support/tcl.ts';
import { machines, OWNER } from './machines.ts';

const ASK = { policy: [{ tool: 'mcp__s__write', action: 'ask', elicit: true }] };
const FORMS = { elicitation: { form: {} } };
const YES = { action: 'accept', content: { approve: true } };

describe('on several machines', { ...needsPostgres, concurrency: 2 }, () => {
  test('a waiting call is listed and answered by a command or a console anywhere, until its instance stops', async (t) => {
    const cluster = await machines(t, ASK);
    const [a, b] = await Promise.all([cluster.serve(), cluster.serve()]);
    const approved = a.call('mcp__s__write', { id: 1 });
    const first = await cluster.waiting();
    assert.deepEqual([first.tool, first.arguments], ['mcp__s__write', { id: 1 }]);
    assert.equal((await cluster.cli('approvals', 'approve', first.id)).status, 0);
    assert.deepEqual(await approved, ok('write 1'));
    assert.match((await cluster.cli('approvals', 'deny', first.id)).stderr, /No call waits/);

    const page = readEvents(await open(new URL('/console/events', b.url), { method: 'GET', headers: OWNER }));
    t.after(page.close);
    const denied = a.call('mcp__s__write', { id: 2 });
    const { id } = await cluster.waiting();
    await eventually(() => page.events.some(({ data }) => data.includes(id)));
    assert.equal((await post(new URL(`/console/deny?id=${id}`, b.url), undefined, OWNER)).status, 200);
    assert.match((await denied).text, /was denied/);

    const cut = a.call('mcp__s__write', { id: 3 });
    await cluster.waiting();
    page.close();
    a.child.kill('SIGTERM');
    await Promise.all([cut, a.exited]);
    assert.deepEqual([await cluster.approvals(), cluster.calls()], [[], ['write 1']]);
    const left = "select from pinion.records where collection = 'messages' and value is not null";
    await eventually(async () => (await sql(cluster.url, left)).length === 0);
  });

  test("a stateless client's answers go on with its call wherever they arrive, once, and for nobody else", async (t) => {
    const cluster = await machines(t, ASK);
    const [a, b, c, ann] = await Promise.all([cluster.serve(), cluster.serve(), cluster.serve(), cluster.token('ann')]);
    const script = 'await tools.mcp__s__write({id: 1}); await tools.mcp__s__write({id: 2}); return "é"';
    const round = async (server, { requestState = undefined, inputRequests = {} }, headers = OWNER) => {
      const message = modern(toolCall('bin__js_execute', { script }), { [`${IO}clientCapabilities`]: FORMS });
      const inputResponses = Object.fromEntries(Object.keys(inputRequests).map((key) => [key, YES]));
      Object.assign(message.params, requestState && { requestState, inputResponses });
      return (await post(server.url, message, headers)).json;
    };
    const { result: first } = await round(a, {});
    assert.match((await round(b, first, bearer(ann))).error.message, /requestState is unknown/);
    const { result: second } = await round(b, first);
    assert.equal(second.resultType, 'input_required');
    assert.match((await round(c, first)).error.message, /requestState is unknown/);
    assert.equal(textOf(await round(c, second)), 'é');
    assert.deepEqual(cluster.calls(), ['write 1', 'write 2']);
  });

  test("a legacy client's answer and cancellation reach the instance that has its call", async (t) => {
    const cluster = await machines(t, ASK);
    const [a, b] = await Promise.all([cluster.serve(), cluster.serve()]);
    const hello = { protocolVersion: '2025-11-25', capabilities: FORMS, clientInfo: { name: 'test', version: '1' } };
    const session = (await post(b.url, request('initialize', hello), OWNER)).headers['mcp-session-id'];
    const headers = { ...OWNER, ...BOTH, 'Mcp-Session-Id': session };
    const asked = async (body) => {
      const stream = readEvents(await open(a.url, { body, headers }));
      const find = (isIt) => eventually(() => stream.events.map(({ data }) => JSON.parse(data)).find(isIt));
      return { stream, find, question: await find(({ method }) => method === 'elicitation/create') };
    };
    const { find, question } = await asked(toolCall('mcp__s__write', { id: 1 }));
    await post(b.url, { jsonrpc: '2.0', id: question.id, result: YES }, headers);
    assert.equal(textOf(await find(({ result }) => result)), 'write 1');

    const second = toolCall('mcp__s__write', { id: 2 });
    const { stream } = await asked(second);
    await post(b.url, notification('notifications/cancelled', { requestId: second.id }), headers);
    await eventually(() => stream.closed);
    assert.deepEqual(cluster.calls(), ['write 1']);
  });

  test("a task's question is shown and answered by any instance", async (t) => {
    const cluster = await machines(t);
    const program = ['--import', 'tsx', join(ROOT, 'test/protocol/task-server.ts')];
    const [a, b] = await Promise.all([cluster.serve({ program }), cluster.serve()]);
    const meta = { [`${IO}clientCapabilities`]: { ...FORMS, extensions: { [`${IO}tasks`]: {} } } };
    const { taskId } = (await post(a.url, modern(toolCall('multi_input', {}), meta), OWNER)).json.result;
    const ask = async (method, more = {}) =>
      (await post(b.url, modern(request(method, { taskId, ...more }), meta), { ...OWNER, 'Mcp-Name': taskId })).json
        .result;
    const questions = await eventually(async () => (await ask('tasks/get')).inputRequests);
    for (const [key, { params }] of Object.entries(questions))
      await ask('tasks/update', { inputResponses: { [key]: { action: 'accept', content: { name: params.message } } } });
    assert.equal((await b.runs.end(taskId)).text, 'One? Two?');
  });

  test('a shell, a session, a kept result and a failed script say so when they are reached elsewhere', async (t) => {
    const cluster = await machines(t);
    const args = ['--shell', '--sandbox=off', `--filesystem-root=${scratch()}`, '--max-result-kb=1'];
    const [a, b, ann] = await Promise.all([cluster.serve({ args }), cluster.serve({ args }), cluster.token('ann')]);
    const elsewhere = new RegExp(`lives in another instance .*process ${a.child.pid}.*nothing was run`);
    assert.deepEqual(await a.run('set x 1', { session: 'work' }), ok('1'));
    assert.match((await b.run('info exists x', { session: 'work' })).text, elsewhere);
    assert.deepEqual(await withCalls(b, bearer(ann)).run('info exists x', { session: 'work' }), ok('0'));
    assert.deepEqual(await a.run('set x', { session: 'work', end_session: true }), ok('1'));
    assert.deepEqual(await b.run('info exists x', { session: 'work' }), ok('0'));

    await a.call('shell_run', { command: 'X=1' });
    assert.match((await b.call('shell_run', { command: 'echo $X' })).text, elsewhere);
    assert.match((await b.call('shell_run', { command: 'echo own', session: 'other' })).text, /own/);
    await a.call('shell_close');
    assert.match((await b.call('shell_run', { command: 'echo "<$X>"' })).text, /<>/);

    const [kept] = /result_\w+/.exec((await a.call('echo', { text: 'x'.repeat(5000) })).text);
    assert.match((await b.js(`await mcp.result("${kept}")`)).text, /Only the instance/);
    const failed = await a.runs.result('bin__js_execute', { script: 'await tools.mcp__s__write({id: 1}); throw 1' });
    const [resume] = /run_\w+/.exec(JSON.stringify(failed));
    assert.match((await b.js('return 1', { resume })).text, /Nothing was run.*Only the instance/);
  });

  test('an instance that was taken for dead gives up a session that has begun anew elsewhere', async (t) => {
    const cluster = await machines(t);
    const [a, b] = await Promise.all([cluster.serve(), cluster.serve()]);
    for (const session of ['taken', 'kept']) await a.run('set x a', { session });
    a.child.kill('SIGSTOP');
    assert.deepEqual(await b.run('set x b', { session: 'taken' }), ok('b'));
    a.child.kill('SIGCONT');
    await eventually(async () => /lives in another/.test((await a.run('set x', { session: 'taken' })).text));
    assert.deepEqual(await a.run('set x', { session: 'kept' }), ok('a'));
  });

  test('the mcp commands and tools reach the servers of every machine', async (t) => {
    const cluster = await machines(t);
    const servers = await Promise.all([cluster.serve(), cluster.serve()]);
    await eventually(async () => (await cluster.cli('mcp', 'connect', 's')).stdout.trim().split('\n').length === 2);
    assert.equal((await cluster.cli('mcp', 'disconnect', 's')).stderr, '');
    for (const server of servers) assert.match((await server.call('bin__mcp_list')).text, /disconnected/i);
    assert.match((await cluster.cli('mcp', 'list')).stdout, /disconnected/i);
    await servers[0].call('sbin__mcp_connect', { server_id: 's' });
    assert.deepEqual(await servers[1].call('mcp__s__read', { id: 1 }), ok('read 1'));
  });
});
