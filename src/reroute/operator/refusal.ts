import { KeylaneError } from '../../errors.js';

export type RefusalCode =
  | 'CHANGE_OPEN'
  | 'CONCURRENT_CHANGE'
  | 'COMPACTED_TOPIC'
  | 'FOREIGN_WRITER'
  | 'FOREIGN_GROUP'
  | 'TOPIC_IN_USE'
  | 'TOPIC_SETTINGS_DIFFER'
  | 'UNSAFE_CHANGE'
  | 'LEADER_IN_DOUBT'
  | 'DRAIN_TIMEOUT'
  | 'TOPIC_IS_STREAM'
  | 'STILL_WRITING'
  | 'CHANGE_ABORTED';

/** `reason` says what cannot be made safe, and `wayForward` what to do about it. */
export function refusal(code: RefusalCode, reason: string, wayForward: string): KeylaneError {
  return new KeylaneError(`${reason} ${wayForward}`, { code });
}

export function nameGroups(groups: readonly string[]): string {
  return `${groups.length === 1 ? 'group' : 'groups'} ${groups.map((group) => JSON.stringify(group)).join(', ')}`;
}
