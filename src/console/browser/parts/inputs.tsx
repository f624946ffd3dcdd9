import type { ComponentChildren, ComponentProps, JSX } from 'preact';
import { useId } from 'preact/hooks';
import { isRunning } from '../state/runs.ts';

const MAX_ROWS = 14;

/** Every text is typed into a textarea, since an input drops newlines. While it has one row, Enter submits. */
export function TextArea(props: ComponentProps<'textarea'> & { value: string; rows: number }): JSX.Element {
  const rows = Math.max(props.rows, props.value.split('\n', MAX_ROWS).length);
  const onKeyDown = (event: KeyboardEvent): void => {
    const isPlain = !(event.shiftKey || event.ctrlKey || event.metaKey || event.isComposing);
    if (event.key !== 'Enter' || !isPlain || rows > 1) return;
    event.preventDefault();
    (event.target as HTMLTextAreaElement).form?.requestSubmit();
  };
  return <textarea {...props} rows={rows} onKeyDown={onKeyDown} spellcheck={false} autocapitalize="off" />;
}

interface TextFieldProps {
  label: string;
  hint?: string;
  name: string;
  value: string;
  onText(text: string): void;
  /** Without it, the field is for a name or an address, which has no newlines. */
  rows?: number;
  required?: boolean;
  readOnly?: boolean;
  /** The id of a datalist. */
  list?: string;
  placeholder?: string;
}

export function TextField({ label, hint, onText, rows, ...props }: TextFieldProps): JSX.Element {
  const onInput = (event: { currentTarget: { value: string } }): void => onText(event.currentTarget.value);
  const id = useId();
  const common = { ...props, id, onInput };
  return (
    <label for={id}>
      {label} <small>{hint}</small>
      {rows ? (
        <TextArea {...common} rows={rows} />
      ) : (
        <input {...common} type="text" autocomplete="off" autocapitalize="off" spellcheck={false} />
      )}
    </label>
  );
}

export const isCtrlEnter = ({ key, ctrlKey, metaKey }: KeyboardEvent): boolean =>
  key === 'Enter' && (ctrlKey || metaKey);

interface FormProps {
  label: string;
  /** For a form that is cleared when its run succeeds. It takes no typing meanwhile, which would be lost. */
  place?: string;
  onSubmit(): void;
  children: ComponentChildren;
}

/** Ctrl+Enter submits the form from anywhere inside. */
export function Form(props: FormProps): JSX.Element {
  const onSubmit = (event: Event): void => {
    event.preventDefault();
    props.onSubmit();
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    if (!isCtrlEnter(event)) return;
    event.preventDefault();
    (event.currentTarget as HTMLFormElement).requestSubmit();
  };
  const isBusy = props.place !== undefined && isRunning(props.place);
  const onBeforeInput = (event: Event): unknown => isBusy && event.preventDefault();
  return (
    <form
      aria-label={props.label}
      aria-busy={isBusy}
      onSubmit={onSubmit}
      onKeyDown={onKeyDown}
      onBeforeInput={onBeforeInput}
    >
      {props.children}
    </form>
  );
}

/** Starts the run of a place. The button is not `disabled` meanwhile, as it would then lose the focus. */
export function RunButton({ place, ...props }: ComponentProps<'button'> & { place: string }): JSX.Element {
  return <button type={props.onClick ? 'button' : 'submit'} aria-disabled={isRunning(place)} {...props} />;
}

export function Choice<Value extends string>(props: {
  label: string;
  options: Record<Value, string>;
  value: Value;
  onChoose(value: Value): void;
}): JSX.Element {
  return (
    <div class="choice" role="radiogroup" aria-label={props.label}>
      {Object.entries<string>(props.options).map(([value, text]) => (
        <label key={value}>
          <input
            type="radio"
            name={props.label}
            checked={value === props.value}
            onChange={() => props.onChoose(value as Value)}
          />
          {text}
        </label>
      ))}
    </div>
  );
}
