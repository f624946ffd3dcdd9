// Writes a folder for formats.test.ts: node --import tsx test/runs/keep-format.ts NAME
// Add one when the form of a journal changes. Never change one that has been released.
import { cpSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bearer } from '../support/http.ts';
import { eventually } from '../support/processes.ts';
import { runsAt, site } from './site.ts';

// Each script notes all that comes into it, and is killed while it sends that, in one call that may be made again.
const JS = `
  const seen = [await tools.mcp__s__write({id: 'js', big: 12345678901234567890n})];
  const note = (value) => seen.push(value);
  await Promise.all([1, 2, 3].map((n) => tools.mcp__s__write({id: 'js' + n}).then(note)));
  note(await Promise.race([tools.mcp__s__read({id: 'racer'}), new Promise((wake) => setTimeout(wake, 1, 'timer'))]));
  await new Promise((wake) => setTimeout(wake, 20));
  seen.push(Date.now(), performance.now(), Math.random(), crypto.randomUUID(), new Intl.NumberFormat('de').format(1.5));
  note(await tools.nothing({}).catch(() => 'unknown'));
  note(await tools.bin__tcl_execute({script: 'list [mcp::call mcp__s__write {id nested}] [expr {rand()}]'}));
  console.log('printed');
  const doubt = tools.mcp__s__erase({id: 'js', until: 'gate'}).catch((error) => error.inDoubt);
  return [await tools.mcp__s__put({id: 'js ' + seen.join(), until: 'gate'}), await doubt].join('\\n');`;

const TCL = `
  set seen [mcp::call mcp__s__write {id tcl}]
  lappend seen [mcp::parallel {mcp__s__write {id tcl1} mcp__s__read {id tcl2}}]
  after 20
  after 1 {lappend ::seen [mcp::call mcp__s__write {id event}]; set ::woken 1}
  vwait ::woken
  lappend seen [clock milliseconds] [expr {rand()}] [catch {mcp::call nothing {}}]
  lappend seen [mcp::call bin__js_execute {script {return Math.random()}}]
  puts printed
  mcp::call user__a__b__send [list text "tcl $seen"]`;

const SAVED = 'mcp::call mcp__s__put [list id $text until gate]';

test('a folder of runs is written', async (t) => {
  const here = site(t, { policy: [{ tool: 'mcp__s__erase', when: { id: 'asked' }, action: 'ask' }] });
  const server = await here.serve(['--privileged'], { env: { PINION_TOKEN: 'owner' } });
  const owner = runsAt(server, bearer('owner'));
  const tool = { user: 'a', package: 'b', name: 'send', description: '', parameters: [{ name: 'text' }] };
  await owner.result('sbin__tcl_tool_add', { ...tool, script: SAVED });
  const runs = {
    js: await owner.js(JS),
    tcl: await owner.start('bin__tcl_execute', { script: TCL }),
    asking: await owner.js("return await tools.mcp__s__erase({id: 'asked', key: Math.random()})"),
    failed: await owner.js("await tools.mcp__s__write({id: 'once'}); oops();"),
  };
  await owner.end(runs.failed);
  runs.resumed = await owner.js("for (const id of ['once', 'more']) await tools.mcp__s__write({id}); oops();", {
    resume: runs.failed,
  });
  await Promise.all([owner.end(runs.resumed), here.asleep(runs.asking), here.called('erase js')]);
  const sent = (language) => eventually(() => here.calls().find((line) => line.startsWith(`put ${language} `)));
  const expected = {
    runs,
    js: await sent('js'),
    tcl: await sent('tcl'),
    approval: (await here.approvals.waiting())[0].id,
  };
  await server.stop();

  const kept = join(import.meta.dirname, process.argv[2]);
  mkdirSync(kept);
  for (const run of Object.values(runs)) here.edit(run, { place: { ...here.record(run).place, config: '' } });
  for (const name of ['runs', 'journals', 'run-results', 'run-approvals', 'tools'])
    cpSync(join(here.folder, name), join(kept, name), { recursive: true });
  const approval = join(kept, `run-approvals/${expected.approval}.json`);
  writeFileSync(approval, readFileSync(approval, 'utf8').replace(here.home, ''));
  writeFileSync(join(kept, 'expected.json'), `${JSON.stringify(expected, null, 2)}\n`);
});
