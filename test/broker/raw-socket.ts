import { once } from 'node:events';
import { connect, type Socket } from 'node:net';
import { encodeRequest, FrameAssembler, type Api, type RequestInput } from '@millrace/protocol';
import type { BrokerProcess } from '@millrace/testing';
import { onTestFinished } from 'vitest';

/** A socket that reads nothing until asked, and ends with the test. */
export async function rawSocket({ host, port }: BrokerProcess): Promise<Socket> {
  const socket = connect({ host, port }).pause();
  onTestFinished(() => void socket.destroy());
  await once(socket, 'connect');
  return socket.on('error', () => {});
}

export function frameOf<A extends Api>(api: A, version: number, request: RequestInput<A>, correlationId = 1): Buffer {
  return Buffer.concat(encodeRequest(api, version, { correlationId, clientId: 'raw' }, request) as Buffer[]);
}

/** Hands over each response until there were `count`, and then closes the socket. */
export async function readFrames(socket: Socket, count: number, visit: (frame: Buffer) => void): Promise<void> {
  const assembler = new FrameAssembler(2 ** 30);
  let remaining = count;
  for await (const chunk of socket) {
    assembler.push(chunk as Buffer, (frame) => {
      remaining--;
      visit(frame);
    });
    if (remaining === 0) return;
  }
  throw new Error(`The broker closed the connection with ${remaining} responses to go.`);
}

/** Resolves, once the broker has closed the connection, to the number of bytes that it sent. */
export function bytesUntilClosed(socket: Socket): Promise<number> {
  return new Promise((resolve) =>
    socket.closed ? resolve(socket.bytesRead) : socket.resume().once('close', () => resolve(socket.bytesRead)),
  );
}
