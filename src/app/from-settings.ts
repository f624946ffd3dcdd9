// Turns settings into what the parts take.
import { join } from 'node:path';
import { userFolder } from '../config/folders.ts';
import type { Settings } from '../config/options.ts';
import type { DeclaredServer } from '../gateway/gateway.ts';
import type { ConfinementHost } from '../gateway/supervision/confinement.ts';
import type { Definition } from '../runs/schedules/definition.ts';
import type { OwnPaths } from '../sandbox/confine/mounts.ts';
import type { ScriptLimits } from '../scripting/engine/limits.ts';
import { databaseKeyFiles } from '../store/open.ts';
import type { Records } from './oversight/records.ts';

const KB = 2 ** 10;
const MB = 2 ** 20;

export function tclLimitsOf(settings: Settings): ScriptLimits {
  return {
    timeoutMs: settings.tclTimeoutMs,
    memoryBytes: settings.tclMemoryMb * MB,
    outputBytes: settings.tclOutputKb * KB,
    workers: settings.tclWorkers,
    queueLength: settings.tclQueue,
    requestBytes: settings.maxMessageMb * MB,
    calls: settings.tclCalls,
    sessions: settings.tclSessions,
    sessionIdleMs: settings.tclSessionIdleS * 1000,
    // Sessions never expire while they are used, so they must leave room for scripts to run.
    sessionBytes: Math.min(settings.tclSessionsMb, settings.maxMemoryMb / 2) * MB,
  };
}

/** Pinion's own files, which neither a shell nor a confined server may reach. */
export function ownPathsOf({ dataDir, configFile, auditLog, databaseUrl }: Settings): OwnPaths {
  const configFolder = join(userFolder('config', process.env), 'pinion');
  const files = [configFile, ...(auditLog.startsWith('/') ? [auditLog] : []), ...databaseKeyFiles(databaseUrl)];
  return { folders: [dataDir, configFolder], files };
}

/** `records` is a function, since the gateway is made before them. */
export function confinementHost(settings: Settings, records: () => Records): ConfinementHost {
  return {
    dataDir: settings.dataDir,
    ownPaths: (): OwnPaths => ownPathsOf(settings),
    refusedHost: (server: string, host: string): void =>
      records().recordRefusedHost(`(server ${server})`, host, 'confine.hosts'),
  };
}

export async function declaredSchedules({ rules: { schedules } }: Settings): Promise<Definition[]> {
  return schedules.length === 0 ? [] : (await import('../runs/schedules/definition.ts')).readDefinitions(schedules);
}

/** The servers of the config file. The code that reads them loads only if there are any. */
export async function declaredServers({ servers }: Settings): Promise<DeclaredServer[]> {
  return servers.length === 0 ? [] : (await import('../gateway/settings/declared.ts')).readDeclared(servers);
}
