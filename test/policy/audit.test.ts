import assert from 'node:assert/strict';
import { readFileSync } from 'node:fs';
import { test } from 'node:test';
import { parseExact, stringifyExact } from '../../src/base/exact-json.ts';
import { shownArguments } from '../../src/telemetry/shown-arguments.ts';
import { auditLog } from '../support/audit.ts';
import { folderWith } from '../support/gateway.ts';
import { ADMIN, ownServer } from '../support/tcl.ts';

const shown = (args, known = []) => JSON.parse(stringifyExact(shownArguments(args, known)));

test('each line names the call that caused it, for parallel calls too', async (t) => {
  const audit = auditLog();
  const server = await ownServer(t, { args: [...ADMIN, audit.flag, '--audit-arguments'] });
  const name = await server.add('after 5; mcp::call echo [list text $text]', { parameters: [{ name: 'text' }] });
  await audit.next();
  const call = `(text) => tools.bin__exec_tool({tool_path: "${name}", params: {text}})`;
  await server.js(`await Promise.all(["a", "b"].map(${call}))`);
  const lines = await audit.next(7);
  const chainOf = (line) => (line ? [line, ...chainOf(lines.find(({ id }) => id === line.parent))] : []);
  assert.equal(new Set(lines.map(({ id }) => id)).size, 7);
  for (const text of ['a', 'b']) {
    const chain = chainOf(lines.find((line) => line.tool === 'echo' && line.arguments.text === text));
    assert.deepEqual(
      chain.map((line) => [line.tool, (line.arguments.params ?? line.arguments).text]),
      [
        ['echo', text],
        [name, text],
        ['bin__exec_tool', text],
        ['bin__js_execute', undefined],
      ],
    );
  }
});

test("Pinion's token, its secret variables and its servers' secrets are hidden wherever they stand", async (t) => {
  const audit = auditLog();
  const folder = folderWith({ a: { command: 'true', disabled: true, env: { ANY: 'of-a-server' } } });
  const env = { PINION_TOKEN: 'the-owners', DEPLOY_KEY: 'of-the-host', COLOUR: 'magenta' };
  Object.assign(env, { PWD: '/some/folder', MAX_TOKENS: '100000' });
  const server = await ownServer(t, { args: [audit.flag, '--audit-arguments', `--data-dir=${folder}`], env });
  await server.call('echo', { text: 'the-owners, of-a-server, of-the-host, magenta' });
  assert.deepEqual((await audit.next())[0].arguments, { text: '[hidden], [hidden], [hidden], magenta' });
  await server.call('echo', { text: '/some/folder 100000' });
  assert.deepEqual((await audit.next())[0].arguments, { text: '/some/folder 100000' });
});

test('without the flag, no argument is logged', async (t) => {
  const audit = auditLog();
  await (await ownServer(t, { args: [audit.flag] })).call('echo', { text: 'private' });
  await audit.next();
  assert.doesNotMatch(readFileSync(audit.path, 'utf8'), /private|arguments/);
});

test('secrets are hidden by their name and by their shape', () => {
  const S = 'Zq81'.repeat(8);
  for (const args of [
    { password: S, apiKey: S, 'X-Auth-Token': S, client_secret: { deep: [S] }, auth: S },
    { env: { ANY: S }, headers: { Any: S }, args: ['--api-key', S], fields: [{ name: 'Password', value: S }] },
    { [`ghp_${S}`]: 1 },
    ...[
      `curl -H 'Authorization: Bearer ${S}' x`,
      `curl -u kim:${S} x`,
      `git clone https://kim:${S}@host/x`,
      `export DB_PASSWORD="a ${S}"; ls`,
      `https://host/?a=1&access_token=${S}&b=2`,
      `login --password ${S}`,
      `tools.x({"api_key": "${S}"})`,
      `mcp::call x {token ${S}}`,
      `mcp::call x {user kim password ${S}}`,
      `Cookie: a=1; b=${S}`,
      `-----BEGIN RSA PRIVATE KEY-----\n${S}\n${S}`,
      `eyJ${S}.${S}.${S}`,
      `pinion_${S} sk-${S}`,
      `${' '.repeat(1985)}sk-${S}`,
    ].map((text) => ({ text })),
  ]) {
    assert.doesNotMatch(JSON.stringify(shown(args)), /Zq81/, JSON.stringify(args));
  }
  const plain = { author: 'kim', key: 'a', max_tokens: 5, text: 'see http://host:80/a@b, task-list', use_token: true };
  assert.deepEqual(shown(plain), plain);
  assert.equal(
    shown({ text: `${'a'.repeat(1998)}known value` }, ['known value']).text.slice(1998),
    '[hidden][9 more characters]',
  );
});

/** What stands between « and » must be hidden, and nothing else. */
function assertHides(marked) {
  assert.equal(shown({ text: marked.replace(/[«»]/g, '') }).text, marked.replace(/«[^»]*»/g, '[hidden]'));
}

