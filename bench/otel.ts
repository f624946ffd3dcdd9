import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { WORK } from './setup.ts';

/** Starts a collector that takes everything, and gives Node's flag for exporting every span and metric to it. */
export async function tracingFlag(): Promise<string> {
  const collector = createServer((request, response) => request.resume().on('end', () => response.end()));
  await once(collector.listen(0, '127.0.0.1').unref(), 'listening');
  const { port } = collector.address() as AddressInfo;
  const file = join(WORK, `otel-${port}.env`);
  writeFileSync(file, `OTEL_EXPORTER_OTLP_ENDPOINT=http://127.0.0.1:${port}\n`);
  return `--env-file=${file}`;
}
