import { randomUUID } from 'node:crypto';
import { statSync } from 'node:fs';
import { join } from 'node:path';
import { App } from '../../app/app.ts';
import { declaredServers } from '../../app/from-settings.ts';
import { pathPolicyOf } from '../../app/workspace/paths.ts';
import { tokensIn } from '../../auth/tokens.ts';
import type { JsonObject } from '../../base/json.ts';
import type { Settings } from '../../config/options.ts';
import { type ToolResult, textOf } from '../../core/result.ts';
import type { Operation } from '../../gateway/admin/management.ts';
import { needsSignIn, runMcpCommand } from '../../gateway/admin/tools.ts';
import type { ServerConfig } from '../../gateway/settings/format.ts';
import { reachOf } from '../../gateway/settings/reach.ts';
import { chooseSandbox } from '../../shell/choose-sandbox.ts';
import { unusedSignIns } from '../../sign-in/log-out.ts';
import { createFile, removeFile } from '../../store/durable.ts';
import { askRunning } from '../../transport/control.ts';
import { loadUws, OFFICIAL_BUILD, uwsAdvice } from '../../transport/http/uws-binding.ts';
import { type Invocation, print, printJson } from '../command.ts';
import { closeOnSignals } from '../signals.ts';
import { table } from '../table.ts';

/** `run` returns what it found, or throws what is wrong: a failure if the check is `needed`, otherwise a warning. */
type Checkup = [name: string, needed: boolean, run: () => string | Promise<string>];

async function tryTool(settings: Settings, name: string, args: JsonObject): Promise<string> {
  const app = new App({ ...settings, auditLog: '', databaseUrl: '' });
  const result = await app.call(name, args).finally(app.close);
  if (result.isError) throw new Error(textOf(result));
  return textOf(result);
}

function checkEngine({ httpEngine }: Settings): string {
  const uws = httpEngine !== 'node' && loadUws(httpEngine === 'auto' ? [OFFICIAL_BUILD] : undefined);
  if (httpEngine === 'uws' && !uws) throw new Error(`No uWebSockets.js loads. ${uwsAdvice()}.`);
  return `${uws ? 'uWebSockets.js' : 'node:http'} on Node ${process.versions.node}`;
}

async function checkSandbox(settings: Settings): Promise<string> {
  const { warning } = chooseSandbox(pathPolicyOf(settings), { ...settings, sandbox: 'require' });
  if (settings.shell && settings.sandbox !== 'off') await tryTool(settings, 'shell_run', { command: 'true' });
  return warning ? `bubblewrap works, but ${warning}` : 'bubblewrap works';
}

async function checkRecords({ store, scripting, gateway }: App): Promise<string> {
  await store.ready();
  const mirrors = [scripting.userTools.store, gateway.store, tokensIn(store)];
  for (const mirror of mirrors) await mirror.rescan();
  const damaged = mirrors.flatMap((mirror) => [...mirror.damaged.values()]);
  if (damaged.length > 0) throw new Error(`${damaged.join(' ')} Mend it, or move it away.`);
  const [tools, servers, tokens] = mirrors.map(({ records }) => records.size);
  return `${tools} tools, ${servers} servers, ${tokens} tokens`;
}

async function checkDatabase(app: App): Promise<string> {
  const key = app.settings.databaseKey ? 'encrypted' : 'not encrypted, since PINION_DATABASE_KEY is not set';
  return `${await checkRecords(app)}; ${key}`;
}

async function checkDataFolder(app: App): Promise<string> {
  const { dataDir, databaseUrl } = app.settings;
  const probe = join(dataDir, `.doctor-${randomUUID()}`);
  await createFile(probe, '').catch(({ code }: NodeJS.ErrnoException) => {
    throw new Error(
      `${dataDir} cannot be written (${code}). Mend its permissions, free some space, or choose another with --data-dir.`,
    );
  });
  await removeFile(probe);
  const found = databaseUrl ? dataDir : `${dataDir}: ${await checkRecords(app)}`;
  const othersCanWrite = (statSync(dataDir).mode & 0o022) !== 0;
  if (othersCanWrite) throw new Error(`Others can write in ${dataDir}. Run chmod 700 on it.`);
  return found;
}

