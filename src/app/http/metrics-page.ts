import type { Caller } from '../../core/caller.ts';
import type { Pipeline } from '../../core/pipeline.ts';
import { maySee } from '../../gateway/access.ts';
import { isUp } from '../../gateway/backend.ts';
import type { Gateway } from '../../gateway/gateway.ts';
import type { Server } from '../../gateway/server.ts';
import type { Policy } from '../../policy/policy.ts';
import type { Dispatcher } from '../../protocol/dispatcher.ts';
import type { RunService } from '../../runs/service.ts';
import type { Scripting } from '../../scripting/scripting.ts';
import { gauge, type MetricFamily, type Metrics, type Sample } from '../../telemetry/metrics.ts';
import type { Oversight } from '../oversight/oversight.ts';
import type { RunsOnDemand } from '../runs/on-demand.ts';

export interface Measured {
  metrics: Metrics;
  pipeline: Pipeline;
  gateway: Gateway;
  scripting: Scripting;
  dispatcher: Dispatcher;
  oversight: Oversight;
  runs: RunsOnDemand;
}

function counter(name: string, help: string, samples: Sample[]): MetricFamily {
  return { name, type: 'counter', help, samples };
}

function policyReadings(policy: Policy): MetricFamily[] {
  const { approvals } = policy;
  const outcomes = Object.entries(approvals?.totals ?? {}).map(([decision, count]): Sample => [{ decision }, count]);
  return [
    counter('pinion_policy_denials_total', 'Calls that a rule denied.', [[{}, policy.denials]]),
    gauge('pinion_approvals_pending', 'Calls that wait for a person.', approvals?.list().length ?? 0),
    counter('pinion_approvals_total', 'Waits for a person, by how they ended.', outcomes),
  ];
}

function runReadings({ roster, scheduler }: RunService): MetricFamily[] {
  const usages = [...new Set(Array.from(roster.holders.values(), ({ usage }) => usage))];
  const total = (key: 'unfinished' | 'bytes'): number => usages.reduce((sum, usage) => sum + usage[key], 0);
  const ended = Object.entries(scheduler.totals).map(([status, count]): Sample => [{ status }, count]);
  return [
    gauge('pinion_runs_unfinished', 'Stored runs that have not ended.', total('unfinished')),
    gauge('pinion_runs_awake', 'Runs in the memory of this instance.', scheduler.workers.size),
    gauge('pinion_runs_disk_bytes', 'What the stored runs take.', total('bytes')),
    counter('pinion_runs_total', 'Runs that ended in this instance, by status.', ended),
  ];
}

/** What /metrics shows besides the calls, read when it is asked for. */
function readings(measured: Measured, caller: Caller, openStreams: number): MetricFamily[] {
  const { gateway, scripting, dispatcher, oversight, runs } = measured;
  const { budget } = caller.account;
  const servers = gateway.servers.filter((server) => caller.rights.has('metrics') || maySee(caller, server));
  const { user, system } = process.cpuUsage();
  const byServer = (read: (server: Server) => number): Sample[] =>
    servers.map((server) => [{ server: server.config.id }, read(server)]);
  const serverGauge = (name: string, help: string, read: (server: Server) => number): MetricFamily => ({
    name,
    type: 'gauge',
    help,
    samples: byServer(read),
  });
  const restarts = byServer(({ status, instances }) => status.restarts + (instances?.restarts ?? 0));
  return [
    serverGauge('pinion_child_up', 'Whether a server is connected.', ({ status, instances }) =>
      Number(isUp(status) || Boolean(instances?.running)),
    ),
    serverGauge(
      'pinion_child_instances',
      'Its running instances, where each credential has its own.',
      ({ instances }) => instances?.running ?? 0,
    ),
    serverGauge('pinion_child_failed', 'Whether it is marked failed.', ({ state }) => Number(state === 'failed')),
    counter('pinion_child_restarts_total', 'Its restarts.', restarts),
    ...(oversight.policy ? policyReadings(oversight.policy) : []),
    ...(runs.service ? runReadings(runs.service) : []),
    gauge('pinion_children', 'Other servers that are configured.', servers.length),
    gauge('pinion_tcl_workers', 'Tcl worker threads or processes.', scripting.runner.loaded?.workerCount ?? 0),
    gauge('pinion_tcl_sessions', 'Named Tcl sessions.', scripting.runner.loaded?.sessionCount ?? 0),
    gauge('pinion_requests_running', 'Requests that have not been answered.', dispatcher.running.size),
    gauge('pinion_streams_open', 'Open event streams.', openStreams),
    gauge('pinion_memory_budget_bytes', 'What may be held for callers.', budget.memory.capacity),
    gauge('pinion_memory_used_bytes', 'What is held for callers.', budget.memory.used),
    gauge('process_resident_memory_bytes', 'Resident memory.', process.memoryUsage.rss()),
    gauge('process_start_time_seconds', 'When the process started.', performance.timeOrigin / 1000),
    counter('process_cpu_seconds_total', 'CPU time.', [[{}, (user + system) / 1e6]]),
  ];
}

/** Without the `metrics` right, the page names only the tools and servers that the caller may use. */
export function metricsPage(measured: Measured, caller: Caller, openStreams: number): string {
  const mayName = (name: string): boolean => {
    const tool = measured.pipeline.registry.find(name);
    return tool !== undefined && caller.mayCall(tool);
  };
  const others = readings(measured, caller, openStreams);
  return measured.metrics.render(others, (name) => caller.rights.has('metrics') || mayName(name));
}
