import assert from 'node:assert/strict';
import { test } from 'node:test';
import { HttpCaller } from '../support/callers.ts';
import { IO, modern, tcl, textOf } from '../support/messages.ts';
import { sharedServer } from '../support/tcl.ts';

const server = sharedServer({ env: { SECRET: 'hidden' } });
/** Each script runs on the main thread, and again in a worker. */
const PLACES = ['', 'after 1; '];

test('the result is what the script printed, once, and then its value', async () => {
  for (const place of PLACES) {
    for (const [script, text] of [
      ['expr {2 + 2}', '4'],
      ['', ''],
      ['puts a; puts stderr b; return c; error never', 'a\nb\nc'],
      ['puts -nonewline a; set x b', 'a\nb'],
      ['fconfigure stdout -buffering full; puts a', 'a\n'],
      ['list [gets stdin] [eof stdin]', '{} 1'],
    ]) {
      assert.deepEqual(await server.run(place + script), { text, isError: false });
    }
  }
  assert.equal((await server.run('puts once; after 5; puts more')).text, 'once\nmore\n');
});

test('an error has what was printed, the message and the line', async () => {
  const { text, isError } = await server.run('puts before\nproc f {} {\n  error boom\n}\n\nf');
  assert.equal(isError, true);
  assert.match(text, /^before\nError at line 6: boom\n.*procedure "f" line 2/s);
  assert.match((await server.run('set a 1\nif {1} {')).text, /^Error at line 2: missing close-brace/);
  assert.match((await server.run('break')).text, /invoked "break" outside of a loop/);
});

test('a script with a byte-order mark and CRLF reads like a clean one', async () => {
  assert.equal((await server.run('\ufeffset a [list 1 \\\r\n  2]\r\nappend a {\r\n}\r\n')).text, '1 2\n');
});

test('nothing carries from one call to the next', async () => {
  for (const place of PLACES) {
    await server.run(
      `${place}set x 1; proc p {} {}; rename set {}; after 0 {puts late}; close stdout; encoding system ascii`,
    );
    const probe = 'update; puts [list [info exists x] [info procs p] [set y 1] [after info] [encoding system]]';
    assert.equal((await server.run(place + probe)).text, '0 {} 1 {} utf-8\n');
  }
  const draws = await Promise.all(Array.from({ length: 5 }, () => server.run('expr {rand()}')));
  assert.equal(new Set(draws.map(({ text }) => text)).size, 5);
});

test('there are no files, processes, network or environment', async () => {
  for (const script of [
    'open /etc/passwd',
    'open /tmp/pinion-probe w',
    'open /tcl/init.tcl a',
    'source /tcl/../etc/passwd',
    'file mkdir /tmp/pinion-probe',
    'file tempfile',
    'exec true',
    'open |true',
    `socket 127.0.0.1 ${server.port}`,
    'load libc.so.6',
    'set env(SECRET)',
  ]) {
    assert.equal((await server.run(script)).isError, true, script);
  }
  assert.equal((await server.run('list [array names env] [glob /*] [file exists /proc]')).text, '{} /tcl 0');
});

test('a long script streams what it prints as progress, and stderr as a log', async (t) => {
  const caller = new HttpCaller(server.url);
  t.after(() => caller.close());
  const script = 'puts one; after 300; puts stderr two; after 300; return done';
  const reply = await caller.ask(modern(tcl(script, {}, { progressToken: 7, [`${IO}logLevel`]: 'info' })));
  assert.equal(textOf(reply), 'one\ntwo\ndone');
  assert.deepEqual(
    caller.notified('notifications/progress').flatMap(({ message }) => message ?? []),
    ['one\n', 'two\n'],
  );
  assert.deepEqual(
    caller.notified('notifications/message').map(({ data }) => data),
    ['two'],
  );
});
