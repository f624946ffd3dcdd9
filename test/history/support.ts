import assert from 'node:assert/strict';
import { bearer } from '../support/http.ts';
import { runPinion, scratch } from '../support/processes.ts';
import { ownServer, withCalls } from '../support/tcl.ts';

/** Commands and servers on one data folder. */
export function place(t, folder = scratch(), env = {}) {
  const cli = (...words) => runPinion([`--data-dir=${folder}`, ...words], { env: { USER: 'kim', ...env } });
  return {
    folder,
    cli,
    serve: (...args) => ownServer(t, { args: [`--data-dir=${folder}`, ...args], env }),
    /** Oldest first. */
    calls(...flags) {
      const { status, stdout, stderr } = cli('calls', '--json', ...flags);
      assert.equal(status, 0, stderr);
      return JSON.parse(stdout).reverse();
    },
    token: (name, ...flags) => cli('token', 'create', name, ...flags).stdout.trim(),
  };
}

export const as = (server, token) => withCalls(server, bearer(token));

export const brief = (records) => records.map(({ tool, outcome, reason }) => `${tool} ${reason ?? outcome}`);

export const total = (records) => records.reduce((sum, { count = 1 }) => sum + count, 0);
