import { gatherProperties, type Properties } from '@millrace/service';

export function brokerProperties(
  file: string | undefined,
  environment: NodeJS.ProcessEnv,
  overrides?: readonly string[],
): Properties {
  // The Kafka images take this one key without the prefix.
  const variables = { ...(environment.CLUSTER_ID && { KAFKA_CLUSTER_ID: environment.CLUSTER_ID }), ...environment };
  return gatherProperties({ file, environment: { prefix: 'KAFKA_', variables }, overrides });
}
