// Workflows whose steps do nothing, so that only DBOS's own work is timed. Prints the steps a second.
import { createRequire } from 'node:module';

const [installed, systemDatabaseUrl, workflows, seconds] = process.argv.slice(2);
const { DBOS } = createRequire(`${installed}/`)('@dbos-inc/dbos-sdk');

const stepUntil: (end: number) => Promise<number> = DBOS.registerWorkflow(
  async (end: number): Promise<number> => {
    let steps = 1;
    while ((await DBOS.runStep(async () => Date.now(), { name: 'step' })) < end) steps++;
    return steps;
  },
  { name: 'steps' },
);

async function stepsPerSecond(): Promise<number> {
  const began = Date.now();
  const counts = await Promise.all(
    Array.from({ length: Number(workflows) }, () => stepUntil(began + 1000 * Number(seconds))),
  );
  return (1000 * counts.reduce((sum, count) => sum + count)) / (Date.now() - began);
}

async function main(): Promise<void> {
  DBOS.setConfig({ name: 'bench', systemDatabaseUrl, logLevel: 'error' });
  await DBOS.launch();
  // The first is to warm up.
  await stepsPerSecond();
  console.log(`rate ${Math.round(await stepsPerSecond())}`);
  process.exit();
}

void main();
