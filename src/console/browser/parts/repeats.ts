/**
 * A double click or a held key acts once. Blocking a button while its call runs is not enough: most calls end between
 * the two clicks, and the second may land on another button that has moved there.
 */
export function ignoreRepeats(): void {
  const ignore = (event: Event): void => {
    event.preventDefault();
    event.stopPropagation();
  };
  const onClick = (event: MouseEvent): void => {
    if (event.detail > 1 && (event.target as Element).closest('button')) ignore(event);
  };
  const onKeyDown = (event: KeyboardEvent): void => {
    const submits = event.ctrlKey || event.metaKey || (event.target as Element).matches('button, input, [rows="1"]');
    if (event.key === 'Enter' && event.repeat && submits) ignore(event);
  };
  addEventListener('click', onClick, { capture: true });
  addEventListener('keydown', onKeyDown, { capture: true });
}
