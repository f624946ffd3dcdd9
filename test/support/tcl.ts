import { after, before } from 'node:test';
import { post } from './http.ts';
import { tcl, toolCall } from './messages.ts';
import { serve } from './processes.ts';

export const outcome = ({ result, error }) =>
  error ? { text: error.message, refused: true } : { text: result.content[0].text, isError: result.isError ?? false };

/** A started server, with short ways to call it. */
export function withCalls(server, headers = {}) {
  return {
    ...server,
    call: async (name, args = {}) => outcome((await post(server.url, toolCall(name, args), headers)).json),
    run: async (script, more = {}) => outcome((await post(server.url, tcl(script, more), headers)).json),
  };
}

/** One server for the tests of a file or a suite. */
export function sharedServer(options = {}) {
  const shared = {};
  before(async () => Object.assign(shared, withCalls(await serve(options))));
  after(() => shared.stop());
  return shared;
}
