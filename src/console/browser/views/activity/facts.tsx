import type { ComponentChildren, JSX } from 'preact';

/** Leaves out the facts that are not known. */
export function Facts({ of }: { of: Record<string, ComponentChildren> }): JSX.Element {
  const known = Object.entries(of).filter(([, value]) => value);
  return (
    <dl class="facts">
      {known.map(([name, value]) => (
        <div key={name}>
          <dt>{name}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
