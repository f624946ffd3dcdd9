import type { JSX } from 'preact';
import { useEffect, useRef } from 'preact/hooks';
import type { ServerView } from '../../../views.ts';
import type { Run } from '../../client/outcomes.ts';
import { Outcome, textOf } from '../../parts/run.tsx';
import { dismiss } from '../../state/runs.ts';
import { state } from '../../state/state.ts';

const isWell = ({ state }: ServerView): boolean => state === 'running' || state === 'idle';

/** Whether what was said of a server is true of it now. A refusal says nothing of its state, and so always is. */
function isTrueOf(server: ServerView | undefined, said: string): boolean {
  if (said === 'removed') return server === undefined;
  if (!/^(added|changed|restarted|failed|enabled|disabled)/.test(said)) return true;
  if (server === undefined) return false;
  if (/^(failed|(added|changed), but)/.test(said)) {
    if (/needs sign-in/i.test(said)) return server.state === 'needs_sign_in';
    return server.state !== 'running' && server.state !== 'disabled';
  }
  if (said.endsWith('disabled')) return server.state === 'disabled';
  if (said.includes('slow to start')) return server.state === 'starting';
  const tools = /with (\d+) tools$/.exec(said)?.[1];
  return tools === undefined ? server.state !== 'disabled' : isWell(server) && server.tools === Number(tools);
}

/** The outcome of a change to a server, for as long as the server's card agrees with it. */
export function ServerOutcome({ place }: { place: string }): JSX.Element | null {
  const run = state.runs.value.get(place);
  const [, id, said = ''] = /^(?:Error: )?MCP server '([^']+)' (.*)/.exec(textOf(run?.result)) ?? [];
  const server = state.servers.value.find((each) => each.id === id);
  const isTrue = isTrueOf(server, said);
  // The answer may come before the card's news, so only what has been true is over.
  const shown = useRef<Run | undefined>(undefined);
  useEffect(() => {
    if (isTrue) shown.current = run;
    else if (shown.current === run && server?.state !== 'starting') dismiss(place);
  });
  return isTrue ? <Outcome place={place} /> : null;
}
