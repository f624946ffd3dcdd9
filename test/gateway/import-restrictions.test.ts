// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are references in config files.
import assert from 'node:assert/strict';
import { test } from 'node:test';
import { fitsWildcard } from '../../src/base/glob.ts';
import { patternsAfter } from '../../src/gateway/admin/hosts/restrictions/restrictions.ts';
import { isOffered } from '../../src/gateway/catalog/names.ts';
import { expandConfig } from '../../src/gateway/settings/secrets.ts';
import { unruly } from '../support/gateway.ts';
import { imported } from '../support/import.ts';
import { writeTree } from '../support/processes.ts';

const URL = 'https://mcp.example.com/mcp';
const plain = { command: 'true' };
const each = (names, entry = plain) => Object.fromEntries([...names].map((name) => [name, entry]));

test("a rule for full names becomes patterns that fit exactly the same tools' own names", () => {
  const words = (letters, length) =>
    length === 0 ? [''] : ['', ...words(letters, length - 1).flatMap((rest) => [...letters].map((one) => one + rest))];
  for (const rule of words('a_*', 5)) {
    const patterns = patternsAfter('a_', rule);
    for (const tool of words('a_', 3).filter(Boolean)) {
      const fits = patterns.some((pattern) => fitsWildcard(tool, pattern));
      assert.equal(fits, fitsWildcard(`a_${tool}`, rule), `${rule} ${tool}`);
    }
  }
  assert.equal(isOffered('files.delete', { deny: ['files_delete'] }), false);
});

test("Claude Code's denied tools stay denied, whichever of its settings names them", () => {
  const { stored, disabled, stdout, pinion } = imported({
    'app/.mcp.json': { mcpServers: { a: unruly(), 'my.db': plain, ...each(['ab', 'b', 'c', 'd', 'e']) } },
    'app/.claude/settings.json': {
      permissions: { deny: ['mcp__a__env', 'Bash(rm *)', 'mcp__b', 'mcp__my_db__drop*'] },
    },
    'app/.claude/settings.local.json': { permissions: { ask: ['mcp__d__send', 'mcp__*'] } },
    '.claude/settings.json': { permissions: { deny: ['mcp__c__*'] }, deniedMcpServers: [{ serverName: 'e' }] },
  });
  assert.deepEqual([stored('a').deny, stored('my-db').deny, stored('ab').deny], [['env'], ['drop*'], undefined]);
  assert.deepEqual(disabled(), ['b', 'c', 'd', 'e']);
  assert.match(stdout, /"b" is disabled by permissions.deny in \S+app\/.claude\/settings.json/);
  assert.match(stdout, /"d" is disabled by permissions.ask in .*policy/);
  assert.deepEqual([pinion(['run', 'mcp__a__pid']).status, pinion(['run', 'mcp__a__env']).status], [0, 1]);

  const project = writeTree({ '.claude/settings.json': { permissions: { deny: ['mcp__a__push'] } } });
  const user = imported({
    '.claude.json': { mcpServers: { a: plain }, projects: { [project]: {} } },
    '.claude/settings.json': { permissions: { deny: ['mcp__a__drop'] } },
  });
  assert.deepEqual(user.stored('a').deny.sort(), ['drop', 'push']);
});

test('a copy under another name keeps its restrictions', () => {
  const settings = { mcpServers: each('abc'), mcp: { excluded: ['a'] }, permissions: { deny: ['mcp__b'] } };
  assert.deepEqual(imported({ 'app/copy.json': settings }).disabled(), ['a', 'b']);
});

test('settings that cannot be read stop the import', () => {
  const { status, stderr } = imported({
    'app/.mcp.json': { mcpServers: { a: plain } },
    'app/.claude/settings.json': '{',
  });
  assert.equal(status, 1);
  assert.match(stderr, /settings.json, line 1/);
});

test("Gemini CLI's restrictions hold, from the user's settings too", () => {
  const { stored, disabled } = imported({
    'app/.gemini/settings.json': { mcpServers: each('abcde'), mcp: { allowed: [...'abde'] } },
    '.gemini/settings.json': {
      mcp: { excluded: ['B'] },
      tools: { exclude: ['wipe', 'mcp_a_drop', 'a__push', 'x(y)'] },
    },
    '.gemini/policies/mine.toml': [
      '[[rule]]\nmcpName = "e"\ntoolName = ["send"]\ndecision = "deny"',
      '[[rule]]\nmcpName = "d"\nargsPattern = "prod"\ndecision = "deny"',
      '[[rule]]\nmcpName = "*"\ndecision = "ask_user"',
    ].join('\n'),
  });
  assert.deepEqual(disabled(), ['b', 'c', 'd']);
  assert.deepEqual(
    [stored('a').deny, stored('e').deny],
    [
      ['wipe', 'drop', 'push'],
      ['wipe', 'send'],
    ],
  );
});

test("Gemini CLI's variables and includeTools are read as it reads them", () => {
  const entry = { ...plain, args: ['pa$unset', '$HOME'], env: { A: '$UNSET' }, includeTools: ['get(id)', 'list*'] };
  const config = imported({ '.gemini/settings.json': { mcpServers: { a: entry } } }).stored('a');
  const { args, env, allow } = expandConfig(config);
  assert.deepEqual([args, env, allow], [['pa$unset', process.env.HOME], { A: '' }, ['get']]);
});

