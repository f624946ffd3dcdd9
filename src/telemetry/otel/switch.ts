// Decides whether OpenTelemetry is on. No other file of this folder is loaded unless it is.

export type Environment = Record<string, string | undefined>;
export type Signal = 'TRACES' | 'METRICS';

/** An empty variable counts as unset. */
export const variable = (env: Environment, name: string): string | undefined =>
  env[`OTEL_${name}`]?.trim() || undefined;

/** The default collector, on localhost, gets a signal only if its exporter is named. */
export function isExported(env: Environment, signal: Signal): boolean {
  const exporter = variable(env, `${signal}_EXPORTER`)?.toLowerCase();
  const endpoint = variable(env, `EXPORTER_OTLP_${signal}_ENDPOINT`) ?? variable(env, 'EXPORTER_OTLP_ENDPOINT');
  const isAsked = exporter === undefined ? endpoint !== undefined : exporter !== 'none';
  return isAsked && variable(env, 'SDK_DISABLED')?.toLowerCase() !== 'true';
}

export const wantsOtel = (env: Environment): boolean => isExported(env, 'TRACES') || isExported(env, 'METRICS');
