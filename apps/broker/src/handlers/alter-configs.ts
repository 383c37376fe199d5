import { AlterConfigs, type ResponseInput } from '@millrace/protocol';
import { type AlterationMode, type ConfigAlteration, decideConfigAlteration } from '../controller/config-alteration.ts';
import { guardedResource } from '../controller/config-resources.ts';
import { changeItems } from '../controller/items.ts';
import { handle } from '../dispatch/handler.ts';
import { type Permission, permission } from '../dispatch/permission.ts';
import type { Refusal } from '../refusal.ts';
import type { NodeServices } from '../services.ts';

/** What AlterConfigs and IncrementalAlterConfigs have in common. */
interface AlterationRequest {
  readonly resources: readonly ConfigAlteration[];
  readonly validateOnly: boolean;
}

export const alterConfigs = handle(AlterConfigs, {
  runsOnController: true,
  requires: alterationPermissions,
  refuse: refuseAlteration,
  answer: (request, services: NodeServices) => answerAlteration(request, services, 'replace'),
});

export function alterationPermissions({ resources }: AlterationRequest): Permission[] {
  return resources.map((resource) => permission('alter-configs', guardedResource(resource)));
}

export function refuseAlteration(
  { resources }: AlterationRequest,
  refused: Refusal,
): ResponseInput<typeof AlterConfigs> {
  return { responses: resources.map(({ resourceType, resourceName }) => ({ resourceType, resourceName, ...refused })) };
}

export async function answerAlteration(
  { resources: items, validateOnly }: AlterationRequest,
  { controller, config }: NodeServices,
  mode: AlterationMode,
): Promise<ResponseInput<typeof AlterConfigs>> {
  const outcomes = await changeItems(controller, { items, validateOnly }, (image) =>
    decideConfigAlteration(image, items, { config, mode }),
  );
  // Partitions follow their new settings in a change of their own.
  await controller.whenIdle();
  return {
    responses: outcomes.map(([{ resourceType, resourceName }, refused]) => ({
      resourceType,
      resourceName,
      ...refused,
    })),
  };
}
