/** Kafka's ACL operations. */
export type Operation =
  | 'read'
  | 'write'
  | 'create'
  | 'delete'
  | 'alter'
  | 'describe'
  | 'describe-configs'
  | 'alter-configs'
  | 'idempotent-write'
  | 'cluster-action';

export type Resource =
  | 'cluster'
  | { readonly topic: string }
  | { readonly topicId: string }
  | { readonly group: string }
  | { readonly transactionalId: string };

export interface Permission {
  readonly operation: Operation;
  readonly resource: Resource;
}

export function permission(operation: Operation, resource: Resource): Permission {
  return { operation, resource };
}
