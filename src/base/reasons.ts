/** Why a call failed or was refused. Whatever makes an error or a failed result names its reason, so none is guessed from wording. */
export type Reason =
  | 'unknown_tool'
  | 'bad_arguments'
  | 'bad_token'
  | 'no_right'
  | 'withheld'
  | 'denied'
  | 'not_approved'
  | 'needs_sign_in'
  | 'limit'
  | 'tool_error'
  | 'script_error'
  | 'server_error'
  | 'unavailable'
  | 'crashed'
  | 'timeout'
  | 'cancelled'
  | 'interrupted';

/** Kept beside its bearer, so that no client or program sees it. */
const reasons: WeakMap<object, Reason> = new WeakMap();

export function because<Bearer extends object>(reason: Reason, bearer: Bearer): Bearer {
  reasons.set(bearer, reason);
  return bearer;
}

/** An error that names no reason has that of its cause. */
export function reasonOf(bearer: unknown): Reason | undefined {
  const seen = new Set<unknown>();
  for (let each = bearer; each instanceof Object && !seen.has(each); each = (each as Error).cause) {
    if (reasons.has(each)) return reasons.get(each);
    seen.add(each);
  }
}
