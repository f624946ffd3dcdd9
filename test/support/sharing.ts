import { bearer, metricsOf } from './http.ts';
import { eventually, scratch, writeTree } from './processes.ts';
import { ownServer, withCalls } from './tcl.ts';
import { tokenRecord } from './tokens.ts';

export const MB = 2 ** 20;

/** A server whose anonymous caller has every right, as has `other`. */
export async function sharedByTwo(t, { args = [], folder = scratch(), ...options } = {}) {
  const rights = ['basic', 'gateway', 'shell', 'admin'];
  writeTree({ 'tokens/other.json': tokenRecord('other', 'secret', { rights }) }, folder);
  const flags = [`--data-dir=${folder}`, '--privileged', '--shell', `--anonymous=${rights}`, ...args];
  const server = await ownServer(t, { cwd: scratch(), ...options, args: flags });
  const usedMb = async () => /^pinion_memory_used_bytes (\d+)/m.exec(await metricsOf(server))[1] / MB;
  return Object.assign(server, {
    other: withCalls(server, bearer('secret')),
    usedMb,
    untilUsed: (check) => eventually(async () => check(await usedMb()), `memory in use: ${check}`),
  });
}
