// One data folder and config file, on which a test starts and kills Pinion as often as it likes.
import assert from 'node:assert/strict';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { post } from '../support/http.ts';
import { toolCall } from '../support/messages.ts';
import { approvalsOn } from '../support/policy.ts';
import { eventually, runPinion, scratch, serve } from '../support/processes.ts';

export const hasEnded = ({ status }) => status !== 'running' && status !== 'waiting';

/** Short ways to follow runs, for whatever gives the whole result of a call. */
export function runsBy(result) {
  const look = async (run, timeout_ms = 0) => {
    const { structuredContent, content } = await result('bin__run_wait', { run, timeout_ms });
    return structuredContent ?? assert.fail(content[0].text);
  };
  const start = async (tool, args) => {
    const { structuredContent, content } = await result(tool, { ...args, background: true });
    return structuredContent?.run ?? assert.fail(content[0].text);
  };
  return {
    result,
    look,
    start,
    text: async (name, args = {}) => (await result(name, args)).content[0].text,
    js: (script, more = {}) => start('bin__js_execute', { script, ...more }),
    list: async (args = {}) => (await result('bin__run_list', args)).structuredContent.runs,
    end: (run) =>
      eventually(async () => {
        const view = await look(run, 5000);
        return hasEnded(view) && view;
      }, `the end of ${run}`),
  };
}

export function runsAt({ url }, headers = {}) {
  return runsBy(async (name, args) => {
    const { json, status } = await post(url, toolCall(name, args), headers);
    return json?.result ?? { content: [{ type: 'text', text: json?.error?.message ?? `HTTP ${status}` }] };
  });
}

export function site(t, settings = {}) {
  const home = scratch();
  const [folder, config, ledger] = ['data', 'config.json', 'ledger'].map((name) => join(home, name));
  const mcpServers = { s: { command: process.execPath, args: [join(import.meta.dirname, 'ledger.mjs'), ledger] } };
  const configure = (more) => writeFileSync(config, JSON.stringify({ mcpServers, ...more }));
  const flags = [`--data-dir=${folder}`, `--config=${config}`];
  const calls = () => readFileSync(ledger, 'utf8').split('\n').slice(0, -1);
  const recordPath = (run) => join(folder, 'runs', `${run}.json`);
  const record = (run) => JSON.parse(readFileSync(recordPath(run), 'utf8'));
  configure(settings);
  writeFileSync(ledger, '');
  return {
    home,
    folder,
    flags,
    configure,
    calls,
    record,
    recordPath,
    /** Makes time pass for a stored run, while no Pinion is up. */
    edit: (run, changes) => writeFileSync(recordPath(run), JSON.stringify({ ...record(run), ...changes })),
    approvals: approvalsOn(folder),
    cli: (...words) => runPinion([...flags, ...words]),
    /** A call with `until: GATE` is answered once the gate is open. */
    gate: JSON.stringify(join(home, 'gate')),
    openGate: () => writeFileSync(join(home, 'gate'), ''),
    called: (line) => eventually(() => calls().includes(line), line),
    asleep: (run) => eventually(() => record(run).status === 'waiting', `the sleep of ${run}`),
    async serve(args = [], options = {}) {
      const anonymous = args.some((arg) => arg.startsWith('--anonymous')) ? [] : ['--anonymous=basic,gateway'];
      const server = await serve({ args: [...flags, ...anonymous, ...args], ...options });
      t.after(server.stop);
      return Object.assign(server, runsAt(server));
    },
  };
}

export const sleeping = (ms) => `await new Promise((resolve) => setTimeout(resolve, ${ms}));`;
export const DAY_MS = 86_400_000;
export const FOR_HOURS = sleeping(DAY_MS / 2);
