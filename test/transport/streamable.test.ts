import assert from 'node:assert/strict';
import { after, before, describe, test } from 'node:test';
import { BOTH, EVENTS, open, post, rawSocket, readEvents, send, wholeRequest } from '../support/http.ts';
import { IO, initialize, MODERN, modern, notification, request, textOf, toolCall } from '../support/messages.ts';
import { ENGINES } from '../support/needs.ts';
import { eventually, FIXTURE, serve } from '../support/processes.ts';

const TOKEN = { Authorization: 'Bearer sesame' };

for (const { engine, options } of ENGINES) {
  describe(`Streamable HTTP on ${engine}`, options, () => {
    let server;
    before(async () => {
      server = await serve({ engine, program: FIXTURE, env: { PINION_TOKEN: 'sesame' } });
    });
    after(() => server.stop());

    const outcome = async (message, headers = {}) => {
      const { status, json } = await post(server.url, message, headers);
      return [status, json?.error?.code];
    };
    const session = async () => ({
      'Mcp-Session-Id': (await post(server.url, initialize('2025-11-25'))).headers['mcp-session-id'],
    });
    const stateOf = async (key) => textOf((await post(server.url, toolCall('state', { key }))).json);
    const hold = async (key, headers) => {
      const message = toolCall('hold', { key });
      const { socket } = await rawSocket(server.port);
      socket.write(wholeRequest(message, headers));
      await eventually(async () => (await stateOf(key)) === 'running');
      return { socket, cancel: notification('notifications/cancelled', { requestId: message.id }) };
    };

    test('a bare POST gets JSON at / and /mcp, even when it asks for progress', async () => {
      for (const path of ['/', '/mcp', '/mcp/', '/mcp?x=1']) {
        const { headers, json } = await post(new URL(path, server.url), toolCall('report', {}, { progressToken: 1 }));
        assert.deepEqual([headers['content-type'], textOf(json)], ['application/json', 'ok']);
      }
    });

    test('a reply is a stream only when it has to be', async () => {
      const typeOf = async (message, headers) => (await post(server.url, message, headers)).headers['content-type'];
      assert.equal(await typeOf(toolCall('report'), BOTH), 'application/json');
      assert.equal(await typeOf(toolCall('report', {}, { progressToken: 1 }), BOTH), 'text/event-stream');
      assert.equal(await typeOf(request('ping'), EVENTS), 'text/event-stream');
    });

    test('notifications and responses get an empty 202', async () => {
      for (const message of [notification('x'), [notification('x')], { jsonrpc: '2.0', id: 1, result: {} }]) {
        const { status, body } = await post(server.url, message);
        assert.deepEqual([status, body], [202, '']);
      }
    });

    test('each fault has its status', async () => {
      const list = modern(request('tools/list'));
      const echo = modern(toolCall('echo', { text: '' }));
      for (const [message, headers, expected] of [
        ['{', {}, [400, -32700]],
        [request('nothing'), {}, [200, -32601]],
        [request('ping'), { 'MCP-Protocol-Version': '2020-01-01' }, [400, -32022]],
        [notification('x'), { 'MCP-Protocol-Version': 'soon' }, [400, -32022]],
        [request('ping'), { 'MCP-Protocol-Version': MODERN }, [400, -32602]],
        [request('ping'), { 'Mcp-Session-Id': 'made-up' }, [404, -32600]],
        [[list], { 'MCP-Protocol-Version': MODERN }, [400, -32600]],
        [list, { 'Mcp-Session-Id': 'made-up' }, [200, undefined]],
        [list, { 'MCP-Protocol-Version': undefined }, [400, -32020]],
        [list, { 'MCP-Protocol-Version': '2025-11-25' }, [400, -32020]],
        [list, { 'Mcp-Method': undefined }, [400, -32020]],
        [list, { 'Mcp-Method': 'Tools/List' }, [400, -32020]],
        [echo, { 'Mcp-Name': undefined }, [400, -32020]],
        [echo, { 'Mcp-Name': 'state' }, [400, -32020]],
        [echo, { 'Mcp-Name': '=?base64?ZWNobw==?=' }, [200, undefined]],
        [echo, { 'Mcp-Name': '=?base64?ZW*Nobw==?=' }, [400, -32020]],
        [modern(toolCall('absent')), {}, [200, -32602]],
        [modern(request('ping')), {}, [404, -32601]],
        [modern(list, { [`${IO}clientCapabilities`]: undefined }), {}, [400, -32602]],
        [modern(list, { [`${IO}protocolVersion`]: '1900-01-01' }), {}, [400, -32022]],
        [modern(list, { [`${IO}protocolVersion`]: '2025-11-25' }), {}, [400, -32022]],
      ]) {
        assert.deepEqual(await outcome(message, headers), expected, JSON.stringify([message, headers]));
      }
    });

    test('arguments that a schema mirrors must agree with their headers', async () => {
      for (const [args, headers, status] of [
        [{}, {}, 200],
        [{ region: 'eu' }, { 'Mcp-Param-Region': 'eu' }, 200],
        [{ region: 'é' }, { 'Mcp-Param-Region': '=?base64?w6k=?=' }, 200],
        [{ deep: { count: 7, dry: false } }, { 'Mcp-Param-Count': '7.0', 'Mcp-Param-Dry': 'false' }, 200],
        [{ region: 'eu' }, {}, 400],
        [{ region: 'eu' }, { 'Mcp-Param-Region': 'EU' }, 400],
        [{}, { 'Mcp-Param-Region': 'eu' }, 400],
        [{ deep: { count: 0 } }, {}, 400],
      ]) {
        assert.equal((await outcome(modern(toolCall('mirrors', args)), headers))[0], status, JSON.stringify(args));
      }
    });

    test('other methods and paths say what to do', async () => {
      const modernHeaders = { ...EVENTS, 'MCP-Protocol-Version': MODERN };
      for (const [method, headers] of [
        ['GET', {}],
        ['PUT', {}],
        ['DELETE', {}],
        ['GET', modernHeaders],
        ['DELETE', modernHeaders],
      ]) {
        const response = await send(server.url, { method, headers });
        assert.deepEqual([response.status, response.headers.allow], [405, 'GET, POST, DELETE, OPTIONS']);
      }
      assert.match((await post(new URL('/rpc', server.url), request('ping'))).json.error.message, /endpoint is \/mcp/);
    });

    test('a session id keeps its revision on a server that never saw the handshake', async (t) => {
      const other = await serve({ engine });
      t.after(other.stop);
      assert.equal((await post(other.url, toolCall('echo'), await session())).json.result.isError, true);
    });

    test('hanging up does not cancel a legacy call, and neither can another caller', async () => {
      const mine = await session();
      const { socket, cancel } = await hold('mine', mine);
      socket.destroy();
      for (const headers of [{}, await session(), { ...mine, ...TOKEN }]) await post(server.url, cancel, headers);
      assert.equal(await stateOf('mine'), 'running');
      await post(server.url, cancel, mine);
      assert.equal(await stateOf('mine'), 'cancelled');
    });

    test('DELETE ends a session, with its calls and its stream', async () => {
      const headers = await session();
      const stream = readEvents(await open(server.url, { method: 'GET', headers: { ...EVENTS, ...headers } }));
      const { socket } = await hold('deleted', headers);
      assert.equal((await send(server.url, { method: 'DELETE', headers })).status, 200);
      await eventually(() => stream.closed);
      assert.equal(await stateOf('deleted'), 'cancelled');
      assert.deepEqual(await outcome(request('ping'), headers), [404, -32600]);
      socket.destroy();
    });

    test("a session's second stream replaces its first", async () => {
      const get = { method: 'GET', headers: { ...EVENTS, ...(await session()) } };
      const [first, second] = [readEvents(await open(server.url, get)), readEvents(await open(server.url, get))];
      await post(server.url, toolCall('add_tools', { prefix: 'once' }));
      await eventually(() => first.closed && second.events.length > 0);
      assert.deepEqual([first.events.length, second.events.length], [0, 1]);
      second.close();
    });

    test("an old transport's address serves only its own credential, while its stream lives", async () => {
      const stream = readEvents(await open(new URL('/sse', server.url), { method: 'GET', headers: TOKEN }));
      const address = new URL((await eventually(() => stream.events[0])).data, server.url);
      assert.equal((await post(address, request('ping'))).status, 404);
      assert.equal((await post(address, toolCall('hold', { key: 'old' }), TOKEN)).status, 202);
      stream.close();
      await eventually(async () => (await stateOf('old')) === 'cancelled');
      assert.equal((await post(address, request('ping'), TOKEN)).status, 404);
    });
  });
}
