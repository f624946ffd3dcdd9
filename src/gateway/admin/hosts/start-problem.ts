import { existsSync } from 'node:fs';
import { resolve } from 'node:path';
import { findProgram } from '../../../sandbox/environment.ts';
import type { ServerConfig } from '../../settings/format.ts';
import { expandConfig, redact } from '../../settings/secrets.ts';

/** Why a server would not start here and now, as far as can be told without starting it. */
export function startProblem(config: ServerConfig): string | undefined {
  if (config.disabled) return undefined;
  let expanded: ServerConfig;
  try {
    expanded = expandConfig(config);
  } catch (error) {
    return (error as Error).message;
  }
  const { command, cwd = '.', env, openapi } = expanded;
  if (openapi?.startsWith('/') && !existsSync(openapi)) return `its description ${config.openapi} does not exist`;
  if (command === undefined) return undefined;
  if (!existsSync(cwd)) return `its folder ${config.cwd} does not exist`;
  const folders = command.includes('/') ? ['.'] : (env?.PATH ?? process.env.PATH ?? '').split(':');
  if (folders.some((folder) => findProgram(resolve(cwd, folder, command)))) return undefined;
  return redact(`its command ${config.command} was not found`, config);
}
