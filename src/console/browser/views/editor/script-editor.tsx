import type { JSX } from 'preact';
import { useEffect, useLayoutEffect, useRef, useState } from 'preact/hooks';
import type { Run } from '../../client/outcomes.ts';
import { TextArea } from '../../parts/inputs.tsx';
import { textOf } from '../../parts/run.tsx';
import { edit, isAsSent, SAVE, TRY } from '../../state/editing.ts';
import { state } from '../../state/state.ts';
import type { Editor } from './code-mirror.ts';
import { endingOf } from './line-endings.ts';

const NOT_SAVED = /^Error: The tool was not saved\. The script has a syntax error at line (\d+)/;

/** What a script prints or throws may look like an error, so its line is never read from there. */
function errorLineOf(place: string, { status, result }: Run): number | undefined {
  if (status !== 'failed') return undefined;
  return Number(place === SAVE ? NOT_SAVED.exec(textOf(result))?.[1] : result?._meta?.['pinion/line']) || undefined;
}

export function ScriptEditor(): JSX.Element {
  const parent = useRef<HTMLDivElement>(null);
  const [editor, setEditor] = useState<Editor | 'missing'>();
  const ready = editor === 'missing' ? undefined : editor;
  const { script, language } = state.draft.value;
  const [place = TRY, latestRun] = [...state.runs.value].findLast(([place]) => place === TRY || place === SAVE) ?? [];
  const errorLine = latestRun && isAsSent(place) ? errorLineOf(place, latestRun) : undefined;

  useEffect(() => {
    const host = { tools: () => state.tools.value, onEdit: (edited: string) => edit({ script: edited }) };
    import('./code-mirror.ts').then(
      ({ createEditor }) => parent.current && setEditor(createEditor(parent.current, host)),
      () => setEditor('missing'),
    );
  }, []);
  useLayoutEffect(() => () => ready?.destroy(), [ready]);
  useLayoutEffect(() => ready?.show(state.draft.value.script, language), [ready, script, language]);
  useLayoutEffect(() => ready?.markError(errorLine), [ready, latestRun, errorLine]);

  if (editor !== 'missing') return <div class="script" ref={parent} />;
  return (
    <label>
      Script <small>The editor could not be fetched. Reload the page for it; your script is kept.</small>
      <TextArea
        rows={12}
        value={script}
        onInput={(event) => edit({ script: event.currentTarget.value.replaceAll('\n', endingOf(script) ?? '\n') })}
      />
    </label>
  );
}
