import { flagOf, OPTIONS, SETTING_NAMES } from '../config/options.ts';
import type { Command } from './command.ts';
import { COMMANDS } from './commands.ts';
import { table } from './table.ts';

const INDENT = '  ';

export function commandHelp(program: string, name: string, { words, summary, details, flags = {} }: Command): string {
  const rows = Object.entries(flags).map(([flag, { short, value = '', help }]) => [
    `${short ? `-${short}, ` : ''}--${flag} ${value}`,
    help,
  ]);
  return [
    `Usage: ${[program, name, '[OPTIONS]', words].join(' ').trimEnd()}`,
    `${summary}.`,
    details,
    rows.length > 0 ? `Options:\n${table(rows, INDENT)}` : undefined,
    rows.length > 0 ? `${program} --help lists the settings, which every command takes.` : settingsHelp(),
  ]
    .filter(Boolean)
    .join('\n\n');
}

function settingsHelp(): string {
  const rows = SETTING_NAMES.map((name) => {
    const { value = '', help, fallback } = OPTIONS[name];
    const showsDefault = typeof fallback === 'number' || (typeof fallback === 'string' && fallback !== '');
    return [`--${flagOf(name)} ${value}`, showsDefault ? `${help} (${fallback})` : help];
  });
  const others = [
    ['--config FILE', 'Settings as JSON (~/.config/pinion/config.json)'],
    ['-h, --help', 'Show this help, or that of a command'],
    ['-V, --version', 'Show the version'],
  ];
  return `Settings:
${table([...rows, ...others], INDENT)}

Each setting is also a variable (--http-engine is PINION_HTTP_ENGINE) and a key in the config file.
PINION_TOKEN sets a bearer token with every right that is on.
PINION_DATABASE_KEY encrypts what is stored in the database.`;
}

function firstSteps(program: string): string[][] {
  return [
    [program, 'The command to give your MCP host; it speaks on stdio'],
    [`${program} --shell`, 'The same, with a sandboxed shell and file tools'],
    [`${program} mcp import FILE`, "Put the servers in a host's settings behind it"],
    [`${program} mcp add ID NAME -- COMMAND`, 'Put one more there'],
    [`${program} run js_execute 'script=return 6 * 7'`, 'Try a tool'],
    [`${program} serve`, 'Serve HTTP, with a console for your browser'],
    [`${program} doctor`, 'Find out what is wrong'],
  ];
}

export function help(program: string): string {
  const commands = Object.entries(COMMANDS).map(([name, { words, summary }]) => [`${name} ${words}`, summary]);
  return `Usage: ${program} [COMMAND] [OPTIONS]

One MCP server in front of your other servers and APIs. A model finds their tools by search, and chains them in
sandboxed JavaScript or Tcl.

To begin:
${table(firstSteps(program), INDENT)}

Commands:
${table(commands, INDENT)}

${settingsHelp()}`;
}
