// Three Pinions with a data folder each and one database, behind a round-robin nginx.
import assert from 'node:assert/strict';
import { type ChildProcess, execFile, spawn } from 'node:child_process';
import { once } from 'node:events';
import { mkdtempSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { freePort } from '../../ports.ts';
import { dataFolder, onStdio, WORK } from '../../setup.ts';
import { Subject } from '../../subject.ts';

export const OWNER = 'soak';
export const NAMES = ['a', 'b', 'c'] as const;
export type Name = (typeof NAMES)[number];

export class Machines {
  /** The proxy's. */
  port = 0;
  readonly #folder: string = mkdtempSync(join(WORK, 'cluster-'));
  readonly #env: Record<string, string>;
  readonly #config: string = join(this.#folder, 'config.json');
  readonly #places: Map<Name, { port: number; data: string }> = new Map();
  readonly #subjects: Map<Name, Subject> = new Map();
  #nginx: ChildProcess | undefined;
  #logs = '';

  constructor(url: string, config: object) {
    this.#env = { PINION_DATABASE_URL: url, PINION_TOKEN: OWNER, INSTANCE: 'command' };
    writeFileSync(this.#config, JSON.stringify(config));
  }

  async begin(): Promise<void> {
    await Promise.all(NAMES.map((name) => this.start(name)));
    this.port = await freePort();
    const folder = this.#folder;
    const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi'].map(
      (kind) => `${kind}_temp_path ${folder};`,
    );
    const servers = NAMES.map((name) => `server 127.0.0.1:${this.portOf(name)} fail_timeout=1s;`);
    writeFileSync(
      join(folder, 'nginx.conf'),
      `daemon off; master_process off; pid ${folder}/pid; events {}
       http { access_log off; ${temporary.join(' ')} upstream pinion { ${servers.join(' ')} }
         server { listen 127.0.0.1:${this.port};
           location / { proxy_pass http://pinion; proxy_http_version 1.1; proxy_set_header Host $http_host; } } }`,
    );
    const env = { PATH: `${process.env.PATH}:/usr/sbin` };
    this.#nginx = spawn('nginx', ['-e', join(folder, 'errors'), '-c', join(folder, 'nginx.conf')], { env });
    process.on('exit', this.#stopNginx);
    await once(this.#nginx, 'spawn');
  }

  /** An instance keeps its port and its data folder. */
  async start(name: Name): Promise<void> {
    const { port, data } = this.#places.get(name) ?? { port: 0, data: dataFolder() };
    const args = onStdio('serve', `--port=${port}`, data, `--config=${this.#config}`, '--privileged');
    const subject = new Subject(args, undefined, { ...this.#env, INSTANCE: name });
    subject.child.stderr.on('data', (part: Buffer) => {
      this.#logs += part;
    });
    this.#subjects.set(name, subject);
    this.#places.set(name, { port: await subject.port(), data });
  }

  portOf(name: Name): number {
    return this.#places.get(name)?.port as number;
  }

  async kill(name: Name): Promise<void> {
    await this.#subjects.get(name)?.stop();
  }

  signal(name: Name, signal: 'SIGSTOP' | 'SIGCONT'): void {
    this.#subjects.get(name)?.child.kill(signal);
  }

  /** Runs a command as on a fourth machine, and gives what it printed. */
  async command(...words: string[]): Promise<string> {
    const args = onStdio(`--config=${this.#config}`, ...words);
    return (await promisify(execFile)(process.execPath, args, { env: this.#env, maxBuffer: 2 ** 28 })).stdout.trim();
  }

  assertSound(): void {
    for (const [name, { child }] of this.#subjects) assert.equal(child.exitCode, null, `${name} ended: ${this.#logs}`);
    assert.doesNotMatch(this.#logs, /\n\s+at /, `An instance logged a bug: ${/.*(\n\s+at .*)+/.exec(this.#logs)?.[0]}`);
  }

  async close(): Promise<void> {
    this.#stopNginx();
    process.off('exit', this.#stopNginx);
    await Promise.all(NAMES.map((name) => this.kill(name)));
  }

  readonly #stopNginx = (): void => void this.#nginx?.kill('SIGKILL');
}
