import { spawnSync } from 'node:child_process';
import { post } from './http.ts';
import { toolCall } from './messages.ts';
import { needs } from './needs.ts';

export const SHELL = ['--shell', '--anonymous=basic,shell'];

export const needsSandbox = needs(spawnSync('bwrap', ['--bind', '/', '/', 'true']).status === 0, 'bubblewrap');

/** Short ways to use a server's shell. Each gives the structured result, or `{ refusal }`. */
export function shellOf(server, session = undefined, headers = {}) {
  const call = async (name, args) => {
    const { result } = (await post(server.url, toolCall(name, { session, ...args }), headers)).json;
    return result.structuredContent ?? { refusal: result.content[0].text };
  };
  const run = (command, more = {}) => call('shell_run', { command, ...more });
  return {
    run,
    input: (args = {}) => call('shell_input', args),
    close: () => call('shell_close', {}),
    /** The exit code and the output. */
    brief: (command) => run(command).then((result) => [result.exit_code, result.output ?? result.refusal]),
    /** Starts a command, and waits until it has printed something. */
    async begin(command, expected) {
      let result = await run(command, { timeout: 0.05 });
      for (let seen = result.output; !seen.includes(expected); seen += result.output) {
        if (result.status !== 'running') throw new Error(`It ended with ${JSON.stringify(seen)}`);
        result = await call('shell_input', { timeout: 0.05 });
      }
      return result;
    },
  };
}
