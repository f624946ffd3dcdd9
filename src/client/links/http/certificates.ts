// The certificate authorities that the environment adds to Node's own.
import { readdirSync, readFileSync, statSync } from 'node:fs';
import { join } from 'node:path';
import * as tls from 'node:tls';
import { log } from '../../../base/log.ts';

const CERTIFICATE = /-----BEGIN CERTIFICATE-----[^-]+-----END CERTIFICATE-----/g;

function certificatesAt(path: string): string[] {
  const isFile = (file: string): boolean => statSync(file, { throwIfNoEntry: false })?.isFile() === true;
  const inFolder = (): string[] => readdirSync(path).map((name) => join(path, name));
  const files = isFile(path) ? [path] : inFolder().filter(isFile);
  return files.flatMap((file) => readFileSync(file, 'latin1').match(CERTIFICATE) ?? []);
}

function certificatesIn(variable: string): string[] {
  const value = process.env[variable] ?? '';
  const paths = variable === 'SSL_CERT_DIR' ? value.split(':') : [value];
  return paths.filter(Boolean).flatMap((path) => {
    try {
      const certificates = certificatesAt(path);
      if (certificates.length === 0) log('warning', `${variable} names ${path}, which holds no PEM certificate.`);
      return certificates;
    } catch (error) {
      log('warning', `${variable} names ${path}, which cannot be read (${(error as NodeJS.ErrnoException).code}).`);
      return [];
    }
  });
}

/** A context takes tens of milliseconds to make, so it is kept for as long as the files say the same. */
let last: { extra: string; context: tls.SecureContext } | undefined;

/** Gives `undefined` where Node's defaults will do: it reads NODE_EXTRA_CA_CERTS itself, unless it is given a list. */
export function trustedAuthorities(): tls.SecureContext | undefined {
  if (!process.env.SSL_CERT_FILE && !process.env.SSL_CERT_DIR) return undefined;
  const certificates = new Set(['SSL_CERT_FILE', 'SSL_CERT_DIR', 'NODE_EXTRA_CA_CERTS'].flatMap(certificatesIn));
  const extra = [...certificates].join('\n');
  if (last?.extra !== extra) {
    last = { extra, context: tls.createSecureContext({ ca: [...tls.rootCertificates, ...certificates] }) };
  }
  return last.context;
}
