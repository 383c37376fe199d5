import { once } from 'node:events';
import type { AddressInfo, Server } from 'node:net';
import { type Endpoint, formatEndpoint } from './endpoint.ts';
import { PortInUseError, StartupError } from './errors.ts';

/** Opens the server and returns the bound port. A failure tells the operator to change `settingName`. */
export async function listen(
  server: Server,
  { host, port, backlog }: Endpoint & { readonly backlog?: number },
  settingName: string,
): Promise<number> {
  try {
    await once(server.listen({ host: host || undefined, port, backlog }), 'listening');
  } catch (error) {
    throw explain(error as NodeJS.ErrnoException, { host, port }, settingName);
  }
  return (server.address() as AddressInfo).port;
}

function explain(cause: NodeJS.ErrnoException, { host, port }: Endpoint, settingName: string): StartupError {
  const failure = `Cannot listen on ${formatEndpoint({ host, port })}`;
  switch (cause.code) {
    case 'EADDRINUSE':
      return new PortInUseError(
        `${failure}: port ${port} is in use. Stop the program that holds it, or choose another port in ${settingName}.`,
        { cause },
      );
    case 'EACCES':
      return new StartupError(`${failure}: this user may not open port ${port}. Choose another in ${settingName}.`, {
        cause,
      });
    case 'EADDRNOTAVAIL':
    case 'ENOTFOUND':
      return new StartupError(`${failure}: ${host} is not an address of this machine. Correct ${settingName}.`, {
        cause,
      });
    default:
      return new StartupError(`${failure}: ${cause.message}. Check ${settingName}.`, { cause });
  }
}
