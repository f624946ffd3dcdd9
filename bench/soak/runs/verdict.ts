// Compares what a run gave with what the counter saw.
import assert from 'node:assert/strict';
import type { Arrival } from './counter.ts';
import type { Call, Program, Step } from './programs.ts';

type Arrivals = Map<string, Arrival[]>;

/** A run's result names at most this many of its calls in doubt, and counts the rest. */
const NAMED_DOUBTS = 100;
/** Clocks are read in whole milliseconds. */
const CLOCK_SLACK_MS = 1;

const isWrite = ({ tool }: Pick<Call, 'tool'>): boolean => tool === 'write' || tool === 'refuse';

function callsIn(step: Step): Call[] {
  if (step.kind === 'nested') return step.program.steps.flatMap(callsIn);
  return step.kind === 'call' ? [step] : 'calls' in step ? step.calls : [];
}

/** Holds for every program, even one whose run was never acknowledged or has not ended. */
export function assertNoWriteTwice(arrivals: Arrivals): void {
  for (const [id, all] of arrivals) {
    assert.ok(all.length === 1 || !all.some(isWrite), `The write ${id} was made ${all.length} times.`);
  }
}

/** Throws unless an unbroken run could have given the text, but for its calls in doubt. Returns how many those are. */
export function judgeRun(root: Program, text: string, arrivals: Arrivals): number {
  const lines = text.split('\n');
  const trace = lines.find((line) => line.startsWith(`${root.id} `)) ?? assert.fail('The result has no trace.');
  const notes = trace.split(' ').map((note) => note.split('='));
  const values = new Map(notes.map(([id, value]) => [id, value]));
  const placeOf = (id: string): number => notes.findIndex(([each]) => each === id);
  assert.equal(values.size, notes.length, 'Something is in the trace twice.');
  const doubts = text.slice(text.indexOf('\nIn doubt:') >>> 0);
  const isReported = (id: string): boolean =>
    doubts.includes(`"${id}"`) || doubts.split('\n').length > NAMED_DOUBTS + 2;

  const judgeSent = ({ id, tool }: Call): void => {
    // A read may be sent before what led to it is stored, and so may come from a course that was given up.
    for (const { trace: seen, number } of tool === 'read' ? [] : (arrivals.get(id) ?? [])) {
      assert.ok(`${trace} `.includes(`${seen} `), `${id} was sent from another course of the script: ${seen}`);
      for (const [earlier = ''] of seen.split(' ').map((note) => note.split('='))) {
        const isAgain = values.get(earlier) !== 'doubt' && arrivals.get(earlier)?.some((each) => each.number > number);
        assert.ok(!isAgain, `${earlier} was made again, after ${id} had been sent with its answer.`);
      }
    }
  };

  const judgeCall = (call: Call): void => {
    const { id, tool } = call;
    const answers = (arrivals.get(id) ?? []).map(({ number }) => (tool === 'refuse' ? 'refused' : `#${number}`));
    const value = values.get(id) ?? assert.fail(`${id} is not in the trace.`);
    if (value !== 'doubt') assert.ok(answers.includes(value), `${id} gave ${value}, but was answered [${answers}].`);
    else assert.ok(isWrite(call) && isReported(id), `${id} was in doubt, and is no write or was not reported.`);
    judgeSent(call);
  };

  /** Tcl's `mcp::parallel` starts its calls in order, and no more after a failure. */
  const judgeBatch = ({ id, calls }: { id: string; calls: Call[] }): void => {
    const failed = Number(values.get(id)?.split(':')[1] ?? Infinity);
    const [next] = [...arrivals.values()]
      .flat()
      .filter((each) => each.tool !== 'read' && each.trace.includes(` ${id}=`));
    for (const [index, call] of calls.entries()) {
      const all = arrivals.get(call.id) ?? [];
      assert.ok(index >= failed || all.length > 0 || isReported(call.id), `${call.id} was lost.`);
      const isLate = all.some(({ number }) => number > (next?.number ?? Infinity));
      assert.ok(!isLate || isReported(call.id), `${call.id} was made after mcp::parallel had ended.`);
      judgeSent(call);
    }
  };

  const judgeProgram = ({ id, language, steps }: Program): void => {
    let before = placeOf(id);
    for (const step of steps) {
      const end = placeOf(step.id);
      assert.ok(end > before, `${step.id} is missing or out of order.`);
      if (step.kind === 'nested') judgeProgram(step.program);
      else if (step.kind === 'batch' && language === 'tcl') judgeBatch(step);
      else {
        for (const call of callsIn(step)) {
          judgeCall(call);
          assert.ok(placeOf(call.id) > before && placeOf(call.id) <= end, `${call.id} is out of order.`);
        }
      }
      if (step.kind === 'sleep') {
        const [began = 0, woke = 0] = (values.get(step.id) as string).split(':').map(Number);
        assert.ok(woke - began >= step.amount - CLOCK_SLACK_MS, `${step.id} slept for too short a time.`);
      }
      const winner = values.get(`${step.id}.first`);
      if (winner && winner !== 'timer')
        assert.equal(notes[before + 1]?.[0], winner, `${step.id} has the wrong winner.`);
      before = end;
    }
  };

  judgeProgram(root);
  const printed = root.steps.flatMap(({ kind, id }) => (kind === 'print' ? `printed:${id}` : []));
  assert.deepEqual(lines.slice(0, lines.indexOf(trace)), printed, 'The output is wrong.');
  return root.steps.flatMap(callsIn).filter(({ id }) => values.get(id) === 'doubt' || doubts.includes(`"${id}"`))
    .length;
}
