import assert from 'node:assert/strict';
import { readFileSync, rmSync } from 'node:fs';
import { join } from 'node:path';
import { test } from 'node:test';
import { StdioCaller } from '../support/callers.ts';
import { folderWith, unruly } from '../support/gateway.ts';
import { initialize, notification, request, textOf, toolCall } from '../support/messages.ts';
import { eventually, ROOT, runPinion } from '../support/processes.ts';
import { newTool } from '../support/tcl.ts';

const CHANGED = 'notifications/tools/list_changed';

function oldServer(t) {
  const caller = new StdioCaller([join(ROOT, 'dist/tcl-mcp-server-admin.cjs')]);
  t.after(() => caller.close());
  return caller;
}

test('no notification comes before notifications/initialized', async (t) => {
  const caller = oldServer(t);
  await caller.ask(initialize('2024-11-05'));
  await caller.ask(toolCall('sbin__tcl_tool_add', newTool('')));
  await caller.ask(request('tools/list'));
  assert.equal(caller.inbox.length, 3);
  caller.tell(notification('notifications/initialized'));
  await eventually(() => caller.notified(CHANGED).length === 1);
});

test('the reply comes before the notification that its call caused', async (t) => {
  const caller = oldServer(t);
  await caller.handshake('2024-11-05');
  await caller.ask(toolCall('sbin__tcl_tool_add', newTool('')));
  await eventually(() => caller.inbox.length === 3);
  assert.deepEqual(
    caller.inbox.map(({ method }) => method),
    [undefined, undefined, CHANGED],
  );
});

test('bin__tcl_tool_list takes a filter with *, as in the old manual', async (t) => {
  const caller = oldServer(t);
  for (const name of ['utils', 'math']) {
    await caller.ask(toolCall('sbin__tcl_tool_add', newTool('', { user: 'alice', package: name, name: 'one' })));
  }
  const listed = await caller.ask(toolCall('bin__tcl_tool_list', { namespace: 'user', filter: 'utils*' }));
  assert.equal(textOf(listed), 'user__alice__utils__one');
});

test('TCL_MCP_DEBUG_STDERR works under the name pinion', (t) => {
  const id = `test-${process.pid}`;
  const log = `/tmp/tcl-mcp-logs/mcp-${id}.stderr.log`;
  t.after(() => rmSync(log, { force: true }));
  const folder = folderWith({ [id]: { ...unruly(), env: { API_KEY: 'a-long-secret' } } });
  runPinion([`--data-dir=${folder}`, 'mcp', 'ping', id], { env: { TCL_MCP_DEBUG_STDERR: '1' } });
  assert.match(readFileSync(log, 'utf8'), /started with \[hidden\]/);
});
