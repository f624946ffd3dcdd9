import { execFileSync } from 'node:child_process';
import { readFileSync, rmSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { cachedFolder, sha256 } from './cache.ts';

const VERSION = '8.6.13';
const RELEASE_URL = `https://downloads.sourceforge.net/tcl/tcl${VERSION}-src.tar.gz`;
const DEBIAN_PATH = `pool/main/t/tcl8.6/tcl8.6_${VERSION}+dfsg.orig.tar.gz`;
const CHECKSUMS: string[] = [
  '43a1fae7412f61ff11de2cfd05d28cfc3a73762f354a417c62370a54e2caf066', // Tcl's release
  '83bce7277e3825df0179567e0d8a431ebb1a126df53ea4a94af89dd4dd0f26d5', // Debian's source package
];
const DOWNLOAD_TIMEOUT_MS = 120_000;

type Download = (destination: string) => Promise<void>;

/** apt's own helper fetches from the mirrors and through the proxy that this host uses, without root. */
async function fromDebian(destination: string): Promise<void> {
  const listing = execFileSync('apt-get', ['indextargets', '--no-release-info', '--format', '$(REPO_URI)']).toString();
  const mirror = listing.split('\n').find((uri) => /debian(\.list)?\/$/.test(uri));
  if (!mirror) throw new Error('apt has no Debian mirror');
  execFileSync('/usr/lib/apt/apt-helper', ['download-file', mirror + DEBIAN_PATH, destination], {
    stdio: 'pipe',
    timeout: DOWNLOAD_TIMEOUT_MS,
  });
}

async function fromRelease(destination: string): Promise<void> {
  const response = await fetch(RELEASE_URL, { signal: AbortSignal.timeout(DOWNLOAD_TIMEOUT_MS) });
  if (!response.ok) throw new Error(`HTTP ${response.status}`);
  writeFileSync(destination, new Uint8Array(await response.arrayBuffer()));
}

function candidates(): [name: string, download: Download][] {
  const given = process.env.TCL_SOURCE;
  if (given) return [[`TCL_SOURCE (${given})`, async (destination) => writeFileSync(destination, readFileSync(given))]];
  return [
    ["Debian's source package", fromDebian],
    ["Tcl's release", fromRelease],
  ];
}

async function obtain(archive: string): Promise<void> {
  const failures: string[] = [];
  for (const [name, download] of candidates()) {
    console.error(`tcl: getting the source of Tcl ${VERSION} from ${name}`);
    try {
      await download(archive);
      const checksum = sha256(readFileSync(archive));
      if (CHECKSUMS.includes(checksum)) return;
      failures.push(`${name}: its sha256 is ${checksum}, not that of Tcl ${VERSION}`);
    } catch (error) {
      failures.push(`${name}: ${(error as Error).message.trim()}`);
    }
  }
  throw new Error(
    `Could not get Tcl's source.\n  ${failures.join('\n  ')}\nDownload ${RELEASE_URL} and set TCL_SOURCE to its path.`,
  );
}

/** The folder that holds Tcl's checked and unpacked source, unchanged. */
export function tclSource(): Promise<string> {
  return cachedFolder(`tcl-source-${VERSION}`, async (folder) => {
    const archive = join(folder, 'source.tar.gz');
    await obtain(archive);
    execFileSync('tar', ['-xzf', archive, '-C', folder, '--strip-components=1', '--no-same-owner']);
    rmSync(archive);
  });
}
