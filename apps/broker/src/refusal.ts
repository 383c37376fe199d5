import type { ErrorCode } from '@millrace/protocol';

/** Why a request, or one item of it, is not carried out. Its fields are named as responses name them. */
export interface Refusal {
  readonly errorCode: ErrorCode;
  readonly errorMessage: string;
}

export function refusal(errorCode: ErrorCode, errorMessage: string): Refusal {
  return { errorCode, errorMessage };
}

export function isRefusal(value: unknown): value is Refusal {
  return typeof value === 'object' && value !== null && 'errorCode' in value;
}
