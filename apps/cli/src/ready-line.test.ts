import { expect, test } from 'vitest';
import { readyLine } from './ready-line.ts';

const listeners = [{ name: 'PLAINTEXT', host: '127.0.0.1', port: 9092 }];

test('names the listener and the admin server', () => {
  expect(readyLine([{ listeners, adminPort: 9404, properties: {} }])).toBe(
    'Millrace broker ready on PLAINTEXT://127.0.0.1:9092, health and metrics on http://127.0.0.1:9404',
  );
});

test('leaves out an admin server that is off', () => {
  expect(readyLine([{ listeners, adminPort: undefined, properties: {} }])).toBe(
    'Millrace broker ready on PLAINTEXT://127.0.0.1:9092',
  );
});

test('gives every listener, and the ports that were bound', () => {
  const several = [
    { name: 'INSIDE', host: '', port: 40001 },
    { name: 'OUTSIDE', host: '::1', port: 40002 },
  ];
  expect(readyLine([{ listeners: several, adminPort: 40003, properties: { 'admin.listener': '[::1]:0' } }])).toBe(
    'Millrace broker ready on INSIDE://0.0.0.0:40001,OUTSIDE://[::1]:40002, health and metrics on http://[::1]:40003',
  );
});

test('a node that is no broker says so', () => {
  const controller = [{ name: 'CONTROLLER', host: '127.0.0.1', port: 9093 }];
  expect(readyLine([{ listeners: controller, properties: { 'process.roles': 'controller' } }])).toBe(
    'Millrace controller ready on CONTROLLER://127.0.0.1:9093',
  );
});
