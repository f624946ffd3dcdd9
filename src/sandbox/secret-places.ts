// The usual places of credentials. Files that builds also need as configuration are not among them.
import { isAbsolute, join } from 'node:path';

export const SECRETS_IN_HOME: readonly string[] = [
  '.ssh',
  '.gnupg',
  '.aws',
  '.azure',
  '.kube',
  '.docker',
  '.netrc',
  '.npmrc',
  '.pypirc',
  '.pgpass',
  '.git-credentials',
  '.password-store',
  '.vault-token',
  '.cargo/credentials.toml',
  '.cargo/credentials',
  '.config/git/credentials',
  '.claude/.credentials.json',
  '.codex/auth.json',
  '.gem/credentials',
  '.local/share/gem/credentials',
  '.terraform.d/credentials.tfrc.json',
  '.cache/huggingface/token',
  '.cache/huggingface/stored_tokens',
  '.huggingface/token',
  '.config/gcloud',
  '.config/gh',
  '.config/google-chrome',
  '.config/chromium',
  '.mozilla',
  '.local/share/keyrings',
  '.local/share/tcl-mcp-server',
];

/** Folders of HOME, and the variable that moves each. */
const MOVED_BY: Record<string, string> = {
  '.config': 'XDG_CONFIG_HOME',
  '.cache': 'XDG_CACHE_HOME',
  '.local/share': 'XDG_DATA_HOME',
  '.cargo': 'CARGO_HOME',
  '.claude': 'CLAUDE_CONFIG_DIR',
  '.codex': 'CODEX_HOME',
  '.cache/huggingface': 'HF_HOME',
};

/** Each secret's place in HOME, and any to which a variable moves it. */
export function secretPlaces(home: string, env: NodeJS.ProcessEnv): string[] {
  const moved = Object.entries(MOVED_BY).flatMap(([folder, variable]) => {
    const place = env[variable] ?? '';
    const names = isAbsolute(place) ? SECRETS_IN_HOME.filter((name) => name.startsWith(`${folder}/`)) : [];
    return names.map((name) => join(place, name.slice(folder.length)));
  });
  return [...SECRETS_IN_HOME.map((name) => join(home, name)), ...moved];
}
