// A team's policy of 100 rules. None decides the benchmark's echo, so each call is held against all that could.
const SERVERS = ['github', 'jira', 'slack', 'postgres', 'sentry', 'drive', 'stripe', 'k8s', 'wiki', 'mail'];
const SECRETS = ['*AKIA*', '*ghp_*', '*xoxb-*', '*sk_live_*', '*BEGIN * PRIVATE KEY*'];
const PRIVATE_PATHS = ['.env', '~/.ssh', '~/.aws', '*.{key,pem}', '/etc/**'];

const forServer = (id: string): object[] => [
  { tool: `mcp__${id}__delete_all`, action: 'deny' },
  { tool: [`mcp__${id}__get_*`, `mcp__${id}__list_*`], action: 'allow' },
  { tool: `mcp__${id}__*`, action: 'deny', callers: ['ci', 'jwt:guest-*'], annotations: { destructiveHint: true } },
  { tool: `mcp__${id}__update`, action: 'allow', when: { project: ['sandbox-*', 'test-?'] } },
  { tool: [`mcp__${id}__*`, `!mcp__${id}__search`], action: 'ask' },
  { tool: '*', action: 'allow', callers: [`${id}-admin`] },
  { tool: ['echo', 'bin__*'], action: 'deny', callers: [`${id}-bot*`] },
];

/** These fit both the tool and the caller, so only the arguments rule them out. */
const ON_EVERY_ECHO: object[] = [
  ...SECRETS.map((text) => ({ tool: '*', action: 'deny', when: { text } })),
  { tool: '*', action: 'deny', when: { path: PRIVATE_PATHS } },
  { tool: '*', action: 'ask', when: { environment: 'prod*' } },
  { tool: 'echo', action: 'deny', when: { text: ['rm *', 'sudo *'] } },
  { tool: 'echo', action: 'allow', callers: ['bench'], when: { text: 'status: *' } },
  { tool: 'ech*', action: 'ask', when: { text: 'hello * from {root,admin}' } },
];

export const HUNDRED_RULES: object[] = [
  ...SERVERS.flatMap(forServer),
  ...PRIVATE_PATHS.map((path) => ({ tool: ['read_file', 'search_files'], action: 'deny', when: { path } })),
  ...['build', 'dist', 'docs', 'test', 'tmp'].map((folder) => ({
    tool: ['write_file', 'edit_file'],
    action: 'allow',
    when: { path: `${folder}/**` },
  })),
  ...['git push', 'npm publish', 'docker', 'kubectl', 'terraform', 'ssh', 'curl', 'make deploy'].map((command) => ({
    tool: 'shell_*',
    action: 'ask',
    when: { command: `${command}*` },
  })),
  { tool: 'sbin__*', action: 'ask' },
  { tool: 'user__ops__*', action: 'deny', callers: ['anonymous'] },
  ...ON_EVERY_ECHO,
];
