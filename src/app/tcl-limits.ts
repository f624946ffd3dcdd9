import type { Settings } from '../config/options.ts';
import type { ScriptLimits } from '../scripting/engine/limits.ts';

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
