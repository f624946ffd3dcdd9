// The usual places of credentials. Files that builds also need as configuration are not among them.
import { isAbsolute, join } from 'node:path';
import { isWithin } from './path-policy.ts';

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
  '.postgresql/postgresql.key',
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
  '.mcp.json',
  '.cursor/mcp.json',
  '.vscode/mcp.json',
  '.gemini/settings.json',
  '.gemini/.env',
  '.codex/config.toml',
  'opencode.json',
  'opencode.jsonc',
  '.claude.json',
  '.claude.json.backup',
  '.claude/.claude.json',
  '.claude/backups',
  '.claude/settings.json',
  '.claude/projects',
  '.codex/sessions',
  '.gemini/oauth_creds.json',
  '.gemini/mcp-oauth-tokens.json',
  '.codeium/windsurf/mcp_config.json',
  '.config/Claude',
  '.config/Code',
  '.config/Cursor',
  '.config/zed/settings.json',
  '.config/opencode',
  '.config/github-copilot',
  '.local/share/opencode',
  '.mcp-auth',
  '.bashrc',
  '.bash_profile',
  '.profile',
  '.zshrc',
  '.zshenv',
  '.zprofile',
  '.xonshrc',
  '.config/fish',
  '.config/environment.d',
  '.env',
  '.bash_history',
  '.zsh_history',
  '.local/share/fish',
  '.python_history',
  '.node_repl_history',
  '.psql_history',
  '.mysql_history',
  '.my.cnf',
  '.s3cfg',
  '.config/rclone',
  '.config/sops',
  '.config/op',
  '.config/glab-cli',
  '.config/containers/auth.json',
  '.config/BraveSoftware',
  '.config/microsoft-edge',
  '.thunderbird',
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

/** A secret is not hidden if the settings grant it, or a path inside it. */
export function withoutGranted(secrets: string[], granted: string[]): string[] {
  return [...new Set(secrets)].filter((secret) => !granted.some((path) => isWithin(path, secret)));
}
