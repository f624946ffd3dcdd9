import type { ServerConfig } from './format.ts';
import { expandConfig } from './secrets.ts';

/** A server whose variable is missing cannot start, and its settings count as they are written. */
function expanded(config: ServerConfig): ServerConfig {
  try {
    return expandConfig(config);
  } catch {
    return config;
  }
}

/** A hash of the settings that decide where a call goes, and as whom. They may hold secrets. */
export function destinationOf(config: ServerConfig): string {
  const { command, args, cwd, url, openapi, env = {}, headers = {} } = expanded(config);
  const text = JSON.stringify([
    command,
    args,
    cwd,
    url,
    openapi,
    Object.entries(env).sort(),
    Object.entries(headers).sort(),
  ]);
  return process.getBuiltinModule('node:crypto').createHash('sha256').update(text).digest('hex');
}
