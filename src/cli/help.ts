import { flagOf, OPTIONS, SETTING_NAMES } from './options.ts';

function table(rows: [string, string][]): string {
  const width = Math.max(...rows.map(([left]) => left.length));
  return rows.map(([left, right]) => `  ${left.padEnd(width)}  ${right}`).join('\n');
}

export function help(): string {
  const options = SETTING_NAMES.map((name): [string, string] => {
    const { value, help, fallback } = OPTIONS[name];
    const shown = typeof fallback === 'number' || typeof fallback === 'string' ? ` (${fallback})` : '';
    return [`--${flagOf(name)} ${value ?? ''}`, help + shown];
  });
  return `Usage: pinion [COMMAND] [OPTIONS]

An MCP server that runs Tcl in a sandbox.

Commands:
${table([
  ['server', 'Speak MCP on stdin and stdout (the default)'],
  ['serve', 'Speak MCP over HTTP, at / and /mcp'],
])}

Options:
${table([...options, ['--config FILE', 'Settings as JSON (~/.config/pinion/config.json)'], ['-h, --help', 'Show this help'], ['-V, --version', 'Show the version']])}

Each option is also a variable (--http-engine is PINION_HTTP_ENGINE) and a key in the config file.
PINION_TOKEN sets a bearer token with every right that is on.`;
}
