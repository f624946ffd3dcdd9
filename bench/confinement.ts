// What confining a child adds to its start.
import { expect, overStdio } from './client.ts';
import { quantile } from './measure.ts';
import { CHILD, onStdio } from './setup.ts';
import { using } from './subject.ts';
import type { Plan, Readings } from './trials.ts';

const STARTS = 9;
const ALLOWED_MS = 100;
const KINDS: Record<string, object | undefined> = { plain: undefined, confined: {}, hosts: { hosts: ['example.com'] } };

export async function confinedStarts({ wants }: Plan): Promise<Readings> {
  if (!wants('confined start')) return {};
  return using(onStdio('--privileged'), async (subject) => {
    const call = overStdio(subject);
    const times: Record<string, number[]> = {};
    for (const [id, confine] of Object.entries(KINDS)) {
      await expect(call('sbin__mcp_add', { id, name: id, command: process.execPath, args: CHILD, confine }), /1 tools/);
    }
    for (let start = 0; start < STARTS; start++) {
      for (const server_id of Object.keys(KINDS)) {
        await call('sbin__mcp_disconnect', { server_id });
        const began = performance.now();
        await expect(call('sbin__mcp_connect', { server_id }), /connected/);
        times[server_id] = [...(times[server_id] ?? []), performance.now() - began];
      }
    }
    const added = (id: string): number => quantile(times[id] ?? [], 0.5) - quantile(times.plain ?? [], 0.5);
    return {
      'confining/no hosts': added('confined'),
      'confining/hosts': added('hosts'),
      'confining/allowed': ALLOWED_MS,
    };
  });
}
