// The table of commands, with their help. Most load their code only when they run, to keep start-up fast.
import type { Operation } from '../gateway/management.ts';
import type { Command, CommandFlag, Invocation } from './command.ts';
import { serve, serveStdio } from './commands/serve.ts';

const JSON_FLAG: CommandFlag = { help: 'Print JSON' };
const FILTER_FLAGS: Record<string, CommandFlag> = {
  namespace: { value: 'NAME', short: 'n', help: 'Only bin, sbin, docs, core, xmcp, user, or user:NAME' },
  filter: { value: 'TEXT', short: 'f', help: 'Only tools with this in their name or description' },
};

function mcpCommand(operation: Operation, words: string, summary: string, more: Partial<Command> = {}): Command {
  const run = async (invocation: Invocation): Promise<number> =>
    (await import('./commands/mcp.ts')).mcp(operation, invocation);
  return { words, summary, run, ...more };
}

export const COMMANDS: Record<string, Command> = {
  server: { words: '', summary: 'Speak MCP on stdin and stdout (the default)', run: serveStdio },
  serve: { words: '', summary: 'Speak MCP over HTTP, at / and /mcp', run: serve },
  run: {
    words: 'TOOL [ARGS…]',
    summary: 'Call a tool and print its result',
    details: `TOOL may be the last part of a name. ARGS is a JSON object, key=value pairs, or - to read JSON from stdin.
The exit code is 1 if the call fails.

Examples:
  pinion run tcl_execute '{"script": "expr {2 + 2}"}'
  pinion run search_tools query=json,limit=3`,
    flags: { json: { help: 'Print the whole result as JSON' } },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/run.ts')).run(invocation),
  },
  list: {
    words: '',
    summary: 'List the tools',
    flags: { ...FILTER_FLAGS, json: JSON_FLAG },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/list.ts')).list(invocation),
  },
  info: {
    words: 'TOOL',
    summary: "Show a tool's description and parameters",
    flags: { json: JSON_FLAG },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/info.ts')).info(invocation),
  },
  types: {
    words: '',
    summary: 'Print the tools as TypeScript declarations, for scripts',
    details: `Example:
  pinion types > pinion.d.ts`,
    flags: FILTER_FLAGS,
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/types.ts')).types(invocation),
  },
  'mcp add': mcpCommand('add', 'ID NAME -- [COMMAND…]', "Put another server's tools at mcp__ID__*", {
    details: `Examples:
  pinion mcp add files Files -- npx -y @modelcontextprotocol/server-filesystem /srv
  pinion mcp add web Web --url https://mcp.example.com/mcp --header 'Authorization: Bearer \${WEB_TOKEN}'`,
    flags: {
      description: { value: 'TEXT', help: 'What it is for' },
      env: { value: 'NAME=VALUE…', help: 'A variable for the command' },
      cwd: { value: 'FOLDER', help: 'Where the command runs (here)' },
      url: { value: 'URL', help: 'In place of a command: Streamable HTTP or SSE' },
      header: { value: '"Name: value"…', help: 'A header for the URL' },
      prefix: { value: 'TEXT', help: 'In place of mcp__ID__; may be empty' },
      allow: { value: 'TOOL,…', help: 'Only these tools; * is a wildcard' },
      deny: { value: 'TOOL,…', help: 'Never these tools' },
      era: { value: 'auto|handshake|stateless', help: 'Which kind of MCP it speaks; auto finds out' },
      disabled: { help: 'Keep it switched off' },
      'idle-s': { value: 'N', help: 'Stop it after this long unused (300); 0 keeps it running' },
      'timeout-ms': { value: 'N', help: 'Time limit of a request (30000)' },
      'max-retries': { value: 'N', help: 'Restarts in a row before it is marked failed (3)' },
      'auto-start': { help: 'Always on' },
    },
  }),
  'mcp import': {
    words: 'FILE',
    summary: "Add the servers in an MCP host's settings",
    details: `HOST is claude-desktop, claude-code, cursor, vscode, windsurf, gemini, zed or codex.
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
  'mcp list': mcpCommand('list', '', 'List the servers', {
    flags: { detailed: { help: 'All that info shows' }, json: JSON_FLAG },
  }),
  'mcp info': mcpCommand('info', 'ID', "Show a server's state, restarts, last error and stderr", {
    flags: { json: JSON_FLAG },
  }),
  'mcp connect': mcpCommand('connect', 'ID', 'Start a server, or revive one that has failed'),
  'mcp disconnect': mcpCommand('disconnect', 'ID', 'Stop a server until it is connected again'),
  'mcp restart': mcpCommand('restart', 'ID', 'Stop a server and start it again'),
  'mcp disable': mcpCommand('disable', 'ID', 'Switch a server off, and keep its settings'),
  'mcp enable': mcpCommand('enable', 'ID', 'Switch a disabled server on'),
  'mcp ping': mcpCommand('ping', 'ID', 'Ask a server whether it is alive'),
  'token create': {
    words: 'NAME',
    summary: 'Make a bearer token, and print it once',
    flags: {
      rights: { value: 'RIGHT,…', help: 'Of basic, gateway, shell and admin (basic)' },
      tools: { value: 'GLOB,…', help: 'Only these tools; * is a wildcard, and ! denies' },
      expires: { value: 'TIME', help: 'Such as 12h or 30d' },
    },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/token.ts')).create(invocation),
  },
  'token list': {
    words: '',
    summary: 'List the tokens',
    flags: { json: JSON_FLAG },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/token.ts')).list(invocation),
  },
  'token revoke': {
    words: 'NAME',
    summary: 'End a token, and what it has open',
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/token.ts')).revoke(invocation),
  },
  doctor: {
    words: '',
    summary: 'Check this machine and the data folder, and say how to mend what is wrong',
    details: 'The exit code is 1 if something that these settings need is wrong.',
    flags: { json: JSON_FLAG },
    run: async (invocation: Invocation): Promise<number> => (await import('./commands/doctor.ts')).doctor(invocation),
  },
  check: {
    words: '[COMMAND]',
    summary: "Check the config file, or give the blocklist's verdict on a shell command",
    details: 'Nothing is run. The exit code is 1 if the file is not valid, or the command would be refused.',
    run: async (invocation: Invocation): Promise<number> =>
      invocation.words.length === 0
        ? (await import('./commands/check-config.ts')).checkConfig(invocation)
        : (await import('./commands/check.ts')).check(invocation),
  },
  import: {
    words: '[FOLDER]',
    summary: 'Copy what tcl-mcp-server saved, leaving its folder as it is',
    details: 'FOLDER is ~/.local/share/tcl-mcp-server by default. Nothing that is already here is replaced.',
    flags: { json: JSON_FLAG },
    run: async (invocation: Invocation): Promise<number> =>
      (await import('./commands/import.ts')).importCommand(invocation),
  },
};
