import { IncrementalAlterConfigs } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { alterationPermissions, answerAlteration } from './alter-configs.ts';

export const incrementalAlterConfigs = handle(IncrementalAlterConfigs, {
  requires: alterationPermissions,
  answer: (request, services) => answerAlteration(request, services, 'incremental'),
});
