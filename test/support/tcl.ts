import assert from 'node:assert/strict';
import { after, before } from 'node:test';
import { post } from './http.ts';
import { request, toolCall } from './messages.ts';
import { serve } from './processes.ts';

export const outcome = ({ result, error }) =>
  error ? { text: error.message, refused: true } : { text: result.content[0].text, isError: result.isError ?? false };

export const ADMIN = ['--privileged', '--anonymous=basic,gateway,admin'];

/** Tcl cannot be parked inside an event's handler. */
export const NEEDS_WORKER = 'after 0 {set x [mcp::call echo {text ran}]}; vwait x; set x';

export const ok = (text) => ({ text, isError: false });

let toolsMade = 0;

/** The arguments of sbin__tcl_tool_add, under a name of their own. */
export const newTool = (script, more = {}) => ({
  user: 'kim',
  package: 'test',
  name: `tool${++toolsMade}`,
  description: 'A test',
  script,
  ...more,
});

/** A started server, with short ways to call it. */
export function withCalls(server, headers = {}) {
  const call = async (name, args = {}) => outcome((await post(server.url, toolCall(name, args), headers)).json);
  return Object.assign(Object.create(server), {
    call,
    run: (script, more = {}) => call('bin__tcl_execute', { script, ...more }),
    js: (script, more = {}) => call('bin__js_execute', { script, ...more }),
    json: async (name, args) => JSON.parse((await call(name, args)).text),
    listed: async () =>
      (await post(server.url, request('tools/list'), headers)).json.result.tools.map(({ name }) => name),
    /** Saves a tool, and gives its name. */
    async add(script, more = {}) {
      const { text } = await call('sbin__tcl_tool_add', newTool(script, more));
      return /^Tool '(.*)' added/.exec(text)?.[1] ?? assert.fail(text);
    },
  });
}

/** A server for one test. */
export async function ownServer(t, options = {}) {
  const server = await serve(options);
  t.after(server.stop);
  return withCalls(server);
}

/** One server for the tests of a file or a suite. */
export function sharedServer(options = {}) {
  const shared = {};
  before(async () => Object.setPrototypeOf(shared, withCalls(await serve(options))));
  after(() => shared.stop());
  return shared;
}
