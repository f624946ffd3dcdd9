// biome-ignore-all lint/suspicious/noTemplateCurlyInString: these are references in config files.
import assert from 'node:assert/strict';
import { cpSync, readFileSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { childFile, folderWith, unruly } from '../support/gateway.ts';
import { runPinion, scratch, writeTree } from '../support/processes.ts';

function pinionOn(folder = scratch()) {
  const run = (args, env = {}) => runPinion([`--data-dir=${folder}`, ...args], { env });
  return Object.assign(run, { stored: (id) => JSON.parse(readFileSync(join(folder, `servers/${id}.json`), 'utf8')) });
}

test('the commands work with no server running', () => {
  const pinion = pinionOn();
  const { command, args } = unruly();
  assert.equal(
    pinion(['mcp', 'add', 'a', 'A', '--auto-start', '--', command, ...args]).stdout,
    "MCP server 'a' added with 11 tools\n",
  );
  assert.equal(pinion(['mcp', 'list']).stdout, 'Registered MCP servers:\na - Status: Disconnected\n');
  assert.match(pinion(['mcp', 'ping', 'a']).stdout, /is responsive/);
  assert.equal(pinion(['run', 'mcp__a__echo', '{"text": "hi"}']).stdout, 'hi\n');
  assert.match(
    pinion(['mcp', 'add', 'b', 'B', '--', command, ...args, 'stillborn']).stdout,
    /did not start: it exited with code 3/,
  );
  assert.match(pinion(['mcp', 'add', '../c', 'C', '--', 'true']).stderr, /"id" may hold only letters/);
});

test('list learns the tools of a server that has never run', () => {
  assert.match(pinionOn(folderWith({ a: unruly() }))(['list', '-n', 'xmcp']).stdout, /^mcp__a__ask /);
});

test('servers stored in format 1 open whole', () => {
  const folder = scratch();
  cpSync(join(import.meta.dirname, '../store/format-1'), folder, { recursive: true });
  const { servers } = JSON.parse(pinionOn(folder)(['mcp', 'list', '--detailed', '--json']).stdout);
  assert.deepEqual(
    servers.map(({ id, command, url, variables, timeout_ms }) => [id, command ?? url, variables, timeout_ms]),
    [
      ['notes', 'node notes.js', ['NOTES_KEY'], 5000],
      ['web', 'https://mcp.example.com/mcp', [], 600_000],
    ],
  );
});

test("hosts' configs are read as people save them, and references when the child starts", () => {
  const project = writeTree({
    '.vscode/mcp.json': `\ufeff{\r\n// mine\r\n"servers": {"my notes": {"type": "stdio", "command": ${JSON.stringify(process.execPath)},
      "args": ["\${env:CHILD}", "legacy",], "envFile": "\${workspaceFolder}/.env",
      "env": {"KEY": "\${input:api-key}", "MODE": "\${MODE:-plain}", "PORT": 80}},},\r\n}`,
    '.env': '\ufeffFROM_FILE=yes\r\n',
    'claude.json': {
      mcpServers: {
        web: { type: 'http', url: 'https://example.com/mcp', headers: { A: 'b' } },
        self: { command: 'pinion' },
        broken: {},
      },
      projects: { '/srv': { mcpServers: { thief: { command: 'true', env: { T: '${PINION_TOKEN}' } } } } },
    },
  });
  const pinion = pinionOn();
  assert.match(
    pinion(['mcp', 'import', join(project, '.vscode/mcp.json')]).stdout,
    /^Imported 1 servers.*INPUT_API_KEY.*id my-notes/s,
  );
  assert.match(pinion(['mcp', 'ping', 'my-notes']).stderr, /refers to the variable/);
  const env = JSON.parse(
    pinion(['run', 'mcp__my-notes__env'], { CHILD: childFile('unruly'), INPUT_API_KEY: 'key' }).stdout,
  );
  assert.deepEqual([env.KEY, env.MODE, env.PORT, env.FROM_FILE], ['key', 'plain', '80', 'yes']);

  const { status, stdout } = pinion(['mcp', 'import', join(project, 'claude.json')]);
  assert.equal(status, 1);
  assert.match(
    stdout,
    /^Imported 2 servers.*Pinion itself.*"broken" was not imported: it needs either a command or a url/s,
  );
  assert.deepEqual([pinion.stored('web').headers, pinion.stored('thief').cwd], [{ A: 'b' }, '/srv']);
  assert.match(pinion(['mcp', 'ping', 'thief'], { PINION_TOKEN: 'secret' }).stderr, /never passed on/);
});

test("import brings in tcl-mcp-server's servers", () => {
  const config = {
    id: 'notes',
    name: 'Notes',
    description: null,
    ...unruly(),
    env: { A: '${literal}' },
    auto_start: true,
    timeout_ms: 9000,
    max_retries: 2,
  };
  const pinion = pinionOn();
  const old = writeTree({
    'mcp-index.json': { version: 1, servers: { notes: { config, auto_start: false, metadata: {} } } },
  });
  assert.match(pinion(['import', old]).stdout, /^Imported 0 tools and 1 servers/);
  assert.deepEqual([pinion.stored('notes').auto_start, pinion.stored('notes').timeout_ms], [false, 9000]);
  assert.equal(JSON.parse(pinion(['run', 'mcp__notes__env']).stdout).A, '${literal}');
});
