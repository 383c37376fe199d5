import { Connection, type Api, type RequestInput, type ResponseOf } from '@millrace/protocol';

/** Sends one request to a port on loopback. */
export async function send<A extends Api>(
  port: number,
  api: A,
  version: number,
  request: RequestInput<A>,
): Promise<ResponseOf<A>> {
  const connection = await Connection.open({ host: '127.0.0.1', port, clientId: 'test' });
  return connection.send(api, version, request).finally(() => connection.close());
}
