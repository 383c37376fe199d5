import { DescribeCluster, ErrorCode } from '@millrace/protocol';
import { brokerAddresses } from '../controller/broker-addresses.ts';
import { handle } from '../dispatch/handler.ts';
import { refusal, type Refusal } from '../refusal.ts';
import { authorizedOperations } from './authorized-operations.ts';

const EndpointType = { Broker: 1, Controller: 2 } as const;

export const describeCluster = handle(DescribeCluster, {
  maxVersion: 1,
  // Metadata tells any client as much.
  requires: () => [],
  answer({ endpointType, includeClusterAuthorizedOperations }, { metadata, config, quorum }, { connection }) {
    if (endpointType !== EndpointType.Broker) return { ...wrongEndpoint(endpointType), clusterId: '', brokers: [] };
    const addresses = brokerAddresses(metadata, connection.listenerName);
    return {
      clusterId: quorum.clusterId!,
      // Clients send admin requests there, and any broker takes them.
      controllerId: config.nodeId,
      brokers: addresses.map(({ nodeId, ...address }) => ({ brokerId: nodeId, ...address })),
      clusterAuthorizedOperations: authorizedOperations('cluster', includeClusterAuthorizedOperations),
    };
  },
});

function wrongEndpoint(endpointType: number): Refusal {
  return endpointType === EndpointType.Controller
    ? refusal(ErrorCode.MismatchedEndpointType, "The request is for a controller's endpoint, but this is a broker's.")
    : refusal(ErrorCode.UnsupportedEndpointType, `Unsupported endpoint type ${endpointType}.`);
}
