import { spawn } from 'node:child_process';
import { createInterface } from 'node:readline';
import { UserError } from '../../base/user-error.ts';
import { type ToolResult, textOf } from '../../core/result.ts';
import { findServer, type Operation } from '../../gateway/admin/management.ts';
import { runMcpCommand } from '../../gateway/admin/tools.ts';
import type { Gateway } from '../../gateway/gateway.ts';
import type { ServerConfig } from '../../gateway/settings/format.ts';
import { inheritedEnvironment } from '../../sandbox/environment.ts';
import { logIn } from '../../sign-in/commands.ts';
import { logOutAsOperator } from '../../sign-in/log-out.ts';
import { askServers } from '../ask-servers.ts';
import { type Invocation, print, withApp } from '../command.ts';

const PASTE = `If the browser is on another machine, it ends at a page that does not load.
Paste that page's address here.`;

/** The address has been printed, so a browser that does not open costs nothing. */
function openBrowser(address: string): void {
  const browser = spawn(process.env.BROWSER || 'xdg-open', [address], {
    stdio: 'ignore',
    detached: true,
    env: inheritedEnvironment(),
  });
  browser.on('error', () => {}).unref();
}

function readPasted(paste: (text: string) => boolean): void {
  createInterface({ input: process.stdin }).on('line', (line) => {
    if (line.trim() === '' || paste(line)) return;
    void print(
      'That is not where this sign-in ended. Paste the whole address, with its code and state.',
      process.stderr,
    );
  });
}

/** A Pinion that does not know the server, as when it has another config file, answers with an error. */
async function askEach({ settings }: Invocation, operation: Operation, server_id: string): Promise<ToolResult[]> {
  const request = { operation, args: { server_id } };
  return (await askServers(settings, request, true).catch(() => [])) as ToolResult[];
}

async function tryServer(invocation: Invocation, gateway: Gateway, server_id: string): Promise<ToolResult> {
  const working = (await askEach(invocation, 'recheck', server_id)).find(({ isError }) => !isError);
  return working ?? runMcpCommand(gateway, { operation: 'recheck', args: { server_id } });
}

/** `mcp list` shows a running Pinion's servers, and this command knows only those of its own config file. */
async function explainUnknown(invocation: Invocation, gateway: Gateway, id: string, error: unknown): Promise<never> {
  if (!(error instanceof UserError) || gateway.find(id) || gateway.store.damaged.has(id)) throw error;
  const answers = await askEach(invocation, 'info', id);
  const source = answers.map(({ structuredContent }) => Object(structuredContent).declared_in).find(Boolean);
  const where = source ? `A running Pinion has it from ${source}. Give` : 'If it is in a config file, give';
  throw new UserError(`${error.message} ${where} that file with --config.`);
}

/** `pinion mcp login`. The tokens reach a running Pinion through the store. */
export function login(invocation: Invocation): Promise<number> {
  const { words, flags, settings } = invocation;
  const [id = ''] = words;
  return withApp(invocation, async ({ gateway, signIn }) => {
    const find = async (): Promise<ServerConfig> => findServer(gateway, { server_id: id }).config;
    const config = await find().catch((error: unknown) => explainUnknown(invocation, gateway, id, error));
    await logIn(await signIn.load(), config, settings.publicUrl, async (address, paste) => {
      await print(`To sign in to ${id}, open this address:\n\n${address}\n\n${PASTE}`);
      if (!flags['no-browser']) openBrowser(address);
      readPasted(paste);
    });
    await print(`Signed in to ${id}.`);
    const result = await tryServer(invocation, gateway, id);
    await (result.isError ? print(`pinion: ${textOf(result)}`, process.stderr) : print(textOf(result)));
    return result.isError ? 1 : 0;
  });
}

export function logout(invocation: Invocation): Promise<number> {
  const [id = ''] = invocation.words;
  const whom = { all: invocation.flags.all === true, caller: invocation.flags.caller as string | undefined };
  if (whom.all && whom.caller !== undefined)
    throw new UserError('--all includes every caller. Leave out it or --caller.');
  return withApp(invocation, async ({ gateway, signIn }) => {
    const outcome = await logOutAsOperator(await signIn.load(), gateway, id, whom).catch((error: unknown) =>
      explainUnknown(invocation, gateway, id, error),
    );
    await askEach(invocation, 'recheck', id);
    await print(outcome);
    return 0;
  });
}
