import assert from 'node:assert/strict';
import { json } from 'node:stream/consumers';
import { test } from 'node:test';
import { BOTH, bearer, readEvents } from '../support/http.ts';
import { tcl, textOf, toolCall } from '../support/messages.ts';
import { needsProgram } from '../support/needs.ts';
import { startNginx } from '../support/nginx.ts';
import { eventually, runPinion, scratch } from '../support/processes.ts';
import { newTool, ownServer } from '../support/tcl.ts';

test(
  'two instances behind nginx share tools, keep sessions, and lose no call when one stops',
  needsProgram('nginx'),
  async (t) => {
    const args = [`--data-dir=${scratch()}`, '--privileged', '--allow-host=mcp.example.com', '--rate-limit=0'];
    const tokens = [...'abcdefghijkl'].map((name) =>
      runPinion([...args, 'token', 'create', name, '--rights=basic,admin']).stdout.trim(),
    );
    const instances = await Promise.all([0, 1].map(() => ownServer(t, { args })));
    const nginx = await startNginx(t, instances);
    const post = (token, message) =>
      nginx('/mcp', { headers: { ...BOTH, ...bearer(token) }, body: JSON.stringify(message) });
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
