import { OPERATIONS_OMITTED } from '@millrace/protocol';
import type { Operation } from '../dispatch/permission.ts';

/** What the caller may do with a resource, as a bit set (KIP-430). There are no ACLs, so that is everything. */
export function authorizedOperations(kind: 'group' | 'topic' | 'cluster', requested: boolean): number {
  return requested ? ALL_OPERATIONS[kind] : OPERATIONS_OMITTED;
}

const OPERATION_CODES: Readonly<Record<Operation, number>> = {
  read: 3,
  write: 4,
  create: 5,
  delete: 6,
  alter: 7,
  describe: 8,
  'cluster-action': 9,
  'describe-configs': 10,
  'alter-configs': 11,
  'idempotent-write': 12,
};

const ALL_OPERATIONS = {
  group: bitSet('read', 'delete', 'describe'),
  topic: bitSet('read', 'write', 'create', 'delete', 'alter', 'describe', 'describe-configs', 'alter-configs'),
  cluster: bitSet(
    'create',
    'alter',
    'describe',
    'cluster-action',
    'describe-configs',
    'alter-configs',
    'idempotent-write',
  ),
};

function bitSet(...operations: Operation[]): number {
  return operations.reduce((bits, operation) => bits | (1 << OPERATION_CODES[operation]), 0);
}
