import type { Remote } from './trace-context.ts';
import type { Variables } from './variables.ts';

const SAMPLERS = [
  'parentbased_always_on',
  'parentbased_always_off',
  'parentbased_traceidratio',
  'always_on',
  'always_off',
  'traceidratio',
] as const;
/** W3C has the last seven bytes of a trace's id be random. */
const RANDOM_DIGITS = 14;

export type Sampler = (traceId: string, parent: Remote | undefined) => boolean;

export function samplerIn(variables: Variables): Sampler {
  const name = variables.choice('TRACES_SAMPLER', SAMPLERS);
  const followsParent = name.startsWith('parentbased');
  const ratio = name.endsWith('ratio') ? variables.number('TRACES_SAMPLER_ARG', 1, 0, 1) : Number(name.endsWith('on'));
  const threshold = (1 - ratio) * 16 ** RANDOM_DIGITS;
  return (traceId: string, parent: Remote | undefined): boolean =>
    followsParent && parent
      ? parent.isSampled
      : ratio > 0 && Number.parseInt(traceId.slice(-RANDOM_DIGITS), 16) >= threshold;
}
