import { execFile } from 'node:child_process';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { auditLog } from './audit.ts';
import { cleanEnv, eventually, PINION, scratch } from './processes.ts';
import { ownServer } from './tcl.ts';

/** A config file with a rule on each line, from the second on. */
export function policyFile(rules, path = join(scratch(), 'config.json')) {
  writeFileSync(path, `{"policy": [\n${rules.map((rule) => JSON.stringify(rule)).join(',\n')}\n]}\n`);
  return path;
}

/** The approvals commands on a data folder. They do not block, so that a server in this process can answer. */
export function approvalsOn(folder) {
  const cli = (...words) =>
    new Promise((resolve) => {
      const args = [...PINION, `--data-dir=${folder}`, 'approvals', ...words];
      const options = { env: cleanEnv({ USER: 'kim' }), maxBuffer: 2 ** 28 };
      execFile(process.execPath, args, options, (error, stdout, stderr) =>
        resolve({ status: error?.code ?? 0, stdout, stderr }),
      );
    });
  const list = async () => JSON.parse((await cli('list', '--json')).stdout);
  const waiting = (count = 1) =>
    eventually(async () => {
      const views = await list();
      return views.length === count && views;
    }, `${count} approvals`);
  /** Answers the one call that waits, and gives what was shown of it. */
  const answer = async (word) => {
    const [view] = await waiting();
    await cli(word, view.id);
    return view;
  };
  return { cli, list, waiting, answer };
}

export async function withPolicy(t, rules, { args = [], folder = scratch(), ...options } = {}) {
  const config = policyFile(rules);
  const audit = auditLog();
  const flags = [`--config=${config}`, `--data-dir=${folder}`, audit.flag, ...args];
  const server = await ownServer(t, { ...options, args: flags });
  const reloads = () => server.stderr.match(/reloaded/g)?.length ?? 0;
  const reload = async (next) => {
    const before = reloads();
    policyFile(next, config);
    server.child.kill('SIGHUP');
    await eventually(() => reloads() > before);
  };
  return Object.assign(server, { config, audit, folder, reload, approvals: approvalsOn(folder) });
}
