import assert from 'node:assert/strict';
import { execFileSync } from 'node:child_process';
import { join } from 'node:path';
import { test } from 'node:test';
import { StdioCaller } from '../support/callers.ts';
import { request, tcl, textOf } from '../support/messages.ts';
import { needsProgram } from '../support/needs.ts';
import { ROOT, runPinion, scratch, writeTree } from '../support/processes.ts';

const as = 'tcl-mcp-server';
const oldPath = (name, version) => ({ namespace: { User: 'kim' }, package: 'num', name, version });
const oldTool = (name, version, script) => ({
  metadata: { id: 'id', created_at: '2025-01-01T00:00:00Z', checksum: '9f2c', file_version: 1 },
  tool: {
    path: oldPath(name, version),
    description: 'Old',
    script,
    parameters: [{ name: 'n', description: 'Value', required: true, type_name: 'array' }],
  },
});
const indexOf = (...paths) => ({
  tools: Object.fromEntries(paths.map((path) => [path.name, { path, file_path: '/moved/since', checksum: '0' }])),
});

test('a tool is added and run as the old manual says', () => {
  const options = { as, env: { HOME: scratch() } };
  const tool = {
    user: 'dev',
    package: 'math',
    name: 'fibonacci',
    version: '1.0',
    description: 'Fibonacci',
    script:
      'proc fib {n} {if {$n <= 1} {return $n}; expr {[fib [expr {$n - 1}]] + [fib [expr {$n - 2}]]}}\nreturn [fib $n]',
    parameters: [{ name: 'n', description: 'Index', required: true, type_name: 'integer' }],
  };
  assert.equal(
    runPinion(['run', 'sbin__tcl_tool_add', JSON.stringify(tool)], options).stdout,
    "Tool 'user__dev__math__fibonacci__v1_0' added successfully and persisted\n",
  );
  assert.equal(runPinion(['run', 'user__dev__math__fibonacci', '{"n": 10}'], options).stdout, '55\n');
  assert.equal(runPinion(['run', 'fibonacci', 'n=11'], options).stdout, '89\n');
  assert.equal(JSON.parse(runPinion(['list', '-n', 'user'], options).stdout).count, 1);
});

test('it has the old identity, tools and errors, and one session across calls', async (t) => {
  const caller = new StdioCaller([join(ROOT, 'dist/tcl-mcp-server-admin.cjs')]);
  t.after(() => caller.close());
  assert.deepEqual((await caller.handshake('2024-11-05')).result.serverInfo, {
    name: 'tcl-mcp-server',
    version: '1.0.0',
  });
  const names = (await caller.ask(request('tools/list'))).result.tools.map(({ name }) => name);
  for (const name of ['bin__list_namespaces', 'bin__execute_mcp', 'sbin__tcl_tool_add'])
    assert.ok(names.includes(name), name);
  await caller.ask(tcl('set kept 7'));
  assert.equal(textOf(await caller.ask(tcl('set kept'))), '7');
  assert.equal((await caller.ask(tcl('error boom'))).error.code, -32603);
});

test('a flag beats the name of a wrapper, which beats TCL_MCP_RUNTIME', needsProgram('tclsh'), () => {
  const runtimeOf = (suffix, args, TCL_MCP_RUNTIME) => {
    const { stdout } = runPinion([...args, 'run', 'tcl_runtime_info'], { as: as + suffix, env: { TCL_MCP_RUNTIME } });
    const { runtime_name, is_safe } = JSON.parse(stdout);
    return `${runtime_name} ${is_safe}`;
  };
  assert.equal(runtimeOf('', [], 'tcl'), 'Tcl (tclsh) true');
  assert.equal(runtimeOf('', [], 'jim'), 'Tcl (WebAssembly) true');
  assert.equal(runtimeOf('-admin-molt', [], 'tcl'), 'Tcl (WebAssembly) true');
  assert.equal(runtimeOf('-admin-ctcl', [], 'molt'), 'Tcl (tclsh) false');
  assert.equal(runtimeOf('-ctcl', ['--runtime', 'molt'], 'tcl'), 'Tcl (WebAssembly) true');
});

test('the first start imports the old folder without changing it, and no later start does', () => {
  const XDG_DATA_HOME = writeTree({
    'tcl-mcp-server/tools/index.json': indexOf(oldPath('raw', '2.1')),
    'tcl-mcp-server/tools/users/kim/num/raw_2.1.json': oldTool('raw', '2.1', 'set n'),
    'tcl-mcp-server/tools/users/kim/num/gone.json': oldTool('gone', 'latest', 'list'),
  });
  const options = { as, env: { XDG_DATA_HOME } };
  const listing = () => String(execFileSync('find', [join(XDG_DATA_HOME, as), '-printf', '%p %s %T@\n']));
  const before = listing();
  const first = runPinion(['run', 'user__kim__num__raw', '{"n": [1, "a"]}'], options);
  assert.equal(first.stdout, '[1,"a"]\n');
  assert.match(first.stderr, /^Imported 1 tools.*gone.json was left out/s);
  assert.equal(runPinion(['run', 'sbin__tcl_tool_remove', 'path=user__kim__num__raw'], options).status, 0);
  assert.equal(runPinion(['info', 'user__kim__num__raw'], options).status, 1);
  assert.equal(listing(), before);
});

test('import names what it could not read, and takes the rest', () => {
  const old = writeTree({
    'tools/users/kim/num/odd.json': oldTool('my tool', 'latest', 'list'),
    'tools/users/kim/num/other.json': oldTool('да', 'latest', 'list'),
    'tools/users/kim/num/cut.json': '{"tool":',
  });
  const { status, stdout } = runPinion(['import', old]);
  assert.equal(status, 1);
  assert.match(
    stdout,
    /^Imported 2 tools.*is now user__kim__num__my_tool.*is now user__kim__num__d0b4d0b0.*cut.json was not imported/s,
  );
});
