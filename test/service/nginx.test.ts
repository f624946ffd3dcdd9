import assert from 'node:assert/strict';
import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { freePort } from '../../bench/ports.ts';
import { BOTH, readEvents } from '../support/http.ts';
import { tcl, textOf, toolCall } from '../support/messages.ts';
import { needsProgram } from '../support/needs.ts';
import { eventually, ROOT, runPinion, scratch, writeTree } from '../support/processes.ts';
import { newTool, ownServer } from '../support/tcl.ts';

async function startNginx(t, instances) {
  const [folder, port] = [scratch(), await freePort()];
  const subject = ['-subj', '/CN=mcp.example.com', '-keyout', 'key.pem', '-out', 'fullchain.pem'];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject], {
    cwd: folder,
    stdio: 'ignore',
  });
  const site = readFileSync(join(ROOT, 'deploy/nginx.conf'), 'utf8')
    .replace(/:808([12])/g, (_, digit) => `:${instances[digit - 1].port}`)
    .replace('listen 443', `listen 127.0.0.1:${port}`)
    .replaceAll('/etc/ssl/pinion', folder);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
    .map((kind) => `${kind}_temp_path ${folder};`)
    .join('');
  writeTree(
    {
      'nginx.conf': `daemon off; master_process off; pid ${folder}/pid; events {} http {access_log off; ${temporary}\n${site}}`,
    },
    folder,
  );
  const nginx = spawn('nginx', ['-e', join(folder, 'errors'), '-c', join(folder, 'nginx.conf')], { stdio: 'inherit' });
  const agent = new Agent({
    keepAlive: true,
    ca: readFileSync(join(folder, 'fullchain.pem')),
    servername: 'mcp.example.com',
  });
  t.after(() => nginx.kill('SIGKILL'));
  return async (token, message) => {
    const headers = { ...BOTH, Host: 'mcp.example.com', Authorization: `Bearer ${token}` };
    const sent = request({ host: '127.0.0.1', port, path: '/mcp', method: 'POST', agent, headers }).end(
      JSON.stringify(message),
    );
    return (await once(sent, 'response'))[0];
  };
}

test(
  'two instances behind nginx share tools, keep sessions, and lose no call when one stops',
  needsProgram('nginx'),
  async (t) => {
    const args = [`--data-dir=${scratch()}`, '--privileged', '--allow-host=mcp.example.com', '--rate-limit=0'];
    const tokens = [...'abcdefghijkl'].map((name) =>
      runPinion([...args, 'token', 'create', name, '--rights=basic,admin']).stdout.trim(),
    );
    const instances = await Promise.all([0, 1].map(() => ownServer(t, { args })));
    const post = await startNginx(t, instances);
    const ask = async (token, message) => textOf(await json(await post(token, message)));
    await eventually(() => ask(tokens[0], tcl('list up')).catch(() => undefined));

    await ask(tokens[0], toolCall('sbin__tcl_tool_add', newTool('return shared', { name: 'shared' })));
    for (const token of tokens) {
      assert.equal(await ask(token, toolCall('user__kim__test__shared')), 'shared');
      for (const count of ['1', '2', '3']) assert.equal(await ask(token, tcl('incr n', { session: 'mine' })), count);
    }
    const stream = readEvents(
      (await post(tokens[0], tcl('puts early; after 1000', {}, { progressToken: 1 }))).setEncoding('utf8'),
    );
    await eventually(() => stream.events.length === 1);
    await eventually(() => stream.closed);

    const hasServed = async ({ url }) =>
      (
        await (await fetch(new URL('/metrics', url), { headers: { Authorization: `Bearer ${tokens[0]}` } })).text()
      ).includes('shared');
    const busy = (await hasServed(instances[0])) ? instances[0] : instances[1];
    let [calls, enough] = [0, Infinity];
    const callers = tokens.map(async (token) => {
      while (calls < enough) {
        const serial = ++calls;
        if (serial === 200) busy.child.kill('SIGTERM');
        assert.equal(await ask(token, tcl(`after ${serial % 2}; list ${serial}`)), String(serial));
      }
    });
    void busy.exited.then(() => {
      enough = calls + 200;
    });
    await Promise.all(callers);
  },
);
