import { createHash } from 'node:crypto';
import { runPinion, scratch } from './processes.ts';
import { ownServer } from './tcl.ts';

/** What the file of a token holds. */
export const tokenRecord = (name, secret, more = {}) => ({
  format: 1,
  name,
  sha256: createHash('sha256').update(secret).digest('hex'),
  rights: ['basic'],
  ...more,
});

/** A server that takes only tokens, and the command that manages them. */
export async function withTokens(t, { args = [], folder = scratch(), ...options } = {}) {
  const server = await ownServer(t, {
    ...options,
    args: [`--data-dir=${folder}`, '--privileged', '--anonymous=none', ...args],
  });
  const cli = (...words) => runPinion([`--data-dir=${folder}`, 'token', ...words]);
  return Object.assign(server, { cli, folder, create: (...words) => cli('create', ...words).stdout.trim() });
}
