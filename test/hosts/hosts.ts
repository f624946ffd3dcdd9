// How each host is pointed at the scripted model and at Pinion. The commands that add Pinion are those of docs/hosts.md.
import { ANTHROPIC, CHAT, GEMINI, RESPONSES } from './model.ts';

export const TOKEN = 'made-up-token';
const KEY = 'made-up-key';
const words = (text) => text.split(' ');

export const HOSTS = {
  'Claude Code': {
    api: ANTHROPIC,
    command: 'claude',
    prefix: 'mcp__pinion__',
    env: (model) => ({
      ANTHROPIC_BASE_URL: model,
      ANTHROPIC_API_KEY: KEY,
      CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC: '1',
    }),
    files: () => ({}),
    stdio: (command) => [...words('mcp add -s user pinion --'), ...command],
    HTTP: (url) => [
      ...words(`mcp add -s user --transport http pinion ${url} --header`),
      `Authorization: Bearer ${TOKEN}`,
    ],
    run: words('-p go --allowedTools mcp__pinion'),
    defersTools: true,
    startsWithoutSlowServers: true,
    cutsSilentCallsOver: ['HTTP'],
  },
  Codex: {
    api: RESPONSES,
    command: 'codex',
    prefix: '',
    env: () => ({ MODEL_KEY: KEY, PINION_TOKEN: TOKEN }),
    files: (model) => ({
      '.codex/config.toml': `model = "scripted"
model_provider = "scripted"
[model_providers.scripted]
name = "scripted"
base_url = "${model}/v1"
env_key = "MODEL_KEY"
wire_api = "responses"
`,
    }),
    stdio: (command) => [...words('mcp add pinion --'), ...command],
    HTTP: (url) => words(`mcp add pinion --url ${url} --bearer-token-env-var PINION_TOKEN`),
    run: words('exec --skip-git-repo-check -c mcp_servers.pinion.default_tools_approval_mode="approve" go'),
    startsWithoutSlowServers: true,
    listsOnce: true,
  },
  'Gemini CLI': {
    api: GEMINI,
    command: 'gemini',
    prefix: 'mcp_pinion_',
    env: (model) => ({ GOOGLE_GEMINI_BASE_URL: model, GEMINI_API_KEY: KEY, GEMINI_CLI_TRUST_WORKSPACE: 'true' }),
    files: () => ({
      '.gemini/settings.json': {
        security: { auth: { selectedType: 'gemini-api-key' } },
        privacy: { usageStatisticsEnabled: false },
      },
    }),
    stdio: ([program, ...args]) => [...words('mcp add -s user --trust pinion'), program, '--', ...args],
    HTTP: (url) => [...words(`mcp add -s user --trust -t http pinion ${url} -H`), `Authorization: Bearer ${TOKEN}`],
    run: words('-m gemini-2.5-pro -p go'),
  },
  opencode: {
    api: CHAT,
    command: 'opencode',
    prefix: 'pinion_',
    env: () => ({
      OPENCODE_DISABLE_MODELS_FETCH: '1',
      OPENCODE_DISABLE_AUTOUPDATE: '1',
      OPENCODE_DISABLE_DEFAULT_PLUGINS: '1',
    }),
    files: (model) => ({
      '.config/opencode/opencode.json': {
        model: 'scripted/m',
        provider: {
          scripted: {
            npm: '@ai-sdk/openai-compatible',
            options: { baseURL: `${model}/v1`, apiKey: KEY },
            models: {
              m: { tool_call: true, attachment: true, modalities: { input: ['text', 'image'], output: ['text'] } },
            },
          },
        },
      },
    }),
    stdio: (command) => [...words('mcp add pinion --'), ...command],
    HTTP: (url) => [...words(`mcp add pinion --url ${url} --header`), `Authorization=Bearer ${TOKEN}`],
    run: words('run --title t go'),
    cutsSilentCallsOver: ['stdio', 'HTTP'],
  },
};
