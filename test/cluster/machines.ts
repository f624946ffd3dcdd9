// Pinions that share only a database. Each instance and each command has a home and a copy of the config file of its own.
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { runsAt } from '../runs/site.ts';
import { bearer } from '../support/http.ts';
import { newDatabase } from '../support/postgres.ts';
import { eventually, ROOT, scratch, serve, writeTree } from '../support/processes.ts';
import { startCommand } from '../support/sign-in.ts';
import { withCalls } from '../support/tcl.ts';

export const OWNER = bearer('owner-secret');
export const withClock = (skewMs = 0) => ({
  NODE_OPTIONS: `--require ${join(import.meta.dirname, 'clock.cjs')}`,
  SKEW_MS: String(skewMs),
});

/** The config file has the server `s` of test/runs/ledger.mjs, besides `settings`. */
export async function machines(t, settings = {}) {
  const url = await newDatabase();
  const ledger = join(writeTree({ ledger: '' }), 'ledger');
  const s = { command: process.execPath, args: [join(ROOT, 'test/runs/ledger.mjs'), ledger] };
  const configFlag = (more) =>
    `--config=${join(writeTree({ 'config.json': { mcpServers: { s }, ...settings, ...more } }), 'config.json')}`;
  const calls = () => readFileSync(ledger, 'utf8').split('\n').slice(0, -1);
  const cli = (...words) =>
    startCommand(scratch(), [configFlag({}), ...words], { PINION_DATABASE_URL: url, USER: 'kim' }).ended;
  const approvals = async () => JSON.parse((await cli('approvals', 'list', '--json')).stdout);
  return {
    url,
    cli,
    calls,
    approvals,
    called: (line) => eventually(() => calls().includes(line), line),
    /** A call with `until: 'gate'` is answered once this has been called. */
    openGate: () => writeFileSync(join(ledger, '../gate'), ''),
    waiting: () => eventually(async () => (await approvals())[0], 'an approval'),
    token: async (name) => (await cli('token', 'create', name, '--rights=basic,gateway')).stdout.trim(),
    /** Its calls have the owner's token. */
    async serve({ args = [], env = {}, config = {}, folder = scratch(), ...options } = {}) {
      const server = await serve({
        args: [`--data-dir=${folder}`, configFlag(config), '--privileged', ...args],
        env: { PINION_DATABASE_URL: url, PINION_TOKEN: 'owner-secret', ...env },
        ...options,
      });
      t.after(server.stop);
      return Object.assign(withCalls(server, OWNER), { folder, runs: runsAt(server, OWNER) });
    },
  };
}
