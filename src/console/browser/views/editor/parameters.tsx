import type { JSX } from 'preact';
import { useLayoutEffect, useRef, useState } from 'preact/hooks';
import { TextArea } from '../../parts/inputs.tsx';
import { type DraftParameter, TYPES } from '../../state/draft.ts';
import { edit } from '../../state/editing.ts';
import { state } from '../../state/state.ts';

function Row({ index, isNew }: { index: number; isNew: boolean }): JSX.Element {
  const nameField = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    if (isNew) nameField.current?.focus();
  }, []);
  const { parameters } = state.draft.value;
  const parameter = parameters[index] as DraftParameter;
  const { name, type_name = 'string', required = false, description = '' } = parameter;
  const change = (changes: Partial<DraftParameter>): void =>
    edit({ parameters: state.draft.value.parameters.with(index, { ...parameter, ...changes }) });
  return (
    <fieldset class="parameter" aria-label={`Parameter ${index + 1}`}>
      <input
        ref={nameField}
        aria-label="Name"
        placeholder="name"
        required
        autocomplete="off"
        autocapitalize="off"
        value={name}
        onInput={(event) => change({ name: event.currentTarget.value })}
      />
      <select aria-label="Type" value={type_name} onInput={(event) => change({ type_name: event.currentTarget.value })}>
        {[...new Set([...TYPES, type_name])].map((type) => (
          <option key={type}>{type}</option>
        ))}
      </select>
      <label class="check">
        <input type="checkbox" checked={required} onChange={() => change({ required: !required })} /> required
      </label>
      <TextArea
        aria-label="Description"
        placeholder="what it is for"
        rows={1}
        value={description}
        onInput={(event) => change({ description: event.currentTarget.value })}
      />
      <button type="button" class="quiet" onClick={() => edit({ parameters: parameters.toSpliced(index, 1) })}>
        Remove
      </button>
    </fieldset>
  );
}

export function Parameters(): JSX.Element {
  const { parameters, language } = state.draft.value;
  const [added, setAdded] = useState<DraftParameter>();
  const add = (): void => {
    const parameter = { name: '', type_name: 'string' };
    setAdded(parameter);
    edit({ parameters: [...parameters, parameter] });
  };
  return (
    <>
      <h3>
        Parameters <small>{language === 'js' ? 'The script finds them in args.' : 'Each becomes a variable.'}</small>
      </h3>
      {parameters.map((parameter, index) => (
        <Row key={index} index={index} isNew={parameter === added} />
      ))}
      <p>
        <button type="button" onClick={add}>
          Add a parameter
        </button>
      </p>
    </>
  );
}
