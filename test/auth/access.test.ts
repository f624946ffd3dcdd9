import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { OriginPolicy } from '../../src/auth/origin-policy.ts';
import { StdioCaller } from '../support/callers.ts';
import { EVENTS, post, send } from '../support/http.ts';
import { request, textOf, toolCall } from '../support/messages.ts';
import { ENGINES } from '../support/needs.ts';
import { FIXTURE, runPinion, serve } from '../support/processes.ts';

const env = { PINION_TOKEN: 'open-sesame' };
const TOKEN = { Authorization: 'Bearer open-sesame' };
const ping = request('ping');
const guarded = ({ result }) => result.tools.map(({ name }) => name).filter((name) => /^needs_|^echo$/.test(name));

for (const { engine, options } of ENGINES) {
  describe(`access on ${engine}`, options, () => {
    const started = async (t, args, program?) => {
      const server = await serve({ engine, args, env, program });
      t.after(server.stop);
      return server;
    };

    test('callers see and call only what their rights give', async (t) => {
      const { url } = await started(t, ['--shell'], FIXTURE);
      assert.deepEqual(guarded((await post(url, request('tools/list'))).json), ['echo']);
      assert.deepEqual(guarded((await post(url, request('tools/list'), TOKEN)).json), [
        'echo',
        'needs_gateway',
        'needs_shell',
      ]);
      assert.equal(textOf((await post(url, toolCall('needs_shell'), TOKEN)).json), 'ok');

      const forbidden = await post(url, toolCall('needs_shell'));
      assert.deepEqual(
        [forbidden.status, forbidden.headers['www-authenticate']],
        [403, 'Bearer error="insufficient_scope"'],
      );
      assert.match(forbidden.json.error.message, /needs the shell right.*PINION_TOKEN/);
      assert.match((await post(url, [toolCall('needs_shell')])).json[0].error.message, /needs the shell right/);
      assert.match((await post(url, toolCall('needs_admin'), TOKEN)).json.error.message, /--privileged/);
    });

    test('--anonymous names the rights of callers without a token', async (t) => {
      const { url } = await started(t, ['--privileged', '--anonymous=admin,gateway'], FIXTURE);
      assert.deepEqual(guarded((await post(url, request('tools/list'))).json), ['needs_admin', 'needs_gateway']);
    });

    test('a wrong token is refused, not treated as none, and no token is ever shown', async (t) => {
      const server = await started(t, []);
      for (const Authorization of ['Bearer open-sesamE', 'Bearer open', 'Bearer', 'Basic open-sesame', 'open-sesame']) {
        const { status, headers, body } = await post(server.url, ping, { Authorization });
        assert.deepEqual([status, headers['www-authenticate']], [401, 'Bearer error="invalid_token"']);
        assert.doesNotMatch(body + server.stderr, /sesam/);
      }
      assert.equal((await post(server.url, ping, { Authorization: 'bearer  open-sesame' })).status, 200);
    });

    for (const flag of ['--anonymous=none', '--allow-host=mcp.example.com']) {
      test(`${flag} leaves callers without a token no rights`, async (t) => {
        const { url } = await started(t, [flag]);
        const refused = await post(url, ping);
        assert.deepEqual([refused.status, refused.headers['www-authenticate']], [401, 'Bearer']);
        assert.equal((await send(url, { method: 'GET', headers: EVENTS })).status, 401);
        assert.equal((await post(url, ping, TOKEN)).status, 200);
        assert.equal((await send(new URL('/healthz', url), { method: 'GET' })).status, 200);
      });
    }

    test('foreign hosts and origins get 403, even with the token', async (t) => {
      const { url } = await started(t, ['--allow-origin=HTTPS://App.example.com/', '--allow-host=mcp.example.com']);
      const verdicts = async (name, values) =>
        Promise.all(values.map(async (value) => (await post(url, ping, { ...TOKEN, [name]: value })).status));
      for (const [name, status, values] of [
        ['Host', 200, ['localhost', 'LOCALHOST:1', '127.0.0.1:8080', '[::1]:80', 'MCP.example.com:443']],
        [
          'Host',
          403,
          ['evil.example', 'localhost.evil.example', '127.0.0.1.evil.example', 'localhost@evil.example', '192.0.2.1'],
        ],
        ['Origin', 200, ['http://localhost:5173', 'https://127.0.0.1', 'http://[::1]:3000', 'https://app.example.com']],
        [
          'Origin',
          403,
          [
            'null',
            'http://app.example.com',
            'https://app.example.com:444',
            'http://localhost.evil.example',
            'https://mcp.example.com',
          ],
        ],
      ]) {
        assert.deepEqual(
          await verdicts(name, values),
          values.map(() => status),
          `${name}: ${values}`,
        );
      }
    });

    test('a browser may send and read the MCP headers, and read refusals', async (t) => {
      const { url } = await started(t, ['--anonymous=none']);
      const Origin = 'http://localhost:5173';
      const preflight = await send(url, {
        method: 'OPTIONS',
        headers: { Origin, 'Access-Control-Request-Headers': 'mcp-param-region' },
      });
      assert.deepEqual([preflight.status, preflight.headers['access-control-allow-origin']], [204, Origin]);
      for (const name of [
        'authorization',
        'content-type',
        'mcp-protocol-version',
        'mcp-method',
        'mcp-name',
        'mcp-session-id',
        'mcp-param-region',
      ]) {
        assert.ok(preflight.headers['access-control-allow-headers'].toLowerCase().split(', ').includes(name), name);
      }
      for (const headers of [{}, TOKEN, { ...TOKEN, ...EVENTS }]) {
        const response = await post(url, ping, { Origin, ...headers });
        assert.equal(response.headers['access-control-allow-origin'], Origin);
        assert.match(response.headers['access-control-expose-headers'], /Mcp-Session-Id/);
      }
      const foreign = await send(url, { method: 'OPTIONS', headers: { Origin: 'https://evil.example' } });
      assert.deepEqual([foreign.status, foreign.headers['access-control-allow-origin']], [403, undefined]);
    });

    test('--host 0.0.0.0 leaves callers without a token no rights', async (t) => {
      const { url } = await started(t, ['--host=0.0.0.0']);
      assert.deepEqual([(await post(url, ping)).status, (await post(url, ping, TOKEN)).status], [401, 200]);
    });
  });
}

test('a server that listens beyond loopback answers to addresses, but not to names', () => {
  const sites = new OriginPolicy({ host: '0.0.0.0', allowHost: [], allowOrigin: [] });
  assert.deepEqual(
    ['192.0.2.1:8080', '[2001:db8::1]', 'evil.example', ''].map((host) => sites.allowsHost(host)),
    [true, true, false, false],
  );
});

test('a stdio caller has every right that is on', async (t) => {
  const caller = new StdioCaller([...FIXTURE, '--privileged', '--anonymous=none']);
  t.after(() => caller.close());
  assert.deepEqual(guarded(await caller.ask(request('tools/list'))), ['echo', 'needs_admin', 'needs_gateway']);
  assert.match((await caller.ask(toolCall('needs_shell'))).error.message, /Start the server with --shell/);
});

test('--anonymous cannot give a right that is off', () => {
  const { status, stderr } = runPinion(['serve', '--port=0', '--anonymous=basic,shell']);
  assert.equal(status, 1);
  assert.match(stderr, /shell right, which is off. Add --shell/);
});
