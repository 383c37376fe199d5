import { UnregisterBroker } from '@millrace/protocol';
import { decideUnregistration } from '../controller/brokers/registration.ts';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import type { NodeServices } from '../services.ts';

export const unregisterBroker = handle(UnregisterBroker, {
  runsOnController: true,
  requires: () => permission('alter', 'cluster'),
  answer: async ({ brokerId }, { controller, config }: NodeServices) =>
    (await controller.change((image) => decideUnregistration(image, config, brokerId))) ?? {},
});
