import type { MetadataImage } from './metadata-image.ts';

export interface BrokerAddress {
  readonly nodeId: number;
  readonly host: string;
  readonly port: number;
  readonly rack: string | null;
}

/** Where a client that came in by this listener reaches the brokers that are not fenced. */
export function brokerAddresses(image: MetadataImage, listenerName: string): BrokerAddress[] {
  return [...image.brokers.values()]
    .filter(({ isFenced }) => !isFenced)
    .flatMap(({ nodeId, rack, endpoints }) =>
      endpoints
        .filter((endpoint) => endpoint.listenerName === listenerName)
        .map(({ host, port }) => ({ nodeId, host, port, rack })),
    );
}
