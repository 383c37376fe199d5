import { ApiVersions, ErrorCode } from '@millrace/protocol';
import { advertisedVersions, handle, type Handler } from '../dispatch/handler.ts';

const SOFTWARE_NAME = /^[a-z\d]([a-z\d.-]*[a-z\d])?$/i;

/** Advertises the given handlers, and itself. */
export function apiVersions(others: readonly Handler[]): Handler<typeof ApiVersions> {
  const handler = handle(ApiVersions, {
    maxVersion: 4,
    requires: () => [],
    answer({ clientSoftwareName, clientSoftwareVersion }, _services, { version }) {
      const isValid =
        version < 3 || (SOFTWARE_NAME.test(clientSoftwareName) && SOFTWARE_NAME.test(clientSoftwareVersion));
      return isValid ? { apiKeys } : { errorCode: ErrorCode.InvalidRequest, apiKeys: [] };
    },
  });
  const apiKeys: { apiKey: number; minVersion: number; maxVersion: number }[] = [...others, handler]
    .map((each) => ({ apiKey: each.api.key, ...advertisedVersions(each) }))
    .sort((a, b) => a.apiKey - b.apiKey);
  return handler;
}
