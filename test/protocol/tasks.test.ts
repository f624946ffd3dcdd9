// MCP tasks, in both forms, through the official clients and the conformance suite.
import assert from 'node:assert/strict';
import { execFile } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { join } from 'node:path';
import { after, before, describe, test } from 'node:test';
import { promisify } from 'node:util';
import * as v2 from '@modelcontextprotocol/client';
import { TasksClientExtension } from '@modelcontextprotocol/client/ext/tasks';
import { Client } from '@modelcontextprotocol/sdk/client/index.js';
import { StdioClientTransport } from '@modelcontextprotocol/sdk/client/stdio.js';
import { StreamableHTTPClientTransport } from '@modelcontextprotocol/sdk/client/streamableHttp.js';
import { CallToolResultSchema, CreateTaskResultSchema, ElicitRequestSchema } from '@modelcontextprotocol/sdk/types.js';
import { folderWith, node, official } from '../support/gateway.ts';
import { bearer, post } from '../support/http.ts';
import { IO, modern, request, textOf, toolCall } from '../support/messages.ts';
import { NEWER_NODE, needsNewerNode } from '../support/needs.ts';
import { policyFile } from '../support/policy.ts';
import { cleanEnv, eventually, PINION, ROOT, scratch, serve, writeTree } from '../support/processes.ts';
import { tokenRecord } from '../support/tokens.ts';

const TASK_SERVER = ['--import', 'tsx', join(ROOT, 'test/protocol/task-server.ts')];
const RELATED = `${IO}related-task`;
const CORE = { 'MCP-Protocol-Version': '2025-11-25' };
const js = (script, more = {}) => ({ name: 'bin__js_execute', arguments: { script, ...more } });
const FOR_EVER = 'await new Promise((resolve) => setTimeout(resolve, 3_600_000))';
const as = (token) => ({ requestInit: { headers: token ? bearer(token) : {} } });

let server;
before(async () => {
  const folder = folderWith({ all: node(official('server-everything')) });
  for (const name of ['ann', 'bob', 'eve']) {
    writeTree({ [`tokens/${name}.json`]: tokenRecord(name, name, { rights: ['basic', 'gateway'] }) }, folder);
  }
  const config = policyFile([{ tool: 'echo', when: { text: 'ask' }, action: 'ask', elicit: true }]);
  server = await serve({
    program: TASK_SERVER,
    args: [`--data-dir=${folder}`, `--config=${config}`, '--anonymous=basic'],
  });
});
after(() => server.stop());

async function coreClient(t, transport, name = 'test') {
  const client = new Client({ name, version: '1' }, { capabilities: { elicitation: { form: {} } } });
  t.after(() => client.close());
  await client.connect(transport);
  const { tasks } = client.experimental;
  const start = async (params) =>
    (await client.request({ method: 'tools/call', params }, CreateTaskResultSchema, { task: { ttl: 60_000 } })).task;
  return { client, tasks, start, resultOf: ({ taskId }) => tasks.getTaskResult(taskId, CallToolResultSchema) };
}
const coreOverHttp = (t, token, name?) =>
  coreClient(t, new StreamableHTTPClientTransport(new URL(server.url), as(token)), name);
const coreOverStdio = (t, env) => {
  return coreClient(t, new StdioClientTransport({ command: process.execPath, args: PINION, env, stderr: 'ignore' }));
};

