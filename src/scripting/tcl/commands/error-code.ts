import type { HostAnswer } from '../../engine/job.ts';

/** What `trap` matches, such as `MCP HTTP 404`. The first word is the service that was asked. */
export function errorCodeOf({ fields }: HostAnswer, service: string = 'MCP'): string {
  if (fields?.inDoubt) return `${service} INDOUBT`;
  return typeof fields?.status === 'number' ? `${service} HTTP ${fields.status}` : service;
}
