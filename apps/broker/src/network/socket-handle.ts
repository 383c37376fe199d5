import { Socket, type OnReadOpts, type SocketConstructorOpts } from 'node:net';

// The two things that the broker needs from below Node's public API.

interface WithHandle {
  _handle: { fd: number } | null;
}

/** For sendfile(2). */
export function descriptorOf(socket: Socket): number {
  return (socket as unknown as WithHandle)._handle!.fd;
}

/** Moves an accepted, paused connection to a socket that reads into our buffers, which a server cannot be asked for. */
export function withReadBuffers(accepted: Socket, onread: OnReadOpts): Socket {
  const owner = accepted as unknown as WithHandle;
  const handle = owner._handle;
  owner._handle = null;
  accepted.destroy();
  return new Socket({ handle, onread } as SocketConstructorOpts);
}