describe('tasks in the core of 2025-11-25', () => {
  test('a script is a task if the client asks, and gives its own result', async (t) => {
    const { client, tasks } = await coreOverHttp(t, 'ann');
    await client.listTools();
    const messages = [];
    for await (const message of tasks.callToolStream(js('return 6 * 7', { background: true }))) messages.push(message);
    const [{ task }, { result }] = [messages[0], messages.at(-1)];
    assert.deepEqual([task.status, result.content[0].text], ['working', '42']);
    assert.deepEqual(result._meta[RELATED], { taskId: task.taskId });
    const asRun = await client.callTool({ name: 'bin__run_wait', arguments: { run: task.taskId } });
    assert.equal(asRun.structuredContent.status, 'done');
  });

  test('a task may fail or be cancelled, and a call that cannot be one is refused', async (t) => {
    const { tasks, start, resultOf } = await coreOverHttp(t, 'ann');
    const failing = await start(js('throw new Error("no paper")'));
    const { isError, content } = await resultOf(failing);
    assert.ok(isError && /no paper/.test(content[0].text));
    const { status, statusMessage } = await tasks.getTask(failing.taskId);
    assert.deepEqual([status, statusMessage], ['failed', content[0].text]);
    await assert.rejects(tasks.cancelTask(failing.taskId), { code: -32602 });

    const endless = await start(js(FOR_EVER));
    assert.equal((await tasks.cancelTask(endless.taskId)).status, 'cancelled');
    await assert.rejects(start({ name: 'echo', arguments: { text: 'a' } }), { code: -32601 });
    await assert.rejects(start({ name: 'absent' }), { code: -32602 });
    await assert.rejects(start(js('1', { timeout_ms: 1e12 })), /30 days/);
  });

  test("a task's question is asked while the client waits for the result", async (t) => {
    const { client, tasks, start, resultOf } = await coreOverHttp(t, 'ann');
    const asked = [];
    client.setRequestHandler(ElicitRequestSchema, ({ params }) => {
      asked.push(params._meta[RELATED].taskId);
      return { action: 'accept', content: { approve: true } };
    });
    const task = await start(js('return await tools.echo({text: "ask"}) + await tools.echo({text: "ask"})'));
    await eventually(async () => (await tasks.getTask(task.taskId)).status === 'input_required');
    assert.equal((await tasks.listTasks()).tasks.find(({ taskId }) => taskId === task.taskId).status, 'input_required');
    assert.equal((await resultOf(task)).content[0].text, 'askask');
    assert.deepEqual(asked, [task.taskId, task.taskId]);
  });

  test("a credential lists its own tasks in pages of 100, and cannot reach another's", async (t) => {
    const [bob, eve, nobody] = await Promise.all(['bob', 'eve', undefined].map((token) => coreOverHttp(t, token)));
    const started = [];
    for (let count = 0; count < 101; count++) started.push((await bob.start(js('return 1'))).taskId);
    const first = await bob.tasks.listTasks();
    const second = await bob.tasks.listTasks(first.nextCursor);
    assert.deepEqual([first.tasks.length, second.nextCursor], [100, undefined]);
    assert.deepEqual([...first.tasks, ...second.tasks].map(({ taskId }) => taskId).sort(), started.toSorted());
    await assert.rejects(bob.tasks.listTasks('made up'), { code: -32602 });

    assert.deepEqual((await eve.tasks.listTasks()).tasks, []);
    for (const method of ['tasks/get', 'tasks/result', 'tasks/cancel']) {
      const { json } = await post(server.url, request(method, { taskId: started[0] }), { ...CORE, ...bearer('eve') });
      assert.match(json.error.message, /There is no task/);
    }
    assert.deepEqual(Object.keys(nobody.client.getServerCapabilities().tasks), ['cancel', 'requests']);
  });

  test('a task outlasts its connection and its process', async (t) => {
    const env = cleanEnv();
    const first = await coreOverStdio(t, env);
    const task = await first.start(js('await new Promise((resolve) => setTimeout(resolve, 2500)); return "late"'));
    await first.client.close();
    assert.equal((await (await coreOverStdio(t, env)).resultOf(task)).content[0].text, 'late');
  });

  test('a server stops although a client waits for a result', async (t) => {
    const own = await serve();
    t.after(own.stop);
    const { start, tasks } = await coreClient(t, new StreamableHTTPClientTransport(new URL(own.url)));
    const { taskId } = await start(js(FOR_EVER));
    const waiting = post(own.url, request('tasks/result', { taskId }), CORE);
    await eventually(async () => (await tasks.getTask(taskId)).statusMessage);
    own.child.kill('SIGTERM');
    assert.match((await waiting).json.error.message, /has not ended/);
    assert.deepEqual(await own.exited, [0, null]);
  });

  test('VS Code, which would make a task of every script, is offered none', async (t) => {
    const offeredTo = async (name) => {
      const { tools } = await (await coreOverHttp(t, undefined, name)).client.listTools();
      return tools.filter(({ execution }) => execution?.taskSupport === 'optional').map((tool) => tool.name);
    };
    assert.deepEqual(await offeredTo('test'), ['bin__exec_tool', 'bin__js_execute', 'bin__tcl_execute']);
    assert.deepEqual(await offeredTo('Visual Studio Code'), []);
  });
});

