import { AlterConfigs, type ResponseInput } from '@millrace/protocol';
import { type AlterationMode, type ConfigAlteration, decideConfigAlteration } from '../controller/config-alteration.ts';
import { guardedResource } from '../controller/config-resources.ts';
import { changeItems } from '../controller/items.ts';
import { handle } from '../dispatch/handler.ts';
import { type Permission, permission } from '../dispatch/permission.ts';
import type { Services } from '../services.ts';

/** What AlterConfigs and IncrementalAlterConfigs have in common. */
interface AlterationRequest {
  readonly resources: readonly ConfigAlteration[];
  readonly validateOnly: boolean;
}

export const alterConfigs = handle(AlterConfigs, {
  requires: alterationPermissions,
  answer: (request, services) => answerAlteration(request, services, 'replace'),
});

export function alterationPermissions({ resources }: AlterationRequest): Permission[] {
  return resources.map((resource) => permission('alter-configs', guardedResource(resource)));
}

export async function answerAlteration(
  { resources: items, validateOnly }: AlterationRequest,
  { controller, config }: Services,
  mode: AlterationMode,
): Promise<ResponseInput<typeof AlterConfigs>> {
  const outcomes = await changeItems(controller, { items, validateOnly }, (image) =>
    decideConfigAlteration(image, items, { config, mode }),
  );
  return {
    responses: outcomes.map(([{ resourceType, resourceName }, refused]) => ({
      resourceType,
      resourceName,
      ...refused,
    })),
  };
}
