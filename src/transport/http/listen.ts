import { UserError } from '../../base/user-error.ts';
import type { Engine, HttpCall, Listening } from './engine.ts';
import { nodeEngine } from './node-engine.ts';
import { MCP_PATHS } from './routes.ts';
import { loadUws, OFFICIAL_BUILD, uwsAdvice } from './uws-binding.ts';

export const ENGINE_CHOICES = ['auto', 'uws', 'node'] as const;

export interface ListenSettings {
  host: string;
  port: number;
  httpEngine: (typeof ENGINE_CHOICES)[number];
}

export interface HttpServer extends Listening {
  url: string;
  engine: string;
}

const NO_SUCH_ADDRESS = 'this machine has no such address. Choose another with --host';
const CAUSES: Record<string, string> = {
  EADDRINUSE: 'the port is already in use. Stop the program that has it, or choose another with --port',
  EACCES: 'this user may not use that port. Choose one above 1023 with --port',
  EADDRNOTAVAIL: NO_SUCH_ADDRESS,
  ENOTFOUND: NO_SUCH_ADDRESS,
  EAI_AGAIN: NO_SUCH_ADDRESS,
};

async function chooseEngine(choice: ListenSettings['httpEngine']): Promise<Engine> {
  // The build from npm leaves some right requests unanswered and misreads some wrong ones, so it must be asked for.
  const uws = choice === 'node' ? undefined : loadUws(choice === 'auto' ? [OFFICIAL_BUILD] : undefined);
  if (uws) return (await import('./uws-engine.ts')).uwsEngine(uws, MCP_PATHS);
  if (choice === 'uws') {
    throw new UserError(
      `No build of uWebSockets.js loads on Node ${process.versions.node} here. ` +
        `${uwsAdvice()}, or use --http-engine node.`,
    );
  }
  return nodeEngine;
}

/** Starts an HTTP server. If that fails, the error says what to change. */
export async function listen(
  { host, port, httpEngine }: ListenSettings,
  handler: (call: HttpCall) => void,
): Promise<HttpServer> {
  const engine = await chooseEngine(httpEngine);
  const urlHost = host.includes(':') ? `[${host}]` : host;
  try {
    const listening = await engine.listen(host, port, handler);
    return { ...listening, url: `http://${urlHost}:${listening.port}`, engine: engine.name };
  } catch (error) {
    const { code = '', message } = error as NodeJS.ErrnoException;
    const cause = (CAUSES[code] ?? message) + (code && ` (${code})`);
    throw new UserError(`Cannot listen on ${urlHost}:${port}: ${cause}.`);
  }
}
