// Reads a description in a thread of its own, so that no caller waits for it, and its memory goes with the thread.
import { Worker } from 'node:worker_threads';
import { builtFile } from '../../base/product.ts';
import type { Catalog } from '../catalog/catalog.ts';
import type { ServerConfig } from '../settings/format.ts';
import type { OAuthSettings } from '../settings/oauth.ts';
import { expandConfig } from '../settings/secrets.ts';

const LIMIT_MS = 120_000;
const MAX_HEAP_MB = 2048;

export interface ReadJob {
  /** With its references expanded. */
  config: ServerConfig;
  /** The base that an earlier reading found, for a server with no `url`. */
  fixedBase?: string;
  /** Only the addresses are wanted, and no catalog. */
  isForAddresses?: boolean;
}

export interface Reading {
  base: string;
  /** The endpoints of the description's OAuth flow for the server's grant. */
  endpoints?: OAuthSettings;
  /** As JSON, which costs the main thread less than a structured clone. */
  catalog?: string;
}

export async function readDescription(job: ReadJob, signal?: AbortSignal): Promise<Reading> {
  signal?.throwIfAborted();
  const workerData = { ...job, config: expandConfig(job.config) };
  const resourceLimits = { maxOldGenerationSizeMb: MAX_HEAP_MB };
  // The thread prints nothing. Piping the output of many at once would make Node warn of a leak.
  const options = { workerData, execArgv: [], resourceLimits, stdout: true, stderr: true };
  const worker = new Worker(builtFile('openapi-worker.cjs'), options);
  let timer: NodeJS.Timeout | undefined;
  try {
    return await new Promise((resolve, reject) => {
      timer = setTimeout(reject, LIMIT_MS, new Error(`its description was not read within ${LIMIT_MS / 1000} s`));
      signal?.addEventListener('abort', () => reject(signal.reason));
      worker.on('message', resolve).on('error', reject);
    });
  } finally {
    clearTimeout(timer);
    await worker.terminate();
  }
}

export async function readCatalog(job: ReadJob, signal: AbortSignal): Promise<Catalog> {
  return JSON.parse((await readDescription(job, signal)).catalog as string);
}
