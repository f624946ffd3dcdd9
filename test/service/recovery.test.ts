import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { auditLog } from '../support/audit.ts';
import { folderWith, unruly } from '../support/gateway.ts';
import { rawSocket, wholeRequest } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { ENGINES, needsProgram } from '../support/needs.ts';
import { eventually, writeTree } from '../support/processes.ts';
import { sharedByTwo } from '../support/sharing.ts';
import { newTool, outcome } from '../support/tcl.ts';

const needsPrlimit = needsProgram('prlimit');
const limit = ({ child }, setting) => execFileSync('prlimit', [`--pid=${child.pid}`, setting]);

/** Each is used for the first time while there is no descriptor, and gives this once there are some again. */
const CALLS = [
  ['edit_file', { path: 'f', dry_run: true, edits: [{ old_text: 'old', new_text: 'new' }] }, /\+new/],
  ['user__kim__test__saved', {}, /^7$/],
  ['bin__tcl_execute', { script: 'after 5; clock format 0 -gmt 1 -format %Y' }, /^1970$/],
  ['shell_run', { command: 'echo $((6 * 7))' }, /^42/],
  ['search_files', { pattern: 'old' }, /f:1/],
  ['read_file', { path: 'f' }, /old/],
  ['mcp__u__echo', { text: 'relayed' }, /^relayed$/],
  ['docs__molt_book', { topic: 'overview' }, /Tcl/],
];

for (const { engine, options } of ENGINES) {
  const skip = options.skip || needsPrlimit.skip;
  test(`${engine}: with no descriptors the errors are true, and afterwards everything works`, { skip }, async (t) => {
    const saved = { format: 1, ...newTool('expr 7', { name: 'saved', version: 'latest', parameters: [] }) };
    const folder = writeTree(
      { 'tools/user__kim__test__saved.json': saved },
      folderWith({ u: { ...unruly(), auto_start: false } }),
    );
    const server = await sharedByTwo(t, { engine, folder, cwd: writeTree({ f: 'old\n' }) });
    const kept = await rawSocket(server.port);
    const callOnKept = async (name, args) => {
      kept.received = '';
      kept.socket.write(wholeRequest(toolCall(name, args)));
      return outcome(JSON.parse(await eventually(() => /\r\n\r\n(\{.*\})$/s.exec(kept.received)?.[1])));
    };
    await callOnKept('echo', { text: 'a' });
    limit(server, '--nofile=64:');
    const crowd = await Promise.all(Array.from({ length: 80 }, () => rawSocket(server.port)));
    await eventually(() => readdirSync(`/proc/${server.child.pid}/fd`).length >= 64);
    for (const [name, args] of CALLS) assert.match((await callOnKept(name, args)).text, /file descriptors/, name);

    for (const { socket } of [kept, ...crowd]) socket.destroy();
    await eventually(() => readdirSync(`/proc/${server.child.pid}/fd`).length < 40);
    for (const [name, args, wanted] of CALLS) assert.match((await server.call(name, args)).text, wanted, name);
  });
}

test('with no room to write, the audit log keeps whole lines and nothing is half saved', needsPrlimit, async (t) => {
  const audit = auditLog();
  const cwd = writeTree({ f: 'old' });
  const server = await sharedByTwo(t, { args: [audit.flag], cwd });
  const large = newTool(`#${'x'.repeat(5000)}\nexpr 7`, { name: 'large' });
  limit(server, '--fsize=1000:');
  for (let count = 0; count < 20; count++) await server.call('echo', { text: 'a' });
  await eventually(() => server.stderr.includes('"echo"'));
  assert.equal((await server.call('sbin__tcl_tool_add', large)).isError, true);
  assert.equal((await server.call('write_file', { path: 'f', content: 'x'.repeat(5000) })).isError, true);
  assert.deepEqual(readdirSync(cwd), ['f']);
  assert.equal(readFileSync(join(cwd, 'f'), 'utf8'), 'old');

  limit(server, '--fsize=unlimited:');
  assert.equal((await server.call('sbin__tcl_tool_add', large)).isError, false);
  assert.equal((await server.call('user__kim__test__large')).text, '7');
  // Reading parses every line.
  await eventually(async () => (await audit.next()).some(({ tool }) => tool === 'user__kim__test__large'));
});
