/** When the element with the focus goes, what held it takes the focus, so that a keyboard keeps its place. */
export function keepFocusNearby(): void {
  let path: HTMLElement[] = [];
  addEventListener('focusin', (event) => {
    path = event.composedPath().filter((each) => each instanceof HTMLElement);
  });
  const onChange = (): void => {
    if (path[0]?.isConnected !== false || document.activeElement !== document.body) return;
    // Never the next button, which a second Enter would press.
    const holder = path.find((each) => each.isConnected && each.closest('main'));
    path = [];
    if (holder === undefined) return;
    holder.tabIndex = -1;
    holder.addEventListener('blur', () => holder.removeAttribute('tabindex'), { once: true });
    holder.focus({ preventScroll: true });
  };
  new MutationObserver(onChange).observe(document.body, { childList: true, subtree: true });
}
