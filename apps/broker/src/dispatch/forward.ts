import { ErrorCode, struct, type Api, type RequestOf, type ResponseInput } from '@millrace/protocol';
import type { ControllerClient } from '../controller/controller-client.ts';
import { refusal } from '../refusal.ts';
import type { Handler } from './handler.ts';

export const NO_CONTROLLER = refusal(
  ErrorCode.RequestTimedOut,
  'The controller did not answer in time. Check that a majority of the controller quorum is running.',
);

/** A client's own timeout counts within these bounds. Some send 0, and still expect the outcome. */
const MIN_TIMEOUT_MS = 5000;
const MAX_TIMEOUT_MS = 30_000;

/** Has the active controller answer a request, in the client's version. */
export async function forward(
  handler: Handler<Api, never>,
  request: RequestOf<Api>,
  version: number,
  controllerClient: ControllerClient,
): Promise<ResponseInput<Api>> {
  const { api } = handler;
  const timeoutMs = Math.min(Math.max(Number(request.timeoutMs ?? 0), MIN_TIMEOUT_MS), MAX_TIMEOUT_MS);
  const response = await controllerClient.call(api, request, { timeoutMs, version });
  if (response) return response;
  const defaults = struct(api.response.fields).layout.default as object;
  return handler.refuse?.(request, NO_CONTROLLER) ?? { ...defaults, ...NO_CONTROLLER };
}
