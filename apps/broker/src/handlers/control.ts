import { createTopicsWhenPossible } from '../controller/topic-creation.ts';
import {
  AllocateProducerIds,
  AlterIsr,
  BrokerHeartbeat,
  CreateOffsetsTopic,
  Envelope,
  RegisterBroker,
} from '../controller/control-messages.ts';
import { decideIsrAlteration } from '../controller/partitions/isr-alteration.ts';
import { decideProducerIdBlock } from '../controller/producer-id-block.ts';
import { OFFSETS_TOPIC } from '../controller/topic-names.ts';
import type { Api } from '@millrace/protocol';
import { handle, type Handler, type HandlerDefinition } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';
import { isRefusal } from '../refusal.ts';
import type { NodeServices } from '../services.ts';

/** What only other nodes ask of the controller. */
export const CONTROL_HANDLERS: readonly Handler<Api, NodeServices>[] = [
  control(Envelope, ({ frame }, { controllerClient }, { connection }) => controllerClient.runHere(frame, connection)),

  control(RegisterBroker, async (request, { controller }, { connection }) => ({
    ...(await controller.brokers.register(request, connection)),
  })),

  control(BrokerHeartbeat, (request, { controller }, { connection }) =>
    controller.brokers.heartbeat(request, connection),
  ),

  control(AlterIsr, (request, { controller, config }) =>
    controller.change((image) => decideIsrAlteration(image, config, request), 'cluster'),
  ),

  control(AllocateProducerIds, (_request, { controller }) => controller.change(decideProducerIdBlock)),

  control(CreateOffsetsTopic, async ({ segmentBytes, ...shape }, services) => {
    const overrides = new Map([
      ['cleanup.policy', 'compact'],
      ['compression.type', 'producer'],
      ['segment.bytes', String(segmentBytes)],
      ['write.caching', 'false'],
    ]);
    const items = [{ name: OFFSETS_TOPIC, ...shape, overrides }];
    const outcomes = await createTopicsWhenPossible(services, { items, isByBroker: true });
    return outcomes.map(([, result]) => result).find(isRefusal) ?? {};
  }),
];

function control<A extends Api>(
  api: A,
  answer: HandlerDefinition<A, NodeServices>['answer'],
): Handler<A, NodeServices> {
  return handle(api, { requires: () => permission('cluster-action', 'cluster'), answer });
}
