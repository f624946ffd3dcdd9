import { initialize, load } from './load.ts';
import { quantile } from './measure.ts';
import { markdownTable, shown } from './report.ts';
import { legacyEcho, modernEcho, tclExpr } from './workloads.ts';

/** Loads a server that someone else has started, with PINION_TOKEN if that is set. */
export async function loadRunningServer(url: URL, seconds: number): Promise<void> {
  const token = process.env.PINION_TOKEN;
  const authorization: Record<string, string> = token ? { Authorization: `Bearer ${token}` } : {};
  const rows: string[][] = [];
  try {
    if (url.protocol !== 'http:') throw new Error('The load is plain HTTP. Give the address behind the proxy.');
    const target = await initialize(
      { host: url.hostname, port: Number(url.port || 80), path: url.pathname },
      authorization,
    );
    for (const [name, workload] of Object.entries({
      echo: legacyEcho,
      'Stateless echo': modernEcho,
      'Tcl expr': tclExpr,
    })) {
      const times = await load(target, { ...workload, headers: { ...workload.headers, ...authorization } }, seconds);
      rows.push([name, ...[times.length / seconds, quantile(times, 0.5), quantile(times, 0.99)].map(shown)]);
    }
  } catch (error) {
    console.error(`Cannot load ${url.origin}: ${(error as Error).message}`);
    process.exitCode = 1;
  }
  if (rows.length > 0) console.log(markdownTable(['Call', 'Calls a second', 'p50 (ms)', 'p99 (ms)'], rows));
}