test('hiding by shape leaves the commands in a text', () => {
  for (const marked of [
    'grep -c "password=" app.conf && mv app.conf moved.conf && echo "done"',
    "grep 'password=' a 'b'",
    'echo Cookie: «a»; touch marker',
    'echo Cookie: «a=1»; b=«2» touch marker',
    'echo -----BEGIN PRIVATE KEY-----; touch marker',
    'echo -----BEGIN PRIVATE KEY-----\nls\necho -----END PRIVATE KEY-----',
    'password="$(touch marker)"',
    'password= touch marker',
    'password=«{x» touch marker}',
    'password=«hun»&ter2',
    'echo password:\ntouch marker',
    'echo password: |\n  sh',
    'password: |\n  touch marker',
    'set token [exec touch marker]',
    'const token = tools.x({})',
    'sh("password=«x»\\ntouch marker")',
  ]) {
    assertHides(marked);
  }
  const starts = [
    'password=',
    'token="',
    "token='",
    'secret: {',
    '--token ',
    '<pwd>',
    'Cookie: a=',
    'a://b:',
    'x -u a:',
  ];
  for (const start of starts) {
    for (const operator of [';', '&', '&&', '|', '\n', '`', '$(', '>', '<(', '[']) {
      for (const end of ['', '"', "'", '}', '@host', '</pwd>']) {
        const { text } = shown({ text: `${start}x${operator}touch${end}` });
        assert.ok(text.includes(`${operator}touch`), text);
      }
    }
  }
});

test('the common ways to write a secret are hidden, and no more than the secret', () => {
  const line = 'Zq81'.repeat(16);
  for (const marked of [
    'const password: string = "«hunter2»"',
    'password := "«hunter2»"',
    'password = «hunter2»',
    "'password' => '«hunter2»'",
    'password="«two words»"; ls',
    '{"password":"«hun\\"ter2»","user":"kim"}',
    '{\\"password\\":\\"«hunter2»\\"}',
    'login --token \\\n  «hunter2» --verbose',
    'set password {«two words»}',
    'db:\n  password: |\n    «hunter2»\n  user: kim',
    'password:\n  «hunter2»',
    'credentials:\n  password: «hunter2»',
    'secret: «password:» «hunter2»',
    'postgres://kim:«hun@ter2»@db/x',
    'https://kim:«hun/ter2»@db/x',
    'https://kim:«hunter2»@db/a@b',
    'https://host/?token=«hunter2»&b=2',
    'DB_PASS=«hunter2» MYSQL_PWD=«hunter2» run',
    'UID=kim;PWD=«hunter2»;',
    '<password>«hunter2»</password>',
    'tokens=«hunter2» max_tokens: 100, PWD=/home/kim OLDPWD=/ bypass=1',
    `-----BEGIN PRIVATE KEY-----\n«${line}»\n«Zq8=»\n-----END PRIVATE KEY-----\nls`,
    `-----BEGIN PRIVATE KEY-----\\n«${line}»\\n«Zq81»\\n-----END PRIVATE KEY-----`,
  ]) {
    assertHides(marked);
  }
  assert.deepEqual(shown({ pwd: 'a', tokens: ['a'] }), { pwd: '[hidden]', tokens: '[hidden]' });
  const plain = { PWD: '/home/kim', max_tokens: 100, args: ['--max-tokens', '100'] };
  assert.deepEqual(shown(plain), plain);
});

test('a known value is hidden where it stands escaped as JSON', () => {
  const secret = 'hun"ter\\2';
  const text = JSON.stringify({ a: secret });
  assert.deepEqual(shown({ text, twice: JSON.stringify(text) }, [secret]), {
    text: '{"a":"[hidden]"}',
    twice: '"{\\"a\\":\\"[hidden]\\"}"',
  });
});

test('arguments of any size give a short line that shows its cuts, and numbers keep their digits', () => {
  const json = '{"n":12345678901234567890,"list":[1.50],"__proto__":1}';
  assert.equal(stringifyExact(shownArguments(parseExact(json), [])), json);
  const many = Array.from({ length: 100_000 }, (_, index) => [`k${index}`, '']);
  for (const [args, cut] of [
    [{ text: 'a'.repeat(2 ** 22) }, /\[4192304 more characters\]/],
    [{ list: many }, /\[\d+ more items\]/],
    [Object.fromEntries(many), /\[\d+ more fields\]/],
    [{ ['k'.repeat(2 ** 20)]: 1 }, /more characters/],
    [parseExact(`{"n":${'1'.repeat(2 ** 20)}}`), /more characters/],
    [JSON.parse(`{"a":${'['.repeat(5000)}${']'.repeat(5000)}}`), /nested too deeply/],
  ]) {
    const line = stringifyExact(shownArguments(args, []));
    assert.match(line, cut);
    assert.ok(line.length < 10_000);
  }
});
