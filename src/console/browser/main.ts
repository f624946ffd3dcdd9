import { byId } from './dom.ts';
import { connect } from './mcp.ts';
import { setUpPlots } from './plots.ts';
import { loadServers } from './servers.ts';
import { setUpTcl } from './tcl.ts';
import { setUpToken } from './token.ts';
import { loadTools, setUpTools } from './tools.ts';

const TICK_MS = 1000;
const LOADERS: Record<string, (() => Promise<void>) | undefined> = {
  tools: loadTools,
  tcl: undefined,
  servers: loadServers,
};

const readMetrics = setUpPlots();
const currentView = (): string => Object.keys(LOADERS).find((name) => location.hash === `#${name}`) ?? 'tools';
/** After a failure, polling stops until the user acts, so the token is not asked for every second. */
let failed = false;

async function attempt(work: (() => Promise<void>) | undefined): Promise<void> {
  try {
    await work?.();
    byId('notice').textContent = '';
    failed = false;
  } catch (error) {
    byId('notice').textContent = (error as Error).message;
    failed = true;
  }
}

function show(): Promise<void> {
  for (const name of Object.keys(LOADERS)) byId(`${name}-view`).hidden = name !== currentView();
  for (const link of document.querySelectorAll('a')) {
    link.ariaCurrent = link.hash === `#${currentView()}` ? 'page' : null;
  }
  return attempt(LOADERS[currentView()]);
}

async function start(): Promise<void> {
  await attempt(connect);
  if (!failed) await show();
}

async function tick(): Promise<void> {
  if (!document.hidden && !failed) {
    await readMetrics().catch(() => {});
    if (currentView() === 'servers') await attempt(loadServers);
  }
  setTimeout(tick, TICK_MS);
}

setUpToken(start);
setUpTools();
setUpTcl();
window.onhashchange = show;
void start().then(tick);