/** Goes through a Pinion that is running on the data folder, or directly if there is none. */
async function askServer(app: App, operation: Operation, server_id: string): Promise<ToolResult> {
  const request = { operation, args: { server_id } };
  const [running] = await askRunning(app.settings.dataDir, request, false);
  const result = (running as ToolResult | undefined) ?? (await runMcpCommand(app.gateway, request));
  if (needsSignIn(result)) throw new Error(textOf(result));
  if (result.isError) {
    // Only a running Pinion remembers a server's stderr and last error.
    const advice = running ? `See pinion mcp info ${server_id}, and mend` : 'Mend';
    throw new Error(`${textOf(result)} ${advice} it with pinion mcp add.`);
  }
  return result;
}

async function checkPin(app: App, id: string): Promise<void> {
  const damage = app.gateway.find(id)?.catalogKeeper.pin?.damage;
  if (damage) throw new Error(`Its pin is damaged, so all is withheld. ${damage} See pinion mcp diff ${id}.`);
  const result = await askServer(app, 'diff', id);
  const { withheld, instances = [] } = result.structuredContent as { withheld: string[]; instances?: string[] };
  if (withheld.length > 0) {
    throw new Error(`It differs from its pin, with ${withheld.length} withheld. See pinion mcp diff ${id}.`);
  }
  if (instances.length > 0) throw new Error(textOf(result));
}

async function checkServer(app: App, { id, pin }: ServerConfig): Promise<string> {
  const answer = await askServer(app, 'ping', id);
  if (pin) await checkPin(app, id);
  return textOf(answer);
}

/** `pinion doctor`: checks the machine, the data folder and each server. */
export async function doctor({ settings, flags }: Invocation): Promise<number> {
  const servers = await declaredServers(settings);
  const app = new App({ ...settings, runtime: 'wasm', auditLog: '' }, { servers });
  closeOnSignals(app);
  // The log is not opened, but must still be hidden from a confined server.
  app.settings.auditLog = settings.auditLog;
  const checkTcl = (runtime: Settings['runtime']) => (): Promise<string> =>
    tryTool({ ...settings, runtime }, 'bin__tcl_execute', { script: 'string cat "Tcl " [info patchlevel]' });
  const checkPty = (): Promise<string> =>
    tryTool({ ...settings, shell: true, sandbox: 'off' }, 'shell_run', { command: 'true' }).then(
      () => `${settings.shellProgram} runs on a pty`,
    );
  // A database that cannot be reached fails its own check.
  await app.store.ready()?.catch(() => {});
  const database: Checkup[] = settings.databaseUrl
    ? [['database', true, (): Promise<string> => checkDatabase(app)]]
    : [];
  const enabled = app.gateway.servers.map(({ config }) => config).filter(({ disabled }) => !disabled);
  const reaches = enabled.flatMap((config): Checkup[] => {
    const reach = reachOf(config);
    return reach === undefined ? [] : [[`reach of ${config.id}`, false, (): string => reach]];
  });
  // A folder that cannot be read fails its own check.
  const unused = await app.signIn
    .load()
    .then((signIns) => unusedSignIns(signIns, app.gateway))
    .catch(() => []);
  const checks: Checkup[] = [
    ['engine', settings.httpEngine === 'uws', (): string => checkEngine(settings)],
    ['wasm', true, checkTcl('wasm')],
    ['tclsh', settings.runtime === 'tcl', checkTcl('tcl')],
    ['pty', settings.shell, checkPty],
    ['sandbox', settings.shell && settings.sandbox !== 'off', (): Promise<string> => checkSandbox(settings)],
    ['data folder', true, (): Promise<string> => checkDataFolder(app)],
    ...database,
    ...enabled.map((config): Checkup => [`server ${config.id}`, true, (): Promise<string> => checkServer(app, config)]),
    ...reaches,
    ...unused.map((words): Checkup => ['sign-ins', false, (): Promise<string> => Promise.reject(new Error(words))]),
  ];
  const findings = await Promise.all(
    checks.map(async ([check, needed, run]) => {
      try {
        return { status: 'ok', check, detail: await run() };
      } catch (error) {
        return { status: needed ? 'FAIL' : 'warn', check, detail: (error as Error).message };
      }
    }),
  );
  await app.close();
  if (flags.json) await printJson({ findings });
  else await print(table(findings.map(Object.values)));
  return findings.some(({ status }) => status === 'FAIL') ? 1 : 0;
}
