import { execFileSync, spawn } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { Agent, request } from 'node:https';
import { join } from 'node:path';
import { freePort } from '../../bench/ports.ts';
import { ROOT, scratch, writeTree } from './processes.ts';

export function certificateFor(name) {
  const folder = scratch();
  const subject = ['-subj', `/CN=${name}`, '-keyout', 'key.pem', '-out', 'fullchain.pem'];
  execFileSync('openssl', ['req', '-x509', '-newkey', 'rsa:2048', '-nodes', ...subject], {
    cwd: folder,
    stdio: 'ignore',
  });
  const read = (file) => readFileSync(join(folder, file), 'utf8');
  return { folder, key: read('key.pem'), cert: read('fullchain.pem') };
}

/** Runs deploy/nginx.conf. What it gives sends a request to https://mcp.example.com, and resolves with the head. */
export async function startNginx(t, instances) {
  const { folder, cert } = certificateFor('mcp.example.com');
  const port = await freePort();
  const site = readFileSync(join(ROOT, 'deploy/nginx.conf'), 'utf8')
    .replace(/:808([12])/g, (_, digit) => `:${instances[digit - 1].port}`)
    .replace('listen 443', `listen 127.0.0.1:${port}`)
    .replaceAll('/etc/ssl/pinion', folder);
  const temporary = ['client_body', 'proxy', 'fastcgi', 'uwsgi', 'scgi']
    .map((kind) => `${kind}_temp_path ${folder};`)
    .join('');
  writeTree(
    {
      'nginx.conf': `daemon off; master_process off; pid ${folder}/pid; events {} http {access_log off; ${temporary}\n${site}}`,
    },
    folder,
  );
  const nginx = spawn('nginx', ['-e', join(folder, 'errors'), '-c', join(folder, 'nginx.conf')], { stdio: 'inherit' });
  const agent = new Agent({
    keepAlive: true,
    ca: cert,
    servername: 'mcp.example.com',
  });
  t.after(() => nginx.kill('SIGKILL'));
  return async (path, { method = 'POST', headers = {}, body = undefined } = {}) => {
    const sent = request({
      host: '127.0.0.1',
      port,
      path,
      method,
      agent,
      headers: { Host: 'mcp.example.com', ...headers },
    });
    return (await once(sent.end(body), 'response'))[0];
  };
}
