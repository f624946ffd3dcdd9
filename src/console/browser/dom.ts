/** Strings become text nodes, so nothing that a tool says is ever markup. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const made = Object.assign(document.createElement(tag), properties);
  made.append(...children);
  return made;
}

export function byId<Kind extends HTMLElement = HTMLElement>(id: string): Kind {
  return document.getElementById(id) as Kind;
}

/** Ctrl+Enter submits from inside a text area too. */
export function onSubmit(form: HTMLFormElement, act: () => void): void {
  form.onsubmit = (event: Event): void => {
    event.preventDefault();
    act();
  };
  form.onkeydown = ({ key, ctrlKey, metaKey }: KeyboardEvent): void => {
    if (key === 'Enter' && (ctrlKey || metaKey)) form.requestSubmit();
  };
}
