// Sets undici up for one origin: directly, or through its proxy.
import type { Dispatcher, Pool } from 'undici';
import { loadPackage } from '../../../base/product.ts';
import { trustedAuthorities } from './certificates.ts';

type Undici = typeof import('undici');

export const undici = (): Undici => loadPackage<Undici>('undici');

/** undici would connect again at once, and for ever, to a proxy that hangs up on CONNECT. */
function tunnelClient(origin: URL, options: object): Dispatcher {
  const pool = new (undici().Pool)(origin, options);
  const connect = pool.connect.bind(pool) as (options: Dispatcher.ConnectOptions) => Promise<Dispatcher.ConnectData>;
  const connectOnce = (request: Dispatcher.ConnectOptions): Promise<Dispatcher.ConnectData> =>
    connect(request).catch((error: NodeJS.ErrnoException) => {
      throw error.code === 'UND_ERR_SOCKET' ? new Error('Proxy hung up') : error;
    });
  pool.connect = connectOnce as Pool['connect'];
  return pool;
}

export function dispatcherFor(url: URL, proxy: URL | undefined): Dispatcher {
  const { Pool, ProxyAgent } = undici();
  const usesTls = url.protocol === 'https:' || proxy?.protocol === 'https:';
  const tls = { secureContext: usesTls ? trustedAuthorities() : undefined };
  if (proxy === undefined) return new Pool(url.origin, { connect: tls });
  const login = `${decodeURIComponent(proxy.username)}:${decodeURIComponent(proxy.password)}`;
  return new ProxyAgent({
    uri: proxy.origin,
    token: proxy.username ? `Basic ${Buffer.from(login).toString('base64')}` : undefined,
    // Many proxies allow CONNECT only to port 443, so plain HTTP is not tunnelled.
    proxyTunnel: false,
    requestTls: tls,
    proxyTls: tls,
    clientFactory: tunnelClient,
  });
}
