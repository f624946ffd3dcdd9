import { Fragment, type JSX } from 'preact';
import { useRef } from 'preact/hooks';
import type { ServerDetails } from '../../../views.ts';
import { revealed } from '../../parts/text.tsx';

// biome-ignore lint/suspicious/noControlCharactersInRegex: these are a terminal's colours
const COLOURS = /\u001b\[[\d;]*m/g;

export function Details({ details, isBroken }: { details: ServerDetails; isBroken: boolean }): JSX.Element {
  // Only the first failure opens it, and only the user closes it. A crash loop changes the state again and again.
  const hasBroken = useRef(false);
  hasBroken.current ||= isBroken;
  const facts = {
    About: details.description,
    Command: details.command,
    URL: details.url,
    OpenAPI: details.openapi,
    'May reach': details.reach,
    Variables: details.variables.join(', '),
    Headers: details.headers.join(', '),
    'Set in': details.declared_in,
    Instances: details.instances?.join(', '),
    PID: details.pid,
    Revision: details.revision,
    'Last error': details.last_error,
  };
  const known = Object.entries(facts).filter(([, value]) => value);
  return (
    <details open={hasBroken.current}>
      <summary>Details</summary>
      <dl>
        {known.map(([label, value]) => (
          <Fragment key={label}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </Fragment>
        ))}
      </dl>
      {details.stderr.length > 0 && (
        <>
          <h3>
            Stderr <small>its last lines</small>
          </h3>
          <pre>{revealed(details.stderr.join('\n').replace(COLOURS, ''))}</pre>
        </>
      )}
    </details>
  );
}
