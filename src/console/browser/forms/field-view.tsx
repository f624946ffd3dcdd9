import type { JSX } from 'preact';
import { useId, useState } from 'preact/hooks';
import { indented, isObject, tryJson } from '../client/json.ts';
import { TextArea } from '../parts/inputs.tsx';
import { setText, setTyped, typedIn } from '../state/forms.ts';
import { argumentsSoFar, hasExact, isNumeric, isText, textAt, typedFrom } from './arguments.ts';
import { type Field, shapeOf } from './fields.ts';

const LONG_TEXT = /script|content|command|code|body/i;

interface Props {
  form: string;
  field: Field;
}

const shown = (value: unknown): string => (typeof value === 'string' ? value : (JSON.stringify(value) ?? ''));

function hintOf(field: Field): string {
  const fallback = field.default === undefined ? '' : `default ${JSON.stringify(field.default)}`;
  const isPlain = field.choices || field.fields.length > 0 || field.types.join() === 'string';
  return [field.isRequired && 'required', !isPlain && shapeOf(field), field.description, fallback]
    .filter(Boolean)
    .join(' · ');
}

function Control({ form, field, id, disabled }: Props & { id: string; disabled: boolean }): JSX.Element {
  const common = {
    id,
    disabled,
    name: `argument-${field.path}`,
    value: textAt(typedIn(form), field.path),
    onInput: ({ currentTarget }: { currentTarget: { value: string } }) =>
      setText(form, field.path, currentTarget.value),
  };
  if (field.choices) {
    // As plain text, 1 and "1" would look the same, and so would "" and no choice.
    const areDistinct = new Set(['', ...field.choices.map(shown)]).size > field.choices.length;
    const labelOf = (choice: unknown): string => (areDistinct ? shown(choice) : JSON.stringify(choice));
    return (
      <select {...common}>
        <option value="">{field.default === undefined ? '' : `(${labelOf(field.default)})`}</option>
        {field.choices.map((choice) => (
          <option key={choice} value={JSON.stringify(choice)}>
            {labelOf(choice)}
          </option>
        ))}
      </select>
    );
  }
  const placeholder = shown(field.default);
  if (isNumeric(field)) return <input {...common} placeholder={placeholder} autocomplete="off" />;
  if (isText(field))
    return <TextArea {...common} placeholder={placeholder} rows={LONG_TEXT.test(field.name) ? 4 : 1} />;
  return <TextArea {...common} placeholder={placeholder || 'JSON'} rows={2} />;
}

function NullBox({ form, field: { path } }: Props): JSX.Element {
  const { nulls } = typedIn(form);
  const isNull = nulls.includes(path);
  const toggle = (): void =>
    setTyped(form, { nulls: isNull ? nulls.filter((each) => each !== path) : [...nulls, path], json: undefined });
  return (
    <label class="check">
      <input type="checkbox" aria-label={`${path} is null`} checked={isNull} onChange={toggle} /> null
    </label>
  );
}

/** Nothing is sent unseen. */
function Exact({ form, path }: { form: string; path: string }): JSX.Element | null {
  const typed = typedIn(form);
  const json = hasExact(typed, path) ? JSON.stringify(typed.exact?.[path]) : '{}';
  if (json === '{}') return null;
  const { [path]: _dropped, ...exact } = typed.exact ?? {};
  return (
    <p class="actions exact">
      <small>
        Sent as <code>{json}</code>
        {path === '' && ' too'}
      </small>
      <button type="button" class="quiet" onClick={() => setTyped(form, { exact, json: undefined })}>
        Drop that
      </button>
    </p>
  );
}

export function FieldView({ form, field }: Props): JSX.Element {
  const id = useId();
  const isNull = field.isNullable && typedIn(form).nulls.includes(field.path);
  const caption = (
    <>
      {field.name} <small>{hintOf(field)}</small>
    </>
  );
  return (
    <div class="field">
      {field.fields.length > 0 ? (
        <fieldset disabled={isNull}>
          <legend>{caption}</legend>
          {field.fields.map((inner) => (
            <FieldView key={inner.path} form={form} field={inner} />
          ))}
        </fieldset>
      ) : (
        <label for={id}>
          {caption}
          <Control form={form} field={field} id={id} disabled={isNull} />
        </label>
      )}
      {field.isNullable && <NullBox form={form} field={field} />}
      <Exact form={form} path={field.path} />
    </div>
  );
}

export function Fields({ form, fields }: { form: string; fields: Field[] }): JSX.Element {
  const { isJson, json = '' } = typedIn(form);
  if (!isJson)
    return (
      <>
        {fields.map((field) => (
          <FieldView key={field.path} form={form} field={field} />
        ))}
        <Exact form={form} path="" />
      </>
    );
  return (
    <label>
      Arguments <small>as JSON</small>
      <TextArea rows={6} value={json} onInput={(event) => setTyped(form, { json: event.currentTarget.value })} />
    </label>
  );
}

/** JSON can say what the fields cannot, such as an empty string or a key that the schema does not name. */
export function JsonSwitch({ form, fields }: { form: string; fields: Field[] }): JSX.Element {
  const typed = typedIn(form);
  const [refused, setRefused] = useState<string>();
  const toggle = (): void => {
    const { isJson, isUnsent, json = indented(argumentsSoFar(fields, typed)) } = typed;
    const args = tryJson(json.trim() || '{}');
    if (!isJson) setTyped(form, { isJson: true, isUnsent, json });
    else if (isObject(args)) setTyped(form, { ...typedFrom(fields, args), isJson: false, isUnsent });
    else setRefused(json);
  };
  return (
    <>
      <button type="button" class="quiet" onClick={toggle}>
        {typed.isJson ? 'Use the fields' : 'Write JSON'}
      </button>
      {typed.isJson && refused === typed.json && (
        <small class="bad" role="alert">
          That is not a JSON object, so the fields cannot hold it. Mend it, or empty it.
        </small>
      )}
    </>
  );
}
