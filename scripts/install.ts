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
const staged = (path: string): string => join(process.env.DESTDIR ?? '', prefix, path);
const [TREE, UNIT] = ['lib/pinion', 'lib/systemd/system/pinion.service'];

/** The installed tree is for the commands. The library comes with the npm package. */
const LEFT_OUT = /\.(map|test\.js)$|\/dist\/(index\.cjs|types)$/;

/** Of the native packages, only what this host loads. */
function nativeFiles(): string[] {
  const { platform, arch, versions } = process;
  const binary = `uws_${platform}_${arch}_${versions.modules}.node`;
  const within = (name: string, files: string[]): string[] =>
    [...files, 'LICENSE'].map((file) => `node_modules/${name}/${file}`);
  const engines = [
    within('uWebSockets.js', [binary, 'package.json', 'uws.js']),
    within('@trufflesuite/uws-js-unofficial', [`binaries/${binary}`]),
  ];
  const engine = engines.find(([first = '']) => existsSync(join(root, first))) ?? [];
  const pty = within('node-pty', ['package.json', 'lib', `prebuilds/${platform}-${arch}`, 'build/Release/pty.node']);
  return [...engine, ...pty].filter((file) => existsSync(join(root, file)));
}

function unitFor(tree: string): string {
  const word = (text: string): string =>
    /^[\w/.@+-]+$/.test(text) ? text : JSON.stringify(text).replaceAll('%', '%%');
  const command = [process.execPath, join(tree, manifest.bin.pinion)].map(word).join(' ');
  const nodeFolder = dirname(process.execPath);
  const hidden = [dirname(nodeFolder), tree].filter((path) => /^\/(home|root|tmp|var\/tmp)\//.test(path));
  const path = `Environment=${word(`PATH=${[...new Set([nodeFolder, '/usr/local/bin', '/usr/bin', '/bin'])].join(':')}`)}`;
  return readFileSync(join(root, 'systemd/pinion.service'), 'utf8')
    .replace(/^ExecStart=.*/m, () => `ExecStart=${command} serve\n${path}`)
    .replace('ProtectHome=yes', (line) =>
      hidden.length > 0 ? `ProtectHome=tmpfs\nBindReadOnlyPaths=${hidden.map(word).join(' ')}` : line,
    );
}

function isOurs(link: string): boolean {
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
    chmodSync(join(draft, name), statSync(join(draft, name)).mode & 0o100 ? 0o755 : 0o644);
  }
  rmSync(staged(TREE), { recursive: true, force: true });
  renameSync(draft, staged(TREE));

  for (const folder of ['bin', dirname(UNIT)]) mkdirSync(staged(folder), { recursive: true });
  for (const [name, file] of Object.entries(manifest.bin)) {
    const link = staged(`bin/${name}`);
    if (isOurs(link)) continue;
    if (existsSync(link))
      console.log(`${link} is another program's, and was left. Remove it and install again to replace it.`);
    else symlinkSync(`../${TREE}/${file}`, link);
  }
  writeFileSync(staged(UNIT), unitFor(join(prefix, TREE)));
  console.log(`Installed in ${staged(TREE)}. Start the service with: systemctl enable --now pinion`);
}

function uninstall(): void {
  const links = Object.keys(manifest.bin).map((name) => staged(`bin/${name}`));
  for (const path of [...links.filter(isOurs), staged(UNIT), staged(TREE)])
    rmSync(path, { recursive: true, force: true });
  console.log('Removed. The data folders and the settings are kept.');
}

function service(): void {
  const tree = existsSync(join(prefix, TREE)) ? join(prefix, TREE) : root;
  writeFileSync('mcp-server.service', unitFor(tree));
  console.log(`Wrote mcp-server.service, which runs ${tree}. Copy it to /etc/systemd/system.`);
}

try {
  ({ install, uninstall, service })[process.argv[2] as 'install']();
} catch (error) {
  console.error(`${(error as Error).message}. Use sudo, or choose another PREFIX.`);
  process.exitCode = 1;
}
