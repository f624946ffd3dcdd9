/** Creates an element. Strings become text nodes, so a tool's output is never parsed as HTML. */
export function element<Tag extends keyof HTMLElementTagNameMap>(
  tag: Tag,
  properties: Partial<HTMLElementTagNameMap[Tag]> = {},
  ...children: (Node | string)[]
): HTMLElementTagNameMap[Tag] {
  const created = Object.assign(document.createElement(tag), properties);
  created.append(...children);
  return created;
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
