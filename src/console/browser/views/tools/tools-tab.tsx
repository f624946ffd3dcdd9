import type { JSX } from 'preact';
import { useLayoutEffect, useMemo, useRef, useState } from 'preact/hooks';
import { fieldsOf } from '../../forms/fields.ts';
import { useWholeTool } from '../../forms/use-fields.ts';
import { RunView } from '../../parts/run.tsx';
import { findTool, state } from '../../state/state.ts';
import { Finder } from './finder.tsx';
import { placeOf, ToolForm } from './tool-form.tsx';

export function ToolsTab(): JSX.Element {
  const card = useRef<HTMLDivElement>(null);
  const [choices, setChoices] = useState(0);
  const name = state.openTool.value;
  const tool = useWholeTool(findTool(name));
  const fields = useMemo(() => tool?.inputSchema && fieldsOf(tool.inputSchema), [tool]);
  useLayoutEffect(() => {
    if (choices > 0) card.current?.querySelector<HTMLElement>('input, textarea, select, button')?.focus();
  }, [choices, fields === undefined]);

  const choose = (chosen: string): void => {
    state.openTool.value = chosen;
    setChoices(choices + 1);
  };
  const isUntouched = name === 'echo' && !state.typed.value.has(placeOf(name));
  return (
    <section class="tools">
      <Finder onChoose={choose} />
      <div class="card" id="tool" ref={card}>
        {tool || !isUntouched ? <h2>{name}</h2> : <p class="empty">Choose a tool.</p>}
        {tool && <p class="about">{tool.description}</p>}
        {tool &&
          (fields ? <ToolForm key={name} tool={tool} fields={fields} /> : <p class="faint">Loading its arguments…</p>)}
        {!tool && !isUntouched && <p class="warn">This tool is no longer offered. Your arguments are kept for it.</p>}
        <RunView key={`run ${name}`} place={placeOf(name)} />
      </div>
    </section>
  );
}
