import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import type { App } from '../../app/app.ts';
import { createPinion } from '../../app/create.ts';
import { pathPolicyOf } from '../../app/paths.ts';
import { tokenStore } from '../../auth/tokens.ts';
import type { JsonObject } from '../../base/json.ts';
import type { Settings } from '../../config/options.ts';
import type { ToolResult } from '../../core/result.ts';
import { textOf } from '../../core/result.ts';
import { runMcpCommand } from '../../gateway/tools.ts';
import { sandboxCommand, sandboxProblem } from '../../sandbox/bubblewrap.ts';
import { createFile, removeFile } from '../../store/durable.ts';
import { askRunning } from '../../transport/control.ts';
import { loadUws, OFFICIAL_BUILD } from '../../transport/http/uws-binding.ts';
import { type Invocation, print, printJson } from '../command.ts';
import { table } from '../table.ts';

/** It gives what it found, or throws what is wrong and how to mend it. That is a failure only where it is `needed`. */
type Examination = [name: string, needed: boolean, examine: () => string | Promise<string>];

async function tryTool(settings: Settings, name: string, args: JsonObject): Promise<string> {
  const app = createPinion({}, { settings: { ...settings, auditLog: '' } });
  const result = await app.call(name, args).finally(app.close);
  if (result.isError) throw new Error(textOf(result));
  return textOf(result);
}

function engine(): string {
  if (loadUws()) return `uWebSockets.js on Node ${process.versions.node}`;
  throw new Error(
    `No uWebSockets.js loads, so the slower node:http serves. Run "npm install ${OFFICIAL_BUILD}" beside Pinion.`,
  );
}

function sandbox(settings: Settings): string {
  const problem = sandboxProblem(sandboxCommand(pathPolicyOf(settings), settings));
  if (problem) throw new Error(`${problem}.`);
  return 'bubblewrap works';
}

async function dataFolder({ settings: { dataDir }, scripting, gateway }: App): Promise<string> {
  const probe = join(dataDir, `.doctor-${randomUUID()}`);
  await createFile(probe, '').catch(({ code }: NodeJS.ErrnoException) => {
    throw new Error(
      `${dataDir} cannot be written (${code}). Mend its permissions, free some space, or choose another with --data-dir.`,
    );
  });
  await removeFile(probe);
  const stores = [scripting.userTools.store, gateway.store, tokenStore(dataDir)];
  for (const store of stores) store.refresh();
  const damaged = stores.flatMap((store) => [...store.damaged.values()]);
  if (damaged.length > 0) throw new Error(`${damaged.join(' ')} Mend it, or move it away.`);
  if (statSync(dataDir).mode & 0o022) throw new Error(`Others can write in ${dataDir}. Run chmod 700 on it.`);
  const [tools, servers, tokens] = stores.map(({ records }) => records.size);
  return `${dataDir}: ${tools} tools, ${servers} servers, ${tokens} tokens`;
}

async function child(app: App, server_id: string): Promise<string> {
  const request = { operation: 'ping', args: { server_id } } as const;
  const [running] = await askRunning(app.settings.dataDir, request, false);
  const result = (running as ToolResult | undefined) ?? (await runMcpCommand(app.gateway, request));
  if (result.isError)
    throw new Error(`${textOf(result)} See pinion mcp info ${server_id}, and mend it with pinion mcp add.`);
  return textOf(result);
}

export async function doctor({ settings, flags }: Invocation): Promise<number> {
  const app = createPinion({}, { settings: { ...settings, runtime: 'wasm', auditLog: '' } });
  const tcl = (runtime: Settings['runtime']) => (): Promise<string> =>
    tryTool({ ...settings, runtime }, 'bin__tcl_execute', { script: 'string cat "Tcl " [info patchlevel]' });
  const pty = (): Promise<string> =>
    tryTool({ ...settings, shell: true, sandbox: 'off' }, 'shell_run', { command: 'true' }).then(
      () => `${settings.shellProgram} runs on a pty`,
    );
  const examinations: Examination[] = [
    ['engine', settings.httpEngine === 'uws', engine],
    ['wasm', true, tcl('wasm')],
    ['tclsh', settings.runtime === 'tcl', tcl('tcl')],
    ['pty', settings.shell, pty],
    ['sandbox', settings.shell && settings.sandbox !== 'off', (): string => sandbox(settings)],
    ['data folder', true, (): Promise<string> => dataFolder(app)],
    ...app.gateway.children.map(
      ({ config: { id } }): Examination => [`server ${id}`, true, (): Promise<string> => child(app, id)],
    ),
  ];
  const findings = await Promise.all(
    examinations.map(async ([check, needed, examine]) => {
      try {
        return { status: 'ok', check, detail: await examine() };
      } catch (error) {
        return { status: needed ? 'FAIL' : 'warn', check, detail: (error as Error).message };
      }
    }),
  );
  await app.close();
  await (flags.json ? printJson({ findings }) : print(table(findings.map(Object.values))));
  return findings.some(({ status }) => status === 'FAIL') ? 1 : 0;
}
