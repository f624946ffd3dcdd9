// A form made from a tool's schema.
import { element } from './dom.ts';
import { parseJson } from './json.ts';
import type { Json } from './mcp.ts';

export interface Schema {
  type?: unknown;
  description?: string;
  enum?: unknown[];
  default?: unknown;
  properties?: Record<string, Schema>;
  required?: string[];
}

type Control = HTMLInputElement | HTMLSelectElement | HTMLTextAreaElement;

const LONG_TEXT = /script|content|command|code|body/i;

const typeOf = ({ type }: Schema): unknown => [type].flat().find((each) => each !== 'null');

function choicesOf(schema: Schema): unknown[] | undefined {
  if (Array.isArray(schema.enum)) return schema.enum;
  return typeOf(schema) === 'boolean' ? [true, false] : undefined;
}

function controlFor(name: string, schema: Schema): Control {
  const type = typeOf(schema);
  const choices = choicesOf(schema);
  const placeholder = schema.default === undefined ? '' : JSON.stringify(schema.default);
  if (choices) {
    const options = choices.map((choice) => new Option(String(choice), JSON.stringify(choice)));
    return element('select', {}, new Option(), ...options);
  }
  if (type === 'integer' || type === 'number') {
    return element('input', { type: 'number', step: type === 'integer' ? '1' : 'any', placeholder });
  }
  if (type === 'string' && !LONG_TEXT.test(name)) return element('input', { placeholder, spellcheck: false });
  return element('textarea', {
    rows: 4,
    spellcheck: false,
    placeholder: type === 'string' ? placeholder : placeholder || 'JSON',
  });
}

function valueIn(control: Control, schema: Schema): unknown {
  // A number field also takes forms such as 007 and .5, which JSON does not.
  if (control.type === 'number')
    return /^-?[1-9]\d*(\.\d+)?$/.test(control.value) ? parseJson(control.value) : Number(control.value);
  if (typeOf(schema) === 'string' && control.type !== 'select-one') return control.value;
  try {
    return parseJson(control.value);
  } catch {
    if (typeOf(schema) !== undefined) control.setCustomValidity(`Write this as JSON (${typeOf(schema)}).`);
    return control.value;
  }
}

/**
 * `read` returns the arguments without empty optional fields, or `undefined` if a field is invalid, which the browser
 * then points out.
 */
export function fieldsFor({ properties = {}, required = [] }: Schema): {
  labels: HTMLElement[];
  read(): Json | undefined;
} {
  const fields = Object.entries(properties).map(([name, schema]) => {
    const control = Object.assign(controlFor(name, schema), { name: `argument-${name}` });
    const isRequired = required.includes(name);
    control.required = isRequired && typeOf(schema) !== 'string';
    control.oninput = (): void => control.setCustomValidity('');
    const hint = [isRequired ? 'required' : '', schema.description].filter(Boolean).join(' · ');
    return {
      name,
      schema,
      control,
      isRequired,
      label: element('label', {}, `${name} `, element('small', {}, hint), control),
    };
  });
  return {
    labels: fields.map(({ label }) => label),
    read(): Json | undefined {
      const given = fields.filter(({ control, isRequired }) => control.value !== '' || isRequired);
      const args = Object.fromEntries(given.map(({ name, control, schema }) => [name, valueIn(control, schema)]));
      return fields.every(({ control }) => control.reportValidity()) ? args : undefined;
    },
  };
}
