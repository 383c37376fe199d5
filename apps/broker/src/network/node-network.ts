import { Connection } from '@millrace/protocol';
import type { Clock, Logger } from '@millrace/service';
import type { BrokerConfig } from '../config/index.ts';
import type { Network } from './network.ts';
import { SocketServer } from './socket-server.ts';

/** Whatever a peer was allowed to append, or to ask for, must come through. */
const MAX_RESPONSE_BYTES = 2 ** 31 - 1;

export function nodeNetwork(config: BrokerConfig, clock: Clock, logger: Logger): Network {
  const clientId = `millrace-node-${config.nodeId}`;
  return {
    connect: ({ host, port }, signal, options) =>
      Connection.open({ host, port, clientId, signal, maxFrameBytes: MAX_RESPONSE_BYTES, ...options }),
    async listen(listeners) {
      const server = new SocketServer(config, clock, logger);
      try {
        await server.listen(listeners);
      } catch (error) {
        await server.close();
        throw error;
      }
      return server;
    },
  };
}
