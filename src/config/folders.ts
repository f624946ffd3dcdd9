import { isAbsolute, join } from 'node:path';

const FOLDERS = { config: ['XDG_CONFIG_HOME', '.config'], data: ['XDG_DATA_HOME', '.local/share'] } as const;

export function homeFolder(env: NodeJS.ProcessEnv): string {
  try {
    return env.HOME || process.getBuiltinModule('node:os').userInfo().homedir;
  } catch {
    // In a container, the user may have no entry in /etc/passwd.
    return '/';
  }
}

/** The user's XDG base directory for config or for data. */
export function userFolder(kind: keyof typeof FOLDERS, env: NodeJS.ProcessEnv): string {
  const [variable, inHome] = FOLDERS[kind];
  const named = env[variable] ?? '';
  return isAbsolute(named) ? named : join(homeFolder(env), inHome);
}
