import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { TRANSPORTS } from '../support/callers.ts';
import {
  IO,
  initialize,
  LEGACY,
  MODERN,
  modern,
  notification,
  request,
  tcl,
  textOf,
  toolCall,
} from '../support/messages.ts';
import { eventually } from '../support/processes.ts';

for (const transport of TRANSPORTS) {
  describe(transport.name, transport.options, () => {
    let server;
    before(async () => {
      server = await transport.start();
    });
    after(() => server.stop());

    const scenario = (name, run) =>
      test(name, async (t) => {
        const caller = server.connect();
        t.after(() => caller.close());
        await run(caller);
      });
    const stateOf = async (caller, key) => textOf(await caller.ask(toolCall('state', { key })));

    for (const revision of LEGACY) {
      scenario(`${revision} has its own shapes`, async (caller) => {
        const { result } = await caller.handshake(revision);
        assert.equal(result.protocolVersion, revision);
        assert.equal(result.serverInfo.name, 'pinion');
        const { tasks, ...others } = result.capabilities;
        assert.deepEqual(Object.keys(others), ['tools', 'logging', 'prompts', 'resources', 'completions']);
        assert.equal(tasks !== undefined, result.protocolVersion === '2025-11-25');
        assert.deepEqual((await caller.ask(request('ping'))).result, {});

        const list = (await caller.ask(request('tools/list'))).result;
        const echo = list.tools.find(({ name }) => name === 'echo');
        assert.deepEqual(Object.keys(list), ['tools']);
        assert.equal('annotations' in echo, revision >= '2025-03-26');
        assert.equal('title' in echo, revision >= '2025-06-18');

        const text = 'a "quoted"\n\u0000 😀 \u2028';
        assert.deepEqual((await caller.ask(toolCall('echo', { text }))).result, { content: [{ type: 'text', text }] });
        assert.equal(textOf(await caller.ask(tcl('expr {2 + 2}'))), '4');

        const invalid = await caller.ask(toolCall('echo', { text: 5 }));
        const message = 'Invalid arguments for echo: "text" must be string, not number.';
        if (revision < '2025-11-25') assert.deepEqual(invalid.error, { code: -32602, message });
        else assert.deepEqual(invalid.result, { content: [{ type: 'text', text: message }], isError: true });

        const batch = await caller.ask([request('ping')]);
        if (revision < '2025-06-18') assert.deepEqual(batch[0].result, {});
        else assert.equal(batch.error.code, -32600);
      });
    }

    scenario('a handshake that asks for any other revision is offered the newest legacy one', async (caller) => {
      for (const asked of ['1999-01-01', MODERN, undefined]) {
        assert.equal((await caller.ask(initialize(asked))).result.protocolVersion, '2025-11-25');
      }
    });

    scenario('the stateless era needs no handshake', async (caller) => {
      const { result: discovery } = await caller.ask(modern(request('server/discover')));
      assert.deepEqual(discovery.supportedVersions.toSorted(), [...LEGACY, MODERN]);
      const { result: list } = await caller.ask(modern(request('tools/list')));
      const { result: called } = await caller.ask(modern(toolCall('echo', { text: 'hi' })));
      const { result: invalid } = await caller.ask(modern(toolCall('echo')));
      assert.deepEqual([discovery.cacheScope, list.cacheScope, list.ttlMs], ['private', 'private', 0]);
      assert.equal(called.content[0].text, 'hi');
      assert.equal(invalid.content[0].text, 'Invalid arguments for echo: "text" is required (string).');
      for (const result of [discovery, list, called, invalid]) {
        assert.equal(result.resultType, 'complete');
        assert.equal(result._meta[`${IO}serverInfo`].name, 'pinion');
      }
    });

    scenario('each era refuses what belongs to the other', async (caller) => {
      const code = async (message) => (await caller.ask(message)).error.code;
      for (const method of ['initialize', 'ping', 'logging/setLevel'])
        assert.equal(await code(modern(request(method))), -32601);
      for (const method of ['server/discover', 'subscriptions/listen', 'constructor'])
        assert.equal(await code(request(method)), -32601);
      assert.equal(await code(modern(request('tools/list'), { [`${IO}clientCapabilities`]: undefined })), -32602);
      assert.equal(await code(modern(request('tools/list'), { [`${IO}logLevel`]: 'loud' })), -32602);
      const { error } = await caller.ask(modern(request('tools/list'), { [`${IO}protocolVersion`]: '2099-01-01' }));
      assert.deepEqual([error.code, error.data.requested, error.data.supported[0]], [-32022, '2099-01-01', MODERN]);
    });

    scenario('a bad message gets the right error, with its id if that can be read', async (caller) => {
      for (const [message, code, id] of [
        ['{"jsonrpc":', -32700],
        ['null', -32600],
        ['[]', -32600],
        ['{"id":7,"method":"ping"}', -32600, 7],
        ['{"jsonrpc":"2.0","id":7}', -32600, 7],
        ['{"jsonrpc":"2.0","id":null,"method":"ping"}', -32600],
        ['{"jsonrpc":"2.0","id":1.5,"method":"ping"}', -32600],
        ['{"jsonrpc":"2.0","id":9007199254740993,"method":"ping"}', -32600],
        ['{"jsonrpc":"2.0","id":"a\\"b","method":"tools/call","params":[]}', -32602, 'a"b'],
        ['{"jsonrpc":"2.0","id":0,"method":"tools/call"}', -32602, 0],
        ['{"jsonrpc":"2.0","id":"","method":"tools/call","params":{"name":"__proto__"}}', -32602, ''],
        ['{"jsonrpc":"2.0","id":-1,"method":"tools/call","params":{"name":"echo","arguments":"x"}}', -32602, -1],
        [`{"a":${'['.repeat(100_000)}${']'.repeat(100_000)}}`, -32600],
      ]) {
        const reply = await caller.ask(message);
        assert.deepEqual([reply.error.code, reply.id], [code, id], message.slice(0, 100));
      }
    });

    scenario('a tool that throws gives an error result', async (caller) => {
      for (const [name, text] of [
        ['throws', 'Error: at once'],
        ['rejects', 'Error: later'],
      ]) {
        assert.deepEqual((await caller.ask(toolCall(name))).result, {
          content: [{ type: 'text', text }],
          isError: true,
        });
      }
    });

    scenario('a batch is answered in order, without its notifications and stray responses', async (caller) => {
      const [slow, quick, handshake] = [
        tcl('after 20; set a slow'),
        toolCall('echo', { text: 'quick' }),
        initialize('2025-03-26'),
      ];
      const replies = await caller.ask([
        slow,
        notification('x'),
        quick,
        { jsonrpc: '2.0', id: 1, result: {} },
        5,
        handshake,
      ]);
      assert.deepEqual(
        replies.map((reply) => [reply.id, reply.error?.code ?? textOf(reply)]),
        [
          [slow.id, 'slow'],
          [quick.id, 'quick'],
          [undefined, -32600],
          [handshake.id, -32600],
        ],
      );
      assert.match((await caller.ask(Array(101).fill(quick))).error.message, /1 to 100 messages/);
    });

    scenario('progress rises, goes only to who asked, and ends with the reply', async (caller) => {
      await caller.ask(toolCall('report'));
      assert.deepEqual(caller.notified('notifications/progress'), []);
      await caller.ask(toolCall('report', {}, { progressToken: 0 }));
      await caller.ask(modern(toolCall('report', {}, { progressToken: 'm' })));
      await caller.ask(tcl('after 20'));
      const steps = (progressToken) =>
        [1, 2, 3].map((progress) => ({ progressToken, progress, message: `step ${progress}` }));
      assert.deepEqual(caller.notified('notifications/progress'), [...steps(0), ...steps('m')]);
    });

    scenario('logs follow the level of the session, or in the stateless era that of the request', async (caller) => {
      const logsOf = async (message) => {
        caller.inbox.length = 0;
        await caller.ask(message);
        return caller.notified('notifications/message').map(({ data }) => data);
      };
      await caller.handshake('2025-06-18');
      assert.deepEqual(await logsOf(toolCall('report')), []);
      assert.equal((await caller.ask(request('logging/setLevel', { level: 'loud' }))).error.code, -32602);
      assert.deepEqual((await caller.ask(request('logging/setLevel', { level: 'info' }))).result, {});
      assert.deepEqual(await logsOf(toolCall('report')), ['big']);
      assert.deepEqual(await logsOf(tcl('puts out; puts stderr note')), ['note']);
      assert.deepEqual(await logsOf(modern(toolCall('report'))), []);
      assert.deepEqual(await logsOf(modern(toolCall('report'), { [`${IO}logLevel`]: 'debug' })), ['small', 'big']);
    });

    for (const [era, inEra] of [
      ['legacy', (message) => message],
      ['stateless', modern],
    ]) {
      scenario(`a cancelled ${era} call stops and is never answered`, async (caller) => {
        await caller.handshake('2025-11-25');
        const held = inEra(toolCall('hold', { key: era }));
        caller.tell(held);
        await eventually(async () => (await stateOf(caller, era)) === 'running');
        caller.tell(notification('notifications/cancelled', { requestId: String(held.id) }));
        assert.equal(await stateOf(caller, era), 'running');
        caller.cancel(held);
        await eventually(async () => (await stateOf(caller, era)) === 'cancelled');
        assert.equal(caller.inbox.filter(({ id }) => id === held.id).length, 0);
      });
    }

    scenario('a legacy caller hears that the tools changed, unless it cannot see them', async (caller) => {
      await caller.handshake('2025-06-18');
      await caller.listen();
      await caller.ask(toolCall('add_tools', { prefix: 'hidden', right: 'admin' }));
      await caller.ask(toolCall('add_tools', { prefix: 'legacy' }));
      await eventually(() => caller.notified('notifications/tools/list_changed').length > 0);
      assert.ok((await caller.ask(request('tools/list'))).result.tools.some(({ name }) => name === 'legacy0'));
      assert.equal(caller.notified('notifications/tools/list_changed').length, 1);
    });

    scenario('a subscription is acknowledged first, and gets only the kinds it asked for', async (caller) => {
      const listen = (notifications) => modern(request('subscriptions/listen', { notifications }));
      const [tools, prompts] = [
        listen({ toolsListChanged: true, unheardOf: true }),
        listen({ promptsListChanged: true }),
      ];
      const acknowledged = () => caller.notified('notifications/subscriptions/acknowledged');
      for (const [index, message] of [tools, prompts].entries()) {
        caller.tell(message);
        await eventually(() => acknowledged()[index]);
      }
      const metaOf = ({ id }) => ({ [`${IO}subscriptionId`]: id });
      assert.deepEqual(acknowledged(), [
        { _meta: metaOf(tools), notifications: { toolsListChanged: true } },
        { _meta: metaOf(prompts), notifications: { promptsListChanged: true } },
      ]);
      await caller.ask(modern(toolCall('add_tools', { prefix: 'modern' })));
      await eventually(() => caller.notified('notifications/tools/list_changed').length > 0);
      assert.deepEqual(caller.notified('notifications/tools/list_changed'), [{ _meta: metaOf(tools) }]);
    });

    scenario('pages hold every tool once, even if the list changes between them', async (caller) => {
      await caller.ask(toolCall('add_tools', { prefix: 'paged', count: 1100 }));
      const names = [];
      let cursor;
      let pages = 0;
      do {
        const { result } = await caller.ask(request('tools/list', { cursor }));
        names.push(...result.tools.map(({ name }) => name));
        cursor = result.nextCursor;
        await caller.ask(toolCall('add_tools', { prefix: `early${pages++}` }));
      } while (cursor !== undefined);
      assert.equal(pages, 3);
      assert.equal(names.filter((name) => name.startsWith('paged')).length, 1100);
      assert.deepEqual(names, [...new Set(names)].sort());
      for (const bad of ['nonsense', '', 5])
        assert.equal((await caller.ask(request('tools/list', { cursor: bad }))).error.code, -32602);
    });
  });
}
