import { once } from 'node:events';
import { connect, createServer, type AddressInfo } from 'node:net';
import { onTestFinished } from 'vitest';

/** Stands between clients and a broker on loopback for the length of a test, and can lose the broker's answers. */
export async function startRelay(): Promise<Relay> {
  const server = createServer((client) => {
    const broker = connect(relay.brokerPort, '127.0.0.1');
    for (const [socket, other] of [
      [client, broker],
      [broker, client],
    ] as const) {
      socket.on('error', () => other.destroy()).on('close', () => other.destroy());
    }
    client.pipe(broker);
    broker.on('data', (bytes) => {
      if (relay.losesAnswers) relay.lostBytes += bytes.length;
      else client.write(bytes);
    });
  });
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void server.close());

  const address = `127.0.0.1:${(server.address() as AddressInfo).port}`;
  const relay: Relay = { address, brokerPort: 0, losesAnswers: false, lostBytes: 0 };
  return relay;
}

interface Relay {
  readonly address: string;
  brokerPort: number;
  losesAnswers: boolean;
  lostBytes: number;
}
