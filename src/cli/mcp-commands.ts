// The commands that manage other servers, with their help.
import type { Operation } from '../gateway/admin/management.ts';
import { type Command, type Invocation, JSON_FLAG } from './command.ts';

function mcpCommand(operation: Operation, words: string, summary: string, more: Partial<Command> = {}): Command {
  const run = async (invocation: Invocation): Promise<number> =>
    (await import('./commands/mcp.ts')).mcp(operation, invocation);
  return { words, summary, run, ...more };
}

export const MCP_COMMANDS: Record<string, Command> = {
  'mcp add': mcpCommand('add', 'ID NAME -- [COMMAND…]', "Put another server's tools at mcp__ID__*", {
    details: `Examples:
  pinion mcp add files Files -- npx -y @modelcontextprotocol/server-filesystem /srv
  pinion mcp add web Web --url https://mcp.example.com/mcp --header 'Authorization: Bearer \${WEB_TOKEN}'
  pinion mcp add shop Shop --openapi https://shop.example.com/openapi.yaml`,
    flags: {
      description: { value: 'TEXT', help: 'What it is for' },
      env: { value: 'NAME=VALUE…', help: 'A variable for the command' },
      cwd: { value: 'FOLDER', help: 'Where the command runs (here)' },
      url: { value: 'URL', help: 'In place of a command: Streamable HTTP or SSE' },
      openapi: { value: 'FILE|URL', help: "A REST API's description; --url is then its base, if that is needed" },
      header: { value: '"Name: value"…', help: 'A header for the URL' },
      'oauth-client-id': { value: 'ID', help: 'A client that you registered; most servers need none' },
      'oauth-client-secret': { value: 'TEXT', help: 'Its secret, best as a reference to a variable' },
      'oauth-key-file': { value: 'FILE', help: 'Its private key in PEM, in place of a secret' },
      'oauth-key-id': { value: 'ID', help: "That key's id" },
      'oauth-client-metadata-url': { value: 'URL', help: 'A client metadata document that you publish' },
      'oauth-grant': { value: 'authorization_code|client_credentials', help: 'client_credentials needs no person' },
      'oauth-scope': { value: 'SCOPE,…', help: 'What to ask for, in place of what the server names' },
      'oauth-client-issuer': {
        value: 'URL',
        help: 'The authorization server that the client is for; a secret needs it',
      },
      'oauth-redirect-uri': { value: 'URL', help: 'The loopback redirect that the client is registered with' },
      'oauth-authorization-endpoint': { value: 'URL', help: "The sign-in page, in place of the provider's metadata" },
      'oauth-token-endpoint': { value: 'URL', help: 'Where tokens come from, likewise' },
      'oauth-revocation-endpoint': { value: 'URL', help: 'Where they are revoked, likewise' },
      'oauth-authorization-param': { value: 'NAME=VALUE…', help: 'A further parameter for the sign-in page' },
      'oauth-no-resource': { help: 'Send no resource parameter, which Entra refuses' },
      prefix: { value: 'TEXT', help: 'In place of mcp__ID__; may be empty' },
      allow: { value: 'TOOL,…', help: 'Only these tools; * is a wildcard' },
      deny: { value: 'TOOL,…', help: 'Never these tools' },
      era: { value: 'auto|handshake|stateless', help: 'Which kind of MCP it speaks; auto finds out' },
      scope: { value: 'shared|credential', help: 'credential: each gets a child or a session of its own' },
      disabled: { help: 'Keep it switched off' },
      confine: { help: 'Run the command in a sandbox, with a home of its own and no network' },
      read: { value: 'PATH…', help: 'A path that the confined command may read' },
      write: { value: 'PATH…', help: 'A path that it may read and write' },
      reach: { value: 'HOST,…', help: 'A host that it may connect to' },
      pin: { help: 'Withhold a tool that changes or appears later, until it is accepted' },
      'idle-s': { value: 'N', help: 'Stop it after this long unused (300); 0 keeps it running' },
      'timeout-ms': { value: 'N', help: 'How long a call may be quiet (600000, or what its script has left)' },
      'max-retries': { value: 'N', help: 'Restarts in a row before it is marked failed (3)' },
      'auto-start': { help: 'Changes nothing, since servers start by themselves' },
    },
  }),
  'mcp import': {
    words: 'FILE',
    summary: "Add the servers in an MCP host's settings",
    details: `HOST is claude-desktop, claude-code, cursor, vscode, windsurf, gemini, zed, codex or opencode.
The exit code is 1 if a server could not be imported.`,
    flags: {
      replace: { help: 'Update the servers that are here with other settings' },
      from: { value: 'HOST', help: 'Whose file it is, where its name and keys do not tell' },
      json: JSON_FLAG,
    },
    run: async (invocation: Invocation): Promise<number> =>
      (await import('./commands/mcp-import.ts')).mcpImport(invocation),
  },
  'mcp remove': mcpCommand('remove', 'ID', 'Stop a server and forget it', { flags: { force: { help: 'Always on' } } }),
  'mcp discard': mcpCommand('discard', 'NAME', 'Delete the homes or pin that were set aside under this name'),
  'mcp list': mcpCommand('list', '', 'List the servers', {
    flags: { detailed: { help: 'All that info shows' }, json: JSON_FLAG },
  }),
  'mcp info': mcpCommand('info', 'ID', "Show a server's state, restarts, last error and stderr", {
    flags: { json: JSON_FLAG },
  }),
  'mcp login': {
    words: 'ID',
    summary: 'Sign in to a remote server with OAuth',
    details: 'It waits for the browser to come back, or for the address where that ended to be pasted in.',
    flags: { 'no-browser': { help: 'Only print the address' } },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/mcp-login.ts')).login(invocation),
  },
  'mcp logout': {
    words: 'ID',
    summary: "Delete a remote server's tokens, and revoke them",
    details: 'Without a flag, it ends the sign-in of mcp login, and those made under earlier settings.',
    flags: {
      caller: { value: 'NAME', help: 'Sign out only this caller, of a server with --scope credential' },
      all: { help: 'Sign out every caller too' },
    },
    run: async (invocation: Invocation): Promise<number> =>
      (await import('./commands/mcp-login.ts')).logout(invocation),
  },
  'mcp connect': mcpCommand('connect', 'ID', 'Start a server, or revive one that has failed'),
  'mcp disconnect': mcpCommand('disconnect', 'ID', 'Stop a server until it is connected again'),
  'mcp restart': mcpCommand('restart', 'ID', 'Stop a server and start it again'),
  'mcp disable': mcpCommand('disable', 'ID', 'Switch a server off, and keep its settings'),
  'mcp enable': mcpCommand('enable', 'ID', 'Switch a disabled server on'),
  'mcp ping': mcpCommand('ping', 'ID', 'Ask a server whether it is alive'),
  'mcp diff': mcpCommand('diff', 'ID', "Show how a pinned server's tools have changed", { flags: { json: JSON_FLAG } }),
  'mcp accept': mcpCommand('accept', 'ID DIGEST', 'Accept the changes that mcp diff showed'),
};