describe('tasks as an extension', () => {
  async function extensionClient(t) {
    const tasks = new TasksClientExtension();
    const options = { versionNegotiation: { mode: 'auto' }, extensions: [tasks], capabilities: { elicitation: {} } };
    const client = new v2.Client({ name: 'test', version: '1' }, options);
    t.after(() => client.close());
    await client.connect(new v2.StreamableHTTPClientTransport(new URL(server.url), as('ann')));
    return { client, tasks };
  }

  test('a script is a task only with background: true, and a failed one is completed', async (t) => {
    const { tasks } = await extensionClient(t);
    assert.equal((await tasks.callTool(js('return 1'))).result.content[0].text, '1');
    const outcomeOf = async (script) => {
      const { task } = await tasks.callTool(js(script, { background: true }));
      const { status, result } = await tasks.waitFor(task.taskId);
      return [status, result.isError ?? false, result.content[0].text.match(/42|no paper/)[0]];
    };
    assert.deepEqual(await outcomeOf('return 6 * 7'), ['completed', false, '42']);
    assert.deepEqual(await outcomeOf('throw new Error("no paper")'), ['completed', true, 'no paper']);
  });

  test('a script that starts a run is no task itself', async (t) => {
    const { tasks } = await extensionClient(t);
    const { result } = await tasks.callTool(js('return await tools.bin__js_execute({script: "1", background: true})'));
    assert.match(result.content[0].text, /run_/);
  });

  test('an approval is a question of the task, and tasks/update answers it', async (t) => {
    const { tasks } = await extensionClient(t);
    const { task } = await tasks.callTool(js('return await tools.echo({text: "ask"})', { background: true }));
    const [key] = Object.keys(await eventually(async () => (await tasks.get(task.taskId)).inputRequests));
    await tasks.update(task.taskId, { [key]: { action: 'accept', content: { approve: true } } });
    assert.equal((await tasks.waitFor(task.taskId)).result.content[0].text, 'ask');
  });

  test('a tool that is a task at its own server is one here, and can be cancelled', async (t) => {
    const { client, tasks } = await extensionClient(t);
    await eventually(async () => (await client.listTools()).tools.some(({ name }) => name.startsWith('mcp__all__')));
    const { task } = await tasks.callTool({ name: 'mcp__all__simulate-research-query', arguments: { topic: 'a' } });
    await tasks.cancel(task.taskId);
    assert.equal((await tasks.waitFor(task.taskId)).status, 'cancelled');
  });

  const SCENARIOS = ['lifecycle', 'capability-negotiation', 'wire-fields', 'request-state-removal', 'mrtr-input'];
  SCENARIOS.push('request-headers', 'dispatch-and-envelope', 'required-task-error', 'mrtr-composition');
  for (const scenario of SCENARIOS) {
    test(`the conformance scenario tasks-${scenario} passes`, needsNewerNode, async () => {
      const args = [official('conformance'), 'server', '--url', server.url, '--scenario', `tasks-${scenario}`];
      const { stdout } = await promisify(execFile)(NEWER_NODE, args).catch((error) => assert.fail(error.stdout));
      assert.match(stdout, /Passed: ([1-9]\d*)\/\1, 0 failed/);
    });
  }
});

test('a client that does not ask for a task gets none, and nothing is stored for it', async (t) => {
  const folder = scratch();
  const own = await serve({ args: [`--data-dir=${folder}`] });
  t.after(own.stop);
  const asking = () => request('tools/call', { ...js('return 1'), task: {} });
  const declaring = { [`${IO}clientCapabilities`]: { extensions: { [`${IO}tasks`]: {} } } };
  for (const [message, headers] of [
    [asking(), { 'MCP-Protocol-Version': '2025-06-18' }],
    [modern(asking()), {}],
    [toolCall('bin__js_execute', { script: 'return 1' }, declaring), CORE],
  ]) {
    assert.equal(textOf((await post(own.url, message, headers)).json), '1');
  }
  assert.deepEqual(
    readdirSync(folder).filter((name) => /^run(?!ning)/.test(name)),
    [],
  );
  const { json } = await post(own.url, modern(request('tools/call', js('return 1', { background: true }))));
  assert.deepEqual([json.result.resultType, json.result.structuredContent.run.slice(0, 4)], ['complete', 'run_']);
});
