// What an operator gives: the URL, its TLS settings, the key, and a database of some version.
import assert from 'node:assert/strict';
import { execFileSync, spawnSync } from 'node:child_process';
import { chmodSync, copyFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { describe, test } from 'node:test';
import { pathPolicyOf } from '../../src/app/workspace/paths.ts';
import { settingsFromOptions } from '../../src/config/settings.ts';
import { readUrl } from '../../src/store/postgres/url.ts';
import { needsProgram } from '../support/needs.ts';
import { needsPostgres, newDatabase, PASSWORD, POSTGRES_BIN, sql, startPostgres } from '../support/postgres.ts';
import { runPinion, scratch, writeTree } from '../support/processes.ts';
import { ADMIN, ownServer } from '../support/tcl.ts';
import { entry } from './history-contract.ts';
import { KEY, open, openFor } from './open-postgres.ts';

const SECRET = 'an-upstream-secret';
const asIs = (json) => json;
const dumpOf = (url) =>
  execFileSync(join(POSTGRES_BIN, 'pg_dump'), ['--data-only', '-n', 'pinion', url], { encoding: 'utf8' }).replace(
    /^\\(un)?restrict .*/gm,
    '',
  );

test('a URL is read as libpq reads it', () => {
  for (const [url, expected] of [
    ['postgres://', 'localhost 5432'],
    ['postgresql://a%40b:p%2F+#@:w@[::1]:6/d%20b', '::1 6 a@b p/+#@:w d b'],
    ['postgres://%2Frun%2Fpostgresql/d', '/run/postgresql 5432 d'],
    ['postgres:///d?host=/run/postgresql&user=u&password=a=b+c', '/run/postgresql 5432 u a=b+c d'],
  ]) {
    const { host, port, user, password, dbname } = readUrl(url, {});
    assert.equal([host, port, user, password, dbname].filter(Boolean).join(' '), expected);
  }
  const modeOf = (query, env = {}) => readUrl(`postgres://h/d?${query}`, env).sslmode;
  assert.deepEqual(
    [modeOf(''), modeOf('ssl=true'), modeOf('sslrootcert=system'), modeOf('', { PGSSLMODE: 'require' })],
    ['prefer', 'require', 'verify-full', 'require'],
  );
});

test('a mistake in the settings is named, and no part of the password is', () => {
  for (const [url, problem, more] of [
    ['mysql://u:hunter@h/d', /must be a URL such as postgres:/],
    ['postgres://u:hunter/2@h/d', /write \/ as %2F/],
    ['postgres://u:1?hunter=2@h/d', /write \/ as %2F/],
    ['postgres://u:hunter%@h/d', /%25/],
    ['postgres://u:hunter@h,i/d', /one host/],
    ['postgres://u:hunter@h/d?sslmod=require', /unknown parameter. Did you mean "?sslmode/],
    ['postgres://u:hunter@h/d?sslmode=required', /sslmode of disable/],
    ['postgres://u:hunter@h/d?sslmode=verify-ca', /needs sslrootcert/],
    ['postgres://u:hunter@h/d?sslrootcert=/absent', /sslrootcert that cannot be read/],
    ['postgres://u@h/d', /KEY needs at least 16/, { PINION_DATABASE_KEY: 'hunter' }],
  ]) {
    const { status, stderr } = runPinion(['token', 'list'], { env: { PINION_DATABASE_URL: url, ...more } });
    assert.deepEqual([status, problem.test(stderr), stderr.includes('hunter')], [1, true, false], stderr);
  }
  const { stderr } = runPinion(['token', 'list', '--database-url=postgres://u:hunter@h/d']);
  assert.equal(
    stderr,
    'pinion: Every process can read a password in --database-url. Set PINION_DATABASE_URL instead.\n',
  );
});

test('a key without a database is pointed out', () => {
  const { stderr } = runPinion(['token', 'list'], { env: { PINION_DATABASE_KEY: KEY } });
  assert.match(stderr, /PINION_DATABASE_KEY is set, but PINION_DATABASE_URL is not/);
});

test("the file tools cannot read the database's client key", () => {
  const root = writeTree({ 'client key': 'secret' });
  const { own } = pathPolicyOf(
    settingsFromOptions({ databaseUrl: `postgres://h/d?sslkey=${root}/client%20key`, filesystemRoot: root }),
  );
  assert.ok(own.includes(join(root, 'client key')));
});

describe('PostgreSQL', needsPostgres, () => {
  test('commands, a server and the library use the database, and no child gets its password or key', async (t) => {
    const url = await newDatabase();
    const env = { PINION_DATABASE_URL: url, PINION_DATABASE_KEY: KEY };
    runPinion(['token', 'create', 'kim'], { env });
    const server = await ownServer(t, {
      env,
      args: [...ADMIN, '--shell', '--sandbox=off', '--shell-env=*', '--anonymous=shell'],
    });
    const tool = await server.add('string cat shared');
    const program = `require('./dist/index.cjs').createPinion().call('${tool}').then(({ content }) => console.log(content[0].text))`;
    const options = { env: { ...env, HOME: scratch() }, encoding: 'utf8', timeout: 30_000 };
    assert.equal(execFileSync(process.execPath, ['-e', program], options), 'shared\n');
    const { text } = await server.call('shell_run', { command: 'env' });
    const doctor = runPinion(['doctor'], { env }).stdout;
    assert.match(doctor, /ok +database +1 tools, 0 servers, 1 tokens; encrypted/);
    const wrong = runPinion(['token', 'list'], { env: { PINION_DATABASE_URL: url.replace(PASSWORD, `${PASSWORD}!`) } });
    assert.match(wrong.stderr, /answered, but the login failed: password authentication failed/);
    assert.match(text, /^PATH=/m);
    for (const secret of [PASSWORD, KEY])
      assert.ok(![text, doctor, wrong.stderr, server.stderr].join().includes(secret));
  });

  test('instances that start together make the schema once, and a newer schema is refused, also at work', async (t) => {
    const url = await newDatabase();
    const [store] = await Promise.all([1, 2, 3, 4].map(() => openFor(t, url)));
    assert.deepEqual(await sql(url, 'update pinion.meta set version = version + 1 returning is_sealed'), [
      { is_sealed: true },
    ]);
    const refusal = /has schema version \d+, and this Pinion knows only \d+. Upgrade Pinion/;
    await assert.rejects(open(url), refusal);
    await assert.rejects(store.table('tokens', asIs).create('a', {}), refusal);
  });

  test('a key encrypts all that was stored before it, and a missing or wrong key changes nothing', async (t) => {
    const url = await newDatabase();
    const entries = [entry(0, { message: SECRET }), entry(1, { message: SECRET })];
    const write = async (store, n) => {
      await store.table('servers', asIs).create(`s${n}`, { SECRET });
      await (await store.history()).append([entries[n]]);
      const { log } = await (await store.logs('journals')).take('a');
      await log.append([SECRET]).finally(() => log.release());
    };
    const keyless = await openFor(t, url, '');
    await write(keyless, 0);
    assert.ok(dumpOf(url).includes(SECRET));
    const store = await openFor(t, url);
    await write(store, 1);

    const dump = dumpOf(url);
    assert.ok(!dump.includes(SECRET) && !dump.includes(KEY));
    await assert.rejects(write(keyless, 2), /is encrypted. Set PINION_DATABASE_KEY/);
    await assert.rejects(open(url, ''), /is encrypted. Set PINION_DATABASE_KEY/);
    await assert.rejects(open(url, `${KEY}!`), /is not encrypted with this PINION_DATABASE_KEY/);
    assert.equal(dumpOf(url), dump);

    const servers = store.mirror('servers', asIs);
    await servers.rescan();
    assert.deepEqual(Object.fromEntries(servers.records), { s0: { SECRET }, s1: { SECRET } });
    assert.deepEqual(await (await store.logs('journals')).read('a'), [SECRET, SECRET]);
    assert.deepEqual((await (await store.history()).query({ limit: 9 })).entries, entries);
  });

  test('an instance whose database is made anew forgets what it held, or with a key asks for a restart', async (t) => {
    const remade = async (key) => {
      const url = await newDatabase();
      const tokens = (await openFor(t, url, key)).mirror('tokens', asIs);
      await tokens.create('old', {});
      await sql(url, 'drop schema pinion cascade');
      await (await openFor(t, url, key)).table('tokens', asIs).create('new', {});
      await tokens.rescan();
      return tokens;
    };
    assert.deepEqual([...(await remade('')).records.keys()], ['new']);
    assert.match((await remade(KEY)).shortage.message, /made anew since this Pinion started/);
  });

  test('a value that was moved or a log with a gap is damaged, and fails alone', async (t) => {
    const url = await newDatabase();
    const store = await openFor(t, url);
    const [table, logs] = [store.table('servers', asIs), await store.logs('journals')];
    await table.create('a', { SECRET });
    const { log } = await logs.take('a');
    await Promise.all([log.append(['1']), log.append(['2']), log.release()]);
    await sql(url, `insert into pinion.records select collection, 'b', value from pinion.records`);
    await sql(url, 'delete from pinion.appends where serial = 1');
    await assert.rejects(table.get('b'), { kind: 'damaged', message: /servers\/b .*cannot be decrypted/ });
    for (const _try of [1, 2]) await assert.rejects(logs.take('a'), { kind: 'damaged', message: /1 of its 2 appends/ });
    assert.deepEqual(await table.get('a'), { SECRET });
  });

  test('each TLS setting succeeds and fails where it does for psql', needsProgram('openssl'), async (t) => {
    const folder = scratch();
    for (const name of ['localhost', 'pinion']) {
      const key = ['-newkey', 'ec', '-pkeyopt', 'ec_paramgen_curve:P-256', '-nodes', '-keyout', `${name}.key`];
      execFileSync('openssl', ['req', '-x509', ...key, '-subj', `/CN=${name}`, '-out', `${name}.crt`], {
        cwd: folder,
        stdio: 'ignore',
      });
    }
    const settings = {
      ssl: 'on',
      ssl_cert_file: 'localhost.crt',
      ssl_key_file: 'localhost.key',
      ssl_ca_file: 'pinion.crt',
    };
    const server = await startPostgres(settings, (data) => {
      for (const file of Object.values(settings).slice(1)) copyFileSync(join(folder, file), join(data, file));
      chmodSync(join(data, 'localhost.key'), 0o600);
      const rules = [
        'hostssl test1 all all scram-sha-256',
        'hostnossl test2 all all scram-sha-256',
        'hostssl test3 all all cert',
      ];
      writeFileSync(join(data, 'pg_hba.conf'), ['local all all trust', ...rules, ''].join('\n'));
    });
    t.after(server.close);
    const [tls, plain, byCertificate] = [
      await server.newDatabase(),
      await server.newDatabase(),
      await server.newDatabase(),
    ];
    const named = tls.replace('127.0.0.1', 'localhost');
    const [right, wrong] = ['localhost', 'pinion'].map((name) => `sslrootcert=${folder}/${name}.crt`);
    for (const [url, query, works] of [
      [tls, '', true],
      [plain, '', true],
      [tls, 'sslmode=disable', false],
      [tls, 'sslmode=allow', true],
      [tls, 'sslmode=require', true],
      [plain, 'sslmode=require', false],
      [tls, `sslmode=require&${wrong}`, false],
      [tls, `sslmode=verify-ca&${right}`, true],
      [tls, `sslmode=verify-ca&${wrong}`, false],
      [tls, `sslmode=verify-full&${right}`, false],
      [named, `sslmode=verify-full&${right}`, true],
      [named, 'sslmode=verify-full', false],
      [tls, 'channel_binding=require', true],
      [plain, 'channel_binding=require', false],
      [byCertificate, 'sslmode=require', false],
      [byCertificate, `sslcert=${folder}/pinion.crt&sslkey=${folder}/pinion.key`, true],
    ]) {
      const psql = spawnSync(join(POSTGRES_BIN, 'psql'), ['-c', 'select', `${url}?${query}`], {
        env: { HOME: folder },
      });
      const failure = await open(`${url}?${query}`, '').then((store) => store.close(), asIs);
      assert.deepEqual([psql.status === 0, failure === undefined], [works, works], `${url}?${query}: ${failure}`);
    }
  });
});
