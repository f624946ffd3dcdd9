// make install, make uninstall and make service.
import {
  chmodSync,
  cpSync,
  existsSync,
  mkdirSync,
  readdirSync,
  readFileSync,
  readlinkSync,
  renameSync,
  rmSync,
  statSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { dirname, join, resolve } from 'node:path';
import manifest from '../package.json' with { type: 'json' };

const root: string = join(import.meta.dirname, '..');
const prefix: string = resolve(process.env.PREFIX || '/usr/local');
/** Where a path under the prefix is written, which is inside DESTDIR if that is set. */
const staged = (path: string): string => join(process.env.DESTDIR ?? '', prefix, path);
const TREE = 'lib/pinion';
const UNIT = 'lib/systemd/system/pinion.service';
/** systemd looks for units only under these. */
const SYSTEM_PREFIXES: string[] = ['/usr', '/usr/local'];

/** The installed tree is for the commands. The library comes with the npm package. */
const LEFT_OUT = /\.(map|test\.js)$|\/dist\/(index\.cjs|types)$/;

/** The files of the native packages that this machine loads. */
function nativeFiles(): string[] {
  const { platform, arch, versions } = process;
  const binary = `uws_${platform}_${arch}_${versions.modules}.node`;
  const packageFiles = (name: string, files: string[]): string[] =>
    [...files, 'LICENSE'].map((file) => `node_modules/${name}/${file}`);
  const engines = [
    packageFiles('uWebSockets.js', [binary, 'package.json', 'uws.js']),
    packageFiles('@trufflesuite/uws-js-unofficial', [`binaries/${binary}`]),
  ];
  const engine = engines.find(([first = '']) => existsSync(join(root, first))) ?? [];
  const pty = packageFiles('node-pty', [
    'package.json',
    'lib',
    `prebuilds/${platform}-${arch}`,
    'build/Release/pty.node',
  ]);
  return [...engine, ...pty].filter((file) => existsSync(join(root, file)));
}

/** The systemd unit that runs the Pinion in `tree` with this Node. */
function unitFor(tree: string): string {
  const quote = (text: string): string =>
    /^[\w/.@+-]+$/.test(text) ? text : JSON.stringify(text).replaceAll('%', '%%');
  const command = [process.execPath, join(tree, manifest.bin.pinion)].map(quote).join(' ');
  const nodeFolder = dirname(process.execPath);
  // The unit hides these folders from the service, so a Node or a tree inside one must be mounted back.
  const hidden = [dirname(nodeFolder), tree].filter((path) => /^\/(home|root|tmp|var\/tmp)\//.test(path));
  const searchPath = [...new Set([nodeFolder, '/usr/local/bin', '/usr/bin', '/bin'])].join(':');
  const environment = quote(`PATH=${searchPath}`);
  return readFileSync(join(root, 'systemd/pinion.service'), 'utf8')
    .replace(/^ExecStart=.*/m, () => `ExecStart=${command} serve\nEnvironment=${environment}`)
    .replace('ProtectHome=yes', (line) =>
      hidden.length > 0 ? `ProtectHome=tmpfs\nBindReadOnlyPaths=${hidden.map(quote).join(' ')}` : line,
    );
}

function isOurLink(link: string): boolean {
  try {
    return readlinkSync(link).startsWith(`../${TREE}/`);
  } catch {
    return false;
  }
}

function install(): void {
  process.umask(0o022);
  const draft = staged(`${TREE}.new`);
  rmSync(draft, { recursive: true, force: true });
  for (const path of ['dist', 'systemd', 'deploy', 'LICENSE', ...nativeFiles()]) {
    cpSync(join(root, path), join(draft, path), {
      recursive: true,
      dereference: true,
      filter: (file) => !LEFT_OUT.test(file),
    });
  }
  for (const name of readdirSync(draft, { recursive: true, encoding: 'utf8' })) {
    const path = join(draft, name);
    const isExecutable = (statSync(path).mode & 0o100) !== 0;
    chmodSync(path, isExecutable ? 0o755 : 0o644);
  }
  rmSync(staged(TREE), { recursive: true, force: true });
  renameSync(draft, staged(TREE));

  for (const folder of ['bin', dirname(UNIT)]) mkdirSync(staged(folder), { recursive: true });
  for (const [name, file] of Object.entries(manifest.bin)) {
    const link = staged(`bin/${name}`);
    if (isOurLink(link)) continue;
    if (existsSync(link)) {
      console.log(`${link} is another program's, and was left. Remove it and install again to replace it.`);
    } else {
      symlinkSync(`../${TREE}/${file}`, link);
    }
  }
  writeFileSync(staged(UNIT), unitFor(join(prefix, TREE)));
  const next = SYSTEM_PREFIXES.includes(prefix)
    ? 'Start the service with: systemctl enable --now pinion'
    : `Put ${join(prefix, 'bin')} on your PATH, and run: pinion doctor`;
  console.log(`Installed in ${staged(TREE)}. ${next}`);
}

function uninstall(): void {
  const links = Object.keys(manifest.bin).map((name) => staged(`bin/${name}`));
  const installed = [...links.filter(isOurLink), staged(UNIT), staged(TREE)];
  for (const path of installed) rmSync(path, { recursive: true, force: true });
  console.log('Removed. The data folders and the settings are kept.');
}

function service(): void {
  const tree = existsSync(join(prefix, TREE)) ? join(prefix, TREE) : root;
  writeFileSync('mcp-server.service', unitFor(tree));
  console.log(`Wrote mcp-server.service, which runs ${tree}. Copy it to /etc/systemd/system.`);
}

const ACTIONS = { install, uninstall, service };

try {
  ACTIONS[process.argv[2] as keyof typeof ACTIONS]();
} catch (error) {
  console.error(`${(error as Error).message}. Use sudo, or choose another PREFIX.`);
  process.exitCode = 1;
}
