#!/usr/bin/env node
import { writeSync } from 'node:fs';
import { VERSION } from '../product.ts';
import { Server } from '../server.ts';
import { UserError } from '../user-error.ts';
import { parseArguments } from './arguments.ts';
import { help } from './help.ts';
import { loadSettings, ownerToken } from './settings.ts';

async function main(): Promise<void> {
  const { flags, words } = parseArguments(process.argv.slice(2));
  const [command = 'server', ...extra] = words;
  if (flags.help || command === 'help') return console.log(help());
  if (flags.version) return console.log(`pinion ${VERSION}`);
  if (command !== 'server' && command !== 'serve')
    throw new UserError(`Unknown command "${command}". See pinion --help.`);
  if (extra.length > 0) throw new UserError(`${command} takes no argument, but got "${extra[0]}". See pinion --help.`);

  const server = new Server(await loadSettings(flags, process.env));
  if (command === 'serve') {
    const { url, engine } = await server.serveHttp(ownerToken(process.env));
    // Not console.error, which takes a tenth of the start-up time to build its stream.
    writeSync(2, `pinion ${VERSION} listening on ${url} (${engine})\n`);
  } else {
    await server.serveStdio();
    process.exit();
  }
}

main().catch((error: unknown) => {
  console.error('pinion:', error instanceof UserError ? error.message : error);
  process.exit(1);
});
