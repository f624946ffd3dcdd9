import assert from 'node:assert/strict';
import { test } from 'node:test';
import { shownUrl } from '../../src/client/links/http/failures.ts';
import { masked, unmasked } from '../../src/gateway/settings/masked.ts';
import { shownTarget } from '../../src/gateway/settings/secrets.ts';

const KEY = 'SECRET-0123456789-abcdefghij';
const named = { id: 'a', name: 'A' };
const PROGRAM = {
  ...named,
  command: 'npx',
  args: [
    '',
    '--token',
    'SECRET1',
    '--api-key=SECRET2',
    `https://h.test/${KEY}/mcp?k=SECRET3`,
    'pg://u:SECRET4@h',
    '{"apiKey": "SECRET5 \\" SECRET", "mode": "fast"}',
    '[hidden 1]',
  ],
  env: { A: 'SECRET', LINES: 'SECRET\n SECRET ', EMPTY: '' },
};
const REMOTE = {
  ...named,
  url: `https://kim:SECRET@h.test/${KEY}/mcp?a=SECRET&SECRET#SECRET`,
  openapi: 'https://h.test/api.json?key=SECRET',
  headers: { 'X-Key': 'SECRET' },
  oauth: { client_id: 'me', client_secret: 'SECRET', private_key: 'SECRET', resource: false },
};

test('settings are shown with no secret, and come back as they were', () => {
  for (const config of [PROGRAM, REMOTE]) {
    const { settings } = masked(config);
    assert.doesNotMatch(JSON.stringify(settings), /SECRET/);
    assert.deepEqual(unmasked(settings, config), config);
  }
  const headers = { Authorization: `Bearer \${KEY}`, Other: `\${KEY:-SECRET}` };
  assert.deepEqual(masked({ ...named, headers }).settings.headers, { ...headers, Other: '[hidden 1]' });
});

test("a short secret in an argument is hidden where it stands, in a server's details too", () => {
  const config = {
    command: 'a',
    args: ['--token', 'SEC', 'DB_PASSWORD=SEC', 'pg://u:SEC@h/db', '{"apiKey":"SEC"}', 'x'],
  };
  assert.equal(
    shownTarget(config),
    'a --token [hidden] DB_PASSWORD=[hidden] pg://[hidden]@h/db {"apiKey":"[hidden]"} x',
  );
  assert.equal(masked(config).settings.args.join(' ').replace(/ \d]/g, ']'), shownTarget(config).slice(2));
});

test('a secret follows its mark to another name, but not to where it would be shown', () => {
  const config = { ...named, command: 'a', env: { TYPO: 'SECRET' } };
  const edited = (more) => unmasked({ ...named, command: 'a', ...more }, config);
  assert.deepEqual(edited({ env: { RIGHT: '[hidden 1]' } }).env, { RIGHT: 'SECRET' });
  assert.equal(edited({ description: '[hidden 1]' }).description, '[hidden 1]');
  assert.throws(() => edited({ args: ['[hidden 1]'] }), /^(?!.*SECRET).*would no longer be hidden/);
  assert.throws(() => edited({ env: { A: '[hidden 2]' } }), /stands for nothing/);
});

test("a key in a URL's path is hidden, and a well-known name is not", () => {
  const url = `https://h.test/.well-known/oauth-protected-resource/${KEY}/mcp`;
  const expected = url.replace(KEY, '[hidden]');
  assert.deepEqual([shownUrl(new URL(url)), shownTarget({ url })], [expected, expected]);
  assert.equal(shownTarget({ command: 'bridge', args: [url] }), `bridge ${expected}`);
});
