import assert from 'node:assert/strict';
import { cpSync, existsSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { bearer } from '../support/http.ts';
import { eventually, runPinion, scratch } from '../support/processes.ts';
import { ADMIN, ownServer, withCalls } from '../support/tcl.ts';

const EACH_SECOND = '* * * * * *';
const YEARLY = '0 0 1 1 *';
const ECHO = { tool: 'echo', arguments: { text: 'tick' } };

function setUp(t, config = {}) {
  const [folder, file] = [scratch(), join(scratch(), 'config.json')];
  const flags = [`--data-dir=${folder}`, `--config=${file}`];
  const configure = (settings) => writeFileSync(file, JSON.stringify(settings));
  const namesIn = (part) =>
    (existsSync(join(folder, part)) ? readdirSync(join(folder, part)) : []).filter((name) => name.endsWith('.json'));
  const read = (part, name) => JSON.parse(readFileSync(join(folder, part, name), 'utf8'));
  configure(config);
  return {
    folder,
    file,
    configure,
    cli: (...words) => runPinion([...flags, ...words]),
    serve: (more = ADMIN) => ownServer(t, { args: [...flags, ...more] }),
    runsOf: (id) =>
      namesIn('runs')
        .map((name) => read('runs', name))
        .filter(({ schedule }) => schedule === id),
    names: () => namesIn('schedules'),
    record: (id) => read('schedules', `${id}.json`),
    edit(name, changes) {
      writeFileSync(join(folder, 'draft'), JSON.stringify({ ...read('schedules', name), ...changes }));
      renameSync(join(folder, 'draft'), join(folder, 'schedules', name));
    },
  };
}

/** Shows that time has passed in which other schedules could have fired. */
async function ticksPass({ runsOf }, server) {
  await server.call('sbin__schedule_add', { id: 'clock', cron: EACH_SECOND, ...ECHO });
  const before = runsOf('clock').length;
  await eventually(() => runsOf('clock').length >= before + 2);
  await server.call('sbin__schedule_remove', { id: 'clock' });
}

test('a tick fires once across instances, with its arguments as they were given', async (t) => {
  const place = setUp(t);
  const [one] = await Promise.all([place.serve(), place.serve(), place.serve()]);
  const script = 'return "é" + 1';
  assert.equal(place.cli('schedule', 'add', 's', EACH_SECOND, 'js_execute', `script=${script}`).status, 0);
  const seen = new Map();
  await eventually(() => {
    const { last_run, done_until, pending } = place.record('s');
    if (last_run && !pending) seen.set(last_run, done_until);
    return seen.size >= 4;
  });
  await one.call('sbin__schedule_remove', { id: 's' });
  await ticksPass(place, one);
  const [run] = seen.keys();
  assert.equal((await one.call('bin__run_wait', { run })).text, 'é1');
  const { updated_at, kept_until } = JSON.parse(place.cli('runs', 'show', run, '--json').stdout);
  assert.equal(Date.parse(kept_until) - Date.parse(updated_at), 1440 * 1000);
  // Each tick has a second of its own, so there cannot be more runs than seconds.
  const times = place.runsOf('s').map(({ created_at }) => Date.parse(created_at));
  const first = Date.parse([...seen.values()][0]);
  assert.ok(
    times.filter((time) => time >= first).length <=
      Math.floor(Math.max(...times) / 1000) - Math.floor(first / 1000) + 1,
  );
});

test('ticks that were missed fire as one, as does one that was claimed before a crash', async (t) => {
  const place = setUp(t);
  for (const id of ['missed', 'claimed', 'new']) place.cli('schedule', 'add', id, YEARLY, 'echo', 'text=a');
  place.edit('missed.json', { done_until: '2001-02-03T00:00:00Z' });
  place.edit('claimed.json', { pending: 'a key' });
  place.cli('run', 'echo', 'text=a');
  assert.deepEqual(place.runsOf('missed'), []);
  assert.match(place.cli('schedule', 'list').stdout, /^missed: No tick has fired since 2002-01-01/m);
  const [server] = await Promise.all([place.serve(), place.serve()]);
  await eventually(() => place.record('missed').last_run && place.record('claimed').last_run);
  // The crash may also come after the run is stored.
  place.edit('claimed.json', { pending: 'a key' });
  await ticksPass(place, server);
  assert.deepEqual(
    ['missed', 'claimed', 'new'].map((id) => place.runsOf(id).length),
    [1, 1, 0],
  );
});

test('a tick is skipped while the last run goes on', async (t) => {
  const place = setUp(t);
  const server = await place.serve();
  const script = 'await new Promise((wake) => setTimeout(wake, 3_600_000))';
  await server.call('sbin__schedule_add', {
    id: 's',
    cron: EACH_SECOND,
    tool: 'bin__js_execute',
    arguments: { script },
  });
  const listed = async () => (await server.json('sbin__schedule_list')).schedules[0];
  await eventually(async () => /skipped, because run_\w+ had not ended/.test((await listed()).note));
  assert.equal(place.runsOf('s').length, 1);
  assert.match((await listed()).last_status, /running|waiting/);
  await server.call('bin__run_cancel', { run: (await listed()).last_run });
  await eventually(() => place.runsOf('s').length === 2);
});

test('a schedule runs as its token, outlasts damage to it, and ends with it', async (t) => {
  const place = setUp(t);
  const server = await place.serve();
  const as = (name, ...flags) => withCalls(server, bearer(place.cli('token', 'create', name, ...flags).stdout.trim()));
  const entry = { id: 's', cron: EACH_SECOND, ...ECHO };
  assert.ok((await as('basic').call('sbin__schedule_add', entry)).refused);
  const narrow = await as('narrow', '--rights=basic,admin', '--tools=sbin__schedule_*').call(
    'sbin__schedule_add',
    entry,
  );
  assert.ok(narrow.refused || narrow.isError);
  assert.match((await as('ann', '--rights=basic,admin').call('sbin__schedule_add', entry)).text, /^Added/);
  assert.match((await eventually(() => place.runsOf('s')[0])).credential.id, /^ann#/);
  await server.stop();

  const tokenFile = join(place.folder, 'tokens/ann.json');
  const token = readFileSync(tokenFile);
  writeFileSync(tokenFile, '{');
  assert.match(place.cli('schedule', 'list').stdout, /ann#/);
  writeFileSync(tokenFile, token);
  place.cli('token', 'revoke', 'ann');
  place.cli('token', 'create', 'ann', '--rights=admin');
  const count = place.runsOf('s').length;
  await ticksPass(place, await place.serve());
  assert.deepEqual([place.runsOf('s').length, place.names()], [count, []]);
});

test("the config file's schedules follow a reload, and fire in no other Pinion", async (t) => {
  const place = setUp(t, { schedules: [{ id: 'first', cron: EACH_SECOND, ...ECHO }] });
  assert.match(place.cli('schedule', 'list').stdout, /^first /m);
  assert.match(place.cli('schedule', 'remove', 'first').stderr, /Take it out there/);
  const server = await place.serve();
  await eventually(() => place.runsOf('first').length > 0);

  place.configure({ schedules: [{ id: 'second', cron: 'soon', ...ECHO }] });
  server.child.kill('SIGHUP');
  await eventually(() => /not reloaded.*line 1: The cron "soon"/.test(server.stderr));
  assert.equal(place.cli('check').status, 1);

  place.configure({ schedules: { second: { cron: EACH_SECOND, ...ECHO } } });
  server.child.kill('SIGHUP');
  await eventually(() => place.runsOf('second').length > 0 && /^second@\w+\.json$/.test(place.names().join()));
  await server.stop();
  const counts = () => ['first', 'second'].map((id) => place.runsOf(id).length);
  const before = counts();
  await ticksPass(place, await ownServer(t, { args: [`--data-dir=${place.folder}`, ...ADMIN] }));
  assert.deepEqual(counts(), before);
});

test('a schedule that moves to the config file fires only from there', async (t) => {
  const place = setUp(t);
  place.cli('schedule', 'add', 's', EACH_SECOND, 'js_execute', 'script=1');
  place.configure({ schedules: { s: { cron: EACH_SECOND, ...ECHO } } });
  const server = await place.serve();
  await eventually(() => place.runsOf('s').length > 1);
  assert.deepEqual([...new Set(place.runsOf('s').map(({ tool }) => tool))], ['echo']);
  assert.match((await server.call('sbin__schedule_list')).text, /fires in its place/);
});

test('the instance that read the config file last has the say, and older ones leave its schedules alone', async (t) => {
  const entry = (tool, args) => ({ cron: EACH_SECOND, tool, arguments: args });
  const place = setUp(t);
  const oldest = await place.serve();
  place.configure({ schedules: { changed: entry('echo', { text: 'a' }), gone: entry('echo', { text: 'a' }) } });
  const older = await place.serve();
  await ticksPass(place, oldest);
  await eventually(() => place.names().length === 2);

  place.configure({ schedules: { changed: entry('bin__js_execute', { script: '1' }) } });
  const newer = await place.serve();
  await eventually(() => place.names().length === 1 && /has changed the schedule changed/.test(older.stderr));
  await newer.stop();
  const count = place.runsOf('changed').length;
  await ticksPass(place, older);
  assert.deepEqual([place.names().length, place.runsOf('changed').length], [1, count]);
  older.child.kill('SIGHUP');
  await eventually(() => place.runsOf('changed').length > count);
});

test("each tick has a new shell, and a run has its schedule's shell root and not that of an instance", async (t) => {
  const place = setUp(t);
  const shell = ['--shell', '--sandbox=off', `--filesystem-root=${scratch()}`];
  place.cli('schedule', 'add', 'sh', EACH_SECOND, 'shell_run', 'command=echo "<$SEEN>"; SEEN=tick', ...shell);
  place.cli('schedule', 'add', 'plain', EACH_SECOND, 'echo', 'text=a');
  const server = await place.serve([...shell, '--privileged', '--anonymous=basic,admin']);
  const runs = new Set();
  await eventually(() => runs.add(place.record('sh').last_run).size > 3);
  for (const run of [...runs].filter(Boolean)) assert.match((await server.call('bin__run_wait', { run })).text, /<>/);
  assert.equal(place.runsOf('plain')[0].place.root, '');
});

test('an instance with fewer rights leaves a tick to one that has them, and fires it if there is none', async (t) => {
  const place = setUp(t);
  place.cli('schedule', 'add', 's', YEARLY, 'echo', 'text=a', '--privileged');
  const plain = await place.serve([]);
  const claimedAt = Date.now();
  place.edit('s.json', { pending: 'a key', done_until: new Date(claimedAt).toISOString() });
  const { created_at } = await eventually(() => place.runsOf('s')[0]);
  assert.ok(Date.parse(created_at) >= claimedAt + 2000, plain.stderr);
});

test('a config file is the same by any link, and so is a link that has come to lead elsewhere', async (t) => {
  const config = { schedules: { s: { cron: YEARLY, ...ECHO } } };
  const place = setUp(t, config);
  const link = join(scratch(), 'current.json');
  const serveLink = () => ownServer(t, { args: [`--data-dir=${place.folder}`, `--config=${link}`, ...ADMIN] });
  symlinkSync(place.file, link);
  place.cli('schedule', 'add', 'added', EACH_SECOND, 'echo', 'text=a');
  const [byLink] = await Promise.all([
    serveLink(),
    place.serve().then((direct) => ticksPass(place, direct).then(direct.stop)),
  ]);
  const count = place.runsOf('added').length;
  await eventually(() => place.runsOf('added').length > count + 1);
  await byLink.stop();
  const declared = () => place.names().filter((name) => name.startsWith('s@'));
  const [name, ...others] = declared();
  assert.deepEqual(others, []);

  place.edit(name, { done_until: '2001-02-03T00:00:00Z', place: { program: 'pinion', config: link, root: '' } });
  rmSync(link);
  symlinkSync(setUp(t, config).file, link);
  await serveLink();
  await eventually(() => place.runsOf('s').length === 1);
  assert.deepEqual(declared(), [name]);
});

test('a bad call is refused when it is added, and one that goes bad is noted', async (t) => {
  const place = setUp(t);
  const server = await place.serve();
  const add = async (change) =>
    (await server.call('sbin__schedule_add', { id: 's', cron: EACH_SECOND, ...ECHO, ...change })).text;
  assert.match(await add({ tool: 'missing' }), /Unknown tool/);
  assert.match(await add({ arguments: {} }), /Invalid arguments for echo/);
  assert.match(place.cli('schedule', 'add', 's', ...YEARLY.split(' '), 'echo').stderr, /in quotes/);
  const tool = await server.add('return 1');
  assert.match(await add({ tool, arguments: {} }), /^Added the schedule s, in UTC/);
  assert.match(await add({}), /already a schedule named s/);
  await server.call('sbin__tcl_tool_remove', { path: tool });
  await eventually(() => /started no run. Unknown tool/.test(place.record('s').note));
  assert.match((await server.call('sbin__schedule_remove', { id: 'other' })).text, /no schedule named other/);
});

test("check finds the mistakes in the calls of the config file's schedules", (t) => {
  const place = setUp(t, { schedules: { a: { cron: YEARLY, tool: 'ecko' }, b: { cron: YEARLY, tool: 'echo' } } });
  const { status, stderr } = place.cli('check');
  assert.equal(status, 1);
  assert.match(stderr, /schedule a may not fire.*Did you mean.*echo.*\n.*schedule b would fail.*"text" is required/);
});

test('a data folder holds 1,000 schedules, and a damaged one fails alone', (t) => {
  const place = setUp(t);
  place.cli('schedule', 'add', 's', YEARLY, 'echo', 'text=a');
  const path = (name) => join(place.folder, 'schedules', `${name}.json`);
  writeFileSync(path('bad'), '{');
  const { stdout, stderr } = place.cli('schedule', 'list');
  assert.match(stdout, /^s /m);
  assert.match(stderr, /bad\.json was not loaded/);
  for (let n = 0; n < 998; n++) cpSync(path('s'), path(`s${n}`));
  assert.match(
    place.cli('schedule', 'add', 'more', YEARLY, 'echo', 'text=a').stderr,
    /1000 schedules, which is the limit/,
  );
  assert.equal(place.cli('schedule', 'remove', 'bad').status, 0);
  assert.equal(place.cli('schedule', 'add', 'more', YEARLY, 'echo', 'text=a').status, 0);
});

test('a pause stops the ticks in every instance and in older releases, and they are not made up for', async (t) => {
  const place = setUp(t, { schedules: [{ id: 'declared', cron: EACH_SECOND, ...ECHO }] });
  const [server] = await Promise.all([place.serve(), place.serve()]);
  await server.call('sbin__schedule_add', { id: 'added', cron: EACH_SECOND, ...ECHO });
  const ids = ['added', 'declared'];
  for (const id of ids) assert.match(place.cli('schedule', 'pause', id).stdout, /is paused/);
  const records = () => place.names().map((name) => place.record(name.slice(0, -'.json'.length)));
  await eventually(() => records().every(({ pending }) => !pending));
  const counts = () => ids.map((id) => place.runsOf(id).length);
  const before = counts();
  // A start reads the config file again.
  await ticksPass(place, await place.serve());
  assert.deepEqual(counts(), before);
  assert.deepEqual(
    records().map(({ format }) => format),
    [2, 2],
  );
  assert.match(place.cli('schedule', 'list').stdout, /^added .* paused .*\ndeclared .* paused /m);

  await server.call('sbin__schedule_add', { id: 'rare', cron: YEARLY, ...ECHO });
  place.cli('schedule', 'pause', 'rare');
  place.edit('rare.json', { done_until: '2020-01-01T00:00:00.000Z' });
  for (const id of ['rare', ...ids]) assert.match(place.cli('schedule', 'resume', id).stdout, /Its next tick is at/);
  await eventually(() => counts().every((count, index) => count > before[index]));
  assert.deepEqual([place.runsOf('rare').length, place.record('rare').format], [0, 1]);
  assert.match(place.cli('schedule', 'pause', '../x').stderr, /There is no schedule named/);
});

test("a schedule is run now as its own credential, never twice at once, and keeps its ticks' outcomes", async (t) => {
  const place = setUp(t);
  const server = await place.serve();
  const add = (id, script) =>
    server.call('sbin__schedule_add', { id, cron: YEARLY, tool: 'bin__js_execute', arguments: { script } });
  await add('bad', 'throw 1');
  await add('slow', 'await new Promise((resolve) => setTimeout(resolve, 1e6))');
  place.cli('schedule', 'pause', 'bad');
  for (const count of [1, 2]) {
    place.cli('schedule', 'run', 'bad');
    await eventually(() => place.runsOf('bad').filter(({ status }) => status === 'failed').length === count);
  }
  assert.equal(place.runsOf('bad')[0].credential.id, place.record('bad').credential.id);
  const [{ outcomes, paused }] = JSON.parse(place.cli('schedule', 'list', '--json').stdout).schedules;
  assert.deepEqual([paused, ...outcomes.map(({ status }) => status)], [true, 'failed', 'failed']);

  place.cli('schedule', 'run', 'slow');
  await eventually(() => place.record('slow').last_run);
  assert.match(place.cli('schedule', 'run', 'slow').stderr, /Nothing was started, as run_\w+ has not ended/);
});

test('a stored schedule of format 1 opens whole', () => {
  const folder = scratch();
  cpSync(join(import.meta.dirname, '../store/format-1/schedules'), join(folder, 'schedules'), { recursive: true });
  const { stdout } = runPinion([`--data-dir=${folder}`, 'schedule', 'list', '--json']);
  const [{ id, cron, timezone, tool, caller }] = JSON.parse(stdout).schedules;
  assert.deepEqual(
    [id, cron, timezone, tool, caller],
    ['report', '30 9 * * mon-fri', 'Europe/Paris', 'mcp__notes__export', 'local'],
  );
  assert.match(stdout, /"notebook": 12345678901234567890\n/);
});

test('a stored schedule of format 2 opens paused, with its outcomes', () => {
  const folder = scratch();
  cpSync(join(import.meta.dirname, '../store/format-2/schedules'), join(folder, 'schedules'), { recursive: true });
  const { stdout } = runPinion([`--data-dir=${folder}`, 'schedule', 'list', '--json']);
  const [{ paused, next_tick, outcomes }] = JSON.parse(stdout).schedules;
  assert.deepEqual([paused, next_tick, outcomes[1].status], [true, undefined, 'skipped']);
});

test('a program declares, adds, lists and removes schedules', async (t) => {
  const { createPinion, defineTool } = await import('../../dist/index.cjs');
  const dataDir = scratch();
  const heard = new Set();
  const tools = [
    defineTool({ name: 'note', description: 'Notes', handler: ({ text }) => String(heard.add(text).size) }),
  ];
  const entry = (id) => ({ id, cron: EACH_SECOND, tool: 'note', arguments: { text: id } });
  assert.throws(
    () => createPinion({ dataDir, schedules: [{ ...entry('a'), cron: 'x' }] }),
    /option "schedules".*cron "x"/,
  );
  const pinion = createPinion({ dataDir, tools, schedules: [entry('declared')] });
  t.after(pinion.close);
  await pinion.schedules.add(entry('added'));
  await eventually(() => heard.size === 2);
  await pinion.schedules.remove('added');
  const long = { text: 'a', id: 2n ** 53n + 1n };
  await pinion.schedules.add({ id: 'long', cron: YEARLY, tool: 'note', arguments: long });
  assert.deepEqual((await pinion.schedules.list())[1].arguments.id, long.id);
  await pinion.schedules.remove('long');
  assert.deepEqual(
    (await pinion.schedules.list()).map(({ id }) => id),
    ['declared'],
  );
});
