import { IncrementalAlterConfigs } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import type { NodeServices } from '../services.ts';
import { alterationPermissions, answerAlteration, refuseAlteration } from './alter-configs.ts';

export const incrementalAlterConfigs = handle(IncrementalAlterConfigs, {
  runsOnController: true,
  requires: alterationPermissions,
  refuse: refuseAlteration,
  answer: (request, services: NodeServices) => answerAlteration(request, services, 'incremental'),
});
