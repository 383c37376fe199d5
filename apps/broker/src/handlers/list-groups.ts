import { ListGroups } from '@millrace/protocol';
import { handle } from '../dispatch/handler.ts';
import { permission } from '../dispatch/permission.ts';

export const listGroups = handle(ListGroups, {
  requires: () => permission('describe', 'cluster'),

  answer({ statesFilter, typesFilter }, { groups }) {
    const [hasState, hasType] = [matcher(statesFilter), matcher(typesFilter)];
    const listed = groups.list();
    return {
      ...listed,
      groups: listed.groups.filter((group) => hasState(group.groupState) && hasType(group.groupType)),
    };
  },
});

/** An empty filter matches everything, and case does not matter. */
function matcher(filter: readonly string[]): (name: string) => boolean {
  const names = new Set(filter.map((name) => name.toLowerCase()));
  return (name) => names.size === 0 || names.has(name.toLowerCase());
}