test("opencode's servers, references and rules", () => {
  const local = { type: 'local', command: ['true', '{env:HOME}', '${HOME}'], environment: { K: '{file:key}' } };
  const remote = { type: 'remote', url: URL, oauth: { clientId: 'id', scope: 'read write' }, timeout: 500 };
  const mcp = { a: local, b: remote, c: { ...remote, oauth: false }, d: local, e: { ...local, enabled: false } };
  const settings = { mcp, tools: { 'c*': false }, permission: { 'b_*': 'deny', b_get: 'allow', d_send: 'ask' } };
  const { stored, disabled } = imported({
    'app/opencode.jsonc': `// mine\n${JSON.stringify(settings)}`,
    'app/key': 'secret\n',
    '.config/opencode/opencode.json': { permission: { a_drop: 'deny' } },
  });
  const { args, env, deny } = expandConfig(stored('a'));
  assert.deepEqual([args, env, deny], [[process.env.HOME, '${HOME}'], { K: 'secret' }, ['drop']]);
  const { allow, oauth, timeout_ms } = stored('b');
  assert.deepEqual([allow, oauth, timeout_ms], [['get'], { client_id: 'id', scopes: ['read', 'write'] }, 500]);
  assert.deepEqual(disabled(), ['c', 'd', 'e']);

  const servers = { a: { ...remote, timeout: { execution: 9000 } } };
  const permissions = [{ action: 'a_drop', resource: '*', effect: 'deny' }];
  const newer = imported({ 'opencode.json': { mcp: { servers }, permissions } }).stored('a');
  assert.deepEqual([newer.deny, newer.timeout_ms], [['drop'], 9000]);
});

test("Codex's variables, sign-in, approvals and numbers", () => {
  const { stored, disabled, stdout } = imported({
    'app/.codex/config.toml': `[mcp_servers]
      a = { command = "true", env_vars = [{ name = "HOME", source = "local" }, "UNSET"], env = { B = "\${HOME}" } }
      web = { url = "${URL}", auth = "oauth", oauth = { client_id = "id", callback_port = 8976 } }
      asks = { command = "true", tools.send.approval_mode = "prompt" }
      long = { command = "true", args = [12345678901234567890], startup_timeout_sec = 5 }
      fraction = { command = "true", args = [0.12345678901234567890] }`,
    '.codex/config.toml': '[mcp_servers.a]\ndisabled_tools = ["drop"]',
  });
  assert.deepEqual(expandConfig(stored('a')).env, { HOME: process.env.HOME, B: '${HOME}' });
  assert.deepEqual(stored('web').oauth, { client_id: 'id', redirect_uri: 'http://localhost:8976/callback' });
  assert.deepEqual([stored('a').deny, disabled(), stored('long').args], [['drop'], ['asks'], ['12345678901234567890']]);
  assert.match(stdout, /not honoured: startup_timeout_sec.*"fraction" was not imported: .*Put it in quotes/s);
});

test('the restrictions of Cursor, VS Code and Zed hold', () => {
  const cursor = imported({
    '.cursor/mcp.json': { mcpServers: each('ab') },
    '.cursor/cli-config.json': { permissions: { deny: ['Mcp(a:drop)', 'Mcp(b:*)', 'Shell(rm)'] } },
  });
  assert.deepEqual([cursor.stored('a').deny, cursor.disabled()], [['drop'], ['b']]);
  const code = imported({ 'app/.vscode/mcp.json': { servers: { a: plain, b: { ...plain, sandboxEnabled: true } } } });
  assert.deepEqual(code.disabled(), ['b']);
  const agent = {
    default_profile: 'mine',
    profiles: { mine: { context_servers: { a: { tools: { get: true, put: true } } } } },
    tool_permissions: { tools: { 'mcp:a:put': { default: 'deny' } } },
  };
  const zed = imported({ '.config/zed/settings.json': { context_servers: each('ab'), agent } });
  assert.deepEqual([zed.stored('a').allow, zed.stored('a').deny, zed.disabled()], [['get', 'put'], ['put'], ['b']]);
});

test("the open project never becomes the home folder, in a user's own file", () => {
  const mcpServers = { a: { ...plain, args: ['${workspaceFolder}'] }, b: { ...plain, args: ['.'] }, c: plain };
  for (const path of [
    '.cursor/mcp.json',
    '.config/Code/User/profiles/1/mcp.json',
    '.codeium/windsurf/mcp_config.json',
  ]) {
    const { disabled, stdout, pinion } = imported({ [path]: { mcpServers } });
    assert.deepEqual(disabled(), ['a', 'b'], path);
    assert.match(stdout, /"a" is disabled by its use of the open project's folder.*WORKSPACE_FOLDER/);
    pinion(['mcp', 'enable', 'a']);
    assert.match(pinion(['mcp', 'ping', 'a']).stderr, /refers to the variable WORKSPACE_FOLDER/);
  }
  const { stored, disabled } = imported({ '.cursor/mcp.json': { mcpServers } }, { env: { WORKSPACE_FOLDER: '/srv' } });
  assert.deepEqual([stored('a').args, stored('b').cwd, disabled()], [['/srv'], '/srv', []]);
});

test("import, given a host's file, points to mcp import", () => {
  const { pinion, home } = imported({ 'mcp.json': { mcpServers: { a: plain } } });
  assert.match(pinion(['import', `${home}/mcp.json`]).stderr, /pinion mcp import \S+mcp.json/);
});
