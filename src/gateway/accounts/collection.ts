/** Each server has a collection of sign-ins under this one. */
export const SIGN_INS = 'sign-ins';

export const signInsOf = (id: string): string => `${SIGN_INS}/${id}`;
