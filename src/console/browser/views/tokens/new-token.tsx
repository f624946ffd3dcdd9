import type { JSX } from 'preact';
import { useState } from 'preact/hooks';
import { textAt } from '../../forms/arguments.ts';
import { Form, RunButton, TextField } from '../../parts/inputs.tsx';
import { Outcome } from '../../parts/run.tsx';
import { bound, clearForm, setText, typedIn } from '../../state/forms.ts';
import { dismiss } from '../../state/runs.ts';
import { askForSecret } from './secrets.tsx';

const FORM = 'new token';

const RIGHTS: Record<string, string> = {
  basic: 'Run sandboxed scripts and saved tools',
  gateway: 'Use the servers behind this one',
  shell: 'Run commands, and read and write files',
  admin: 'Change tools, servers and tokens',
  metrics: 'See what everyone uses, and how much',
};

export function NewToken({ ownRights, onMade }: { ownRights: string[]; onMade(): void }): JSX.Element {
  const typed = typedIn(FORM);
  const [isBegun] = useState(typed.isUnsent === true);
  const isTicked = (right: string): boolean =>
    ownRights.includes(right) && (textAt(typed, right) || String(right === 'basic')) === 'true';
  const make = async (): Promise<void> => {
    const [name, tools, expires] = ['name', 'tools', 'expires'].map((key) => textAt(typed, key));
    const rights = Object.keys(RIGHTS).filter(isTicked).join();
    if (!(await askForSecret(FORM, 'create-token', { name, rights, tools, expires }))) return;
    dismiss(FORM);
    clearForm(FORM);
    onMade();
  };
  return (
    <details class="card adding" open={isBegun}>
      <summary>Make a token</summary>
      <Form label="Make a token" place={FORM} onSubmit={make}>
        <div class="pairs">
          <TextField label="Name" hint="A person or a program" required {...bound(FORM, 'name')} />
          <TextField label="Lifetime" hint="Such as 12h or 30d" placeholder="for ever" {...bound(FORM, 'expires')} />
        </div>
        <fieldset class="rights">
          <legend>Rights</legend>
          {Object.entries(RIGHTS).map(([right, meaning]) => (
            <label key={right} class="check">
              <input
                type="checkbox"
                checked={isTicked(right)}
                disabled={!ownRights.includes(right)}
                onChange={() => setText(FORM, right, String(!isTicked(right)))}
              />
              <code>{right}</code> {ownRights.includes(right) ? meaning : 'Your own token lacks it'}
            </label>
          ))}
        </fieldset>
        <TextField
          label="Tools"
          hint="One a line; * is any text, and ! denies"
          placeholder="all that its rights allow"
          rows={2}
          {...bound(FORM, 'tools')}
        />
        <p class="actions">
          <RunButton place={FORM} class="primary">
            Make it
          </RunButton>
        </p>
        <Outcome place={FORM} />
      </Form>
    </details>
  );
}
