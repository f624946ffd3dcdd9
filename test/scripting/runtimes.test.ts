// What a script can count on in either runtime.
import assert from 'node:assert/strict';
import { describe, test } from 'node:test';
import { formatList, parseList } from '../../src/scripting/tcl/commands/lists.ts';
import { needsProgram } from '../support/needs.ts';
import { eventually } from '../support/processes.ts';
import { seeded } from '../support/random.ts';
import { ok, ownServer, sharedServer, withCalls } from '../support/tcl.ts';

const TOKEN = { Authorization: 'Bearer secret' };

for (const runtime of ['wasm', 'tcl']) {
  describe(`--runtime ${runtime}`, runtime === 'tcl' ? needsProgram('tclsh') : {}, () => {
    const flags = [`--runtime=${runtime}`, '--privileged', '--tcl-workers=1', '--tcl-calls=50', '--tcl-memory-mb=32'];
    const server = sharedServer({ args: flags, env: { PINION_TOKEN: 'secret' } });
    const admin = () => withCalls(server, TOKEN);

    test('a result is what was printed, then the value or the error', async () => {
      assert.deepEqual(
        await server.run('puts a; puts stderr é; puts -nonewline c; expr {2**70}'),
        ok('a\né\nc\n1180591620717411303424'),
      );
      assert.deepEqual(await server.run('return early; list late'), ok('early'));
      assert.deepEqual(await server.run('clock format 0 -timezone :Asia/Tokyo -format %H'), ok('09'));
      assert.match((await server.run('puts a\nerror boom')).text, /^a\nError at line 2: boom/);
    });

    test('limits stop a script', async () => {
      assert.match(
        (await server.run('while 1 {catch {while 1 {}}}', { timeout_ms: 200 })).text,
        /time limit of 200 ms/,
      );
      assert.match((await server.run('while 1 {lappend a [string repeat x 100000]}')).text, /memory limit of 32 MB/);
      assert.match((await server.run('while 1 {puts [string repeat x 100000]}')).text, /output limit/);
      assert.match((await server.run('exit 3')).text, /called exit 3/);
    });

    test('without the admin right there are no files, processes, sockets or environment', async () => {
      for (const script of [
        'open /etc/passwd',
        'exec true',
        'socket -server list 0',
        'set env(PATH)',
        'source /etc/passwd',
      ]) {
        assert.ok((await server.run(script)).isError, script);
      }
      const info = await server.json('tcl_runtime_info');
      assert.deepEqual([info.is_safe, info.file_io_available], [true, false]);
      assert.equal(info.features.length, 10, info.features.join());
      assert.ok(info.available_commands.includes('mcp::call') && !info.available_commands.includes('exec'));
    });

    test('mcp::call works from anywhere in a script', async () => {
      for (const script of [
        'mcp::call echo {text hi}',
        'proc f {} {mcp::call echo {text hi}}; f',
        'coroutine c apply {{} {yield [mcp::call echo {text hi}]}}',
        'after 1 {set r [mcp::call echo {text hi}]}; vwait r; set r',
        'lsort -command {apply {{a b} {set ::r [mcp::call echo {text hi}]; return 0}}} {1 2}; set r',
        'json get [mcp::call -json echo {{"text": "hi"}}] content 0 text',
      ]) {
        assert.deepEqual(await server.run(script), ok('hi'), script);
      }
      assert.deepEqual(await server.run('puts once; mcp::tools ech*'), ok('once\necho'));
    });

    test("a dict is typed by the tool's schema, and a failed call is an error", async () => {
      const types = { n: 'integer', s: 'string', b: 'boolean', list: 'array' };
      const parameters = Object.entries(types).map(([name, type_name]) => ({ name, type_name }));
      const name = await admin().add('list $n $s $b [llength $list]', { parameters });
      assert.deepEqual(await server.run(`mcp::call ${name} {n 0x10 s 007 b yes list {a {b c}}}`), ok('16 007 true 2'));
      assert.match((await server.run(`mcp::call ${name} {n many}`)).text, /"n" must be integer/);
      assert.deepEqual(
        await server.run('catch {mcp::call nothing} why options; dict get $options -errorcode'),
        ok('MCP'),
      );
    });

    test("calls carry the caller's rights and deadline", async () => {
      const reload = 'mcp::call sbin__tcl_tool_reload';
      assert.match(
        (
          await server.run(
            await admin()
              .add(reload)
              .then((name) => `mcp::call ${name}`),
          )
        ).text,
        /needs the admin right/,
      );
      assert.match((await admin().run(reload)).text, /^Reloaded/);
      const endless = 'mcp::call bin__tcl_execute {script {while 1 {}} timeout_ms 600000}';
      assert.match((await server.run(endless, { timeout_ms: 400 })).text, /time limit/);
      assert.deepEqual(await server.run('mcp::call bin__tcl_execute {script {after 5; list free}}'), ok('free'));
    });

    test('mcp::parallel keeps the order, and names the call that failed', async () => {
      const calls = 'bin__tcl_execute {script {after 30; list a}} echo {text {b c}}';
      assert.deepEqual(await server.run(`mcp::parallel {${calls}}`), ok('a {b c}'));
      assert.match((await server.run(`mcp::parallel {${calls} echo {}}`)).text, /Call 3 of 3 \(echo\) failed/);
    });

    test("mcp::parallel -settled gives each call's outcome", async () => {
      const script = 'lmap outcome [mcp::parallel -settled {echo {} echo {text {b c}}}] {string range $outcome 0 13}';
      assert.deepEqual(await server.run(script), ok('error\\ \\{Invalid {ok {b c}}'));
      assert.match((await server.run('mcp::parallel -setled {}')).text, /should be .*-settled/);
    });

    test('JavaScript runs beside it, and each calls the other', async () => {
      const inner = 'return tools.bin__tcl_execute({script: "list deep"})';
      assert.deepEqual(await server.run(`mcp::call bin__js_execute {script {${inner}}}`), ok('deep'));
    });

    test('json set and json unset change one place, and keep the rest exactly', async () => {
      const start = 'set doc {{"id": 12345678901234567890, "a": [1.50, null, "null"]}}';
      for (const [script, expected] of [
        ['json set $doc a 0 [json string 03135]', '{"id":12345678901234567890,"a":["03135",null,"null"]}'],
        ['json set $doc a end+1 true', '{"id":12345678901234567890,"a":[1.50,null,"null",true]}'],
        ['json unset [json set $doc b c null] a', '{"id":12345678901234567890,"b":{"c":null}}'],
        ['json unset doc id; json unset doc a 1; json unset doc absent; set doc', '{"a":[1.50,"null"]}'],
        ['apply {{} {set own {{}}; json set own k 1; set own}}', '{"k":1}'],
      ]) {
        assert.deepEqual(await server.run(`${start}; ${script}`), ok(expected), script);
      }
      assert.match((await server.run(`${start}; json set $doc id word`)).text, /"word" is not JSON/);
      assert.match((await server.run(`${start}; json set $doc a 9 1`)).text, /no index "9" in a JSON array of 3/);
      assert.match((await server.run(`${start}; json set $doc id x 1`)).text, /neither an object nor an array/);
    });

    test('depth and count are limited, and one worker is enough for nested calls', async () => {
      const script = 'if {$n == 0} {return bottom}; mcp::call user__kim__test__down [list n [incr n -1]]';
      const name = await admin().add(script, { name: 'down', parameters: [{ name: 'n', type_name: 'int' }] });
      assert.deepEqual(await Promise.all([3, 3, 3].map((n) => server.call(name, { n }))), Array(3).fill(ok('bottom')));
      assert.match((await server.call(name, { n: 99 })).text, /depth limit of 16/);
      assert.match((await server.run('while 1 {mcp::call echo {text a}}')).text, /limit of 50 tool calls/);
    });

    test('json reads exactly, and builds', async () => {
      const document = '{{"big": 12345678901234567890, "2": [1.50, null, {"a b": "\\u00e9"}], "1": true}}';
      for (const [script, expected] of [
        [`json get ${document} big`, '12345678901234567890'],
        [`json get ${document} 2 end {a b}`, 'é'],
        [`json keys ${document}`, 'big 2 1'],
        [`json get ${document} 2`, '1.50 null {{a b} é}'],
        [
          `list [json type ${document} 2 1] [json length ${document} 2] [json exists ${document} no] [json valid x]`,
          'null 3 0 0',
        ],
        ['json object a [json array [json number 1] [json null]] b [json string {"}]', '{"a":[1,null],"b":"\\""}'],
        [
          'set big "\\[[join [lrepeat 5000 7] ,]\\]"; list [json get $big 4999] [json length $big] [json length {[]}]',
          '7 5000 0',
        ],
      ]) {
        assert.deepEqual(await server.run(script), ok(expected), script);
      }
      assert.match(
        (await server.run(`json get ${document} small`)).text,
        /no key "small" in a JSON object with the keys: big, 2, 1/,
      );
      assert.match((await server.run('json array word')).text, /json string/);
    });

    test('our lists are the lists of Tcl', async () => {
      const random = seeded(11);
      // The system's tclsh 8.6 cuts an emoji in two after a backslash.
      const texts = Array.from({ length: 400 }, () => random.text(10)).filter((text) => !text.includes('\\😀'));
      const script = `json array {*}[lmap text [json get $texts] {
        if {[string is list $text]} {json array {*}[lmap each $text {json string $each}]} else {json null}}]`;
      const name = await admin().add(script, { parameters: [{ name: 'texts' }] });
      const read = (items) => server.json(name, { texts: JSON.stringify(items) });
      assert.deepEqual(
        await read(texts),
        texts.map((text) => parseList(text) ?? null),
      );
      assert.deepEqual(await read([formatList(texts)]), [texts]);
    });

    test('a session keeps variables and procs for its own credential', async () => {
      const session = 'kept';
      await server.run('set a 1; proc next {} {incr ::a}', { session });
      assert.deepEqual(await server.run('after 3; next', { session }), ok('2'));
      assert.deepEqual(await Promise.all([0, 1].map(() => server.run('after 3; next; list', { session }))), [
        ok(''),
        ok(''),
      ]);
      assert.deepEqual(await server.run('info exists a'), ok('0'));
      assert.deepEqual(await admin().run('info exists a', { session }), ok('0'));
      assert.deepEqual(await server.run('next', { session, end_session: true }), ok('5'));
      assert.deepEqual(await server.run('info exists a', { session }), ok('0'));
    });

    test('a script that is stopped leaves its session as it was', async () => {
      const session = 'stopped';
      await server.run('namespace eval n {variable a 1; proc get {{by 1}} {expr {$::n::a * $by}}}; set t(x) y', {
        session,
      });
      for (const end of ['while 1 {}', 'exit']) {
        assert.ok((await server.run(`set n::a 2; set b 3; ${end}`, { session, timeout_ms: 300 })).isError);
        assert.deepEqual(await server.run('list [n::get] $t(x) [info exists b]', { session }), ok('1 y 0'));
      }
      const reentrant = `mcp::call bin__tcl_execute {script list session ${session}}`;
      assert.match((await server.run(reentrant, { session })).text, /is busy/);
    });

    test('sessions are capped, and expire', async (t) => {
      const own = await ownServer(t, { args: [`--runtime=${runtime}`, '--tcl-sessions=1', '--tcl-session-idle-s=1'] });
      await own.run('set a 1', { session: 'one' });
      assert.match((await own.run('list', { session: 'two' })).text, /limit of 1 script sessions.*They are: one/);
      await eventually(async () => !(await own.run('list', { session: 'two' })).isError);
    });
  });
}
