import type { Timer } from '../../clock.js';
import type { Assignment, JoinRequest, JoinResult } from '../group-port.js';
import type { ClusterError } from '../port.js';

export const NO_ASSIGNMENT: Assignment = { partitions: [], userData: null };

export interface Waiting<T> {
  resolve(reply: T): void;
  reject(error: ClusterError): void;
}

export interface Member {
  id: string;
  clientId: string;
  /** Its latest join. */
  request: JoinRequest;
  assignment: Assignment;
  /** Whether it has asked for its assignment in this generation. */
  synced: boolean;
  joining?: Waiting<JoinResult>;
  syncing?: Waiting<Assignment>;
  session?: Timer;
}

export function rejectWaiting(member: Member, error: ClusterError): void {
  member.joining?.reject(error);
  member.syncing?.reject(error);
  member.joining = member.syncing = undefined;
}

export function sameMetadata(a: JoinRequest, b: JoinRequest): boolean {
  return JSON.stringify([a.protocols, a.subscription]) === JSON.stringify([b.protocols, b.subscription]);
}

export function sharedProtocols(requests: readonly JoinRequest[]): string[] {
  return requests[0].protocols.filter((name) => requests.every(({ protocols }) => protocols.includes(name)));
}

/** Each member votes for the first of its protocols that all support. */
export function electProtocol(members: readonly Member[]): string {
  const requests = members.map((member) => member.request);
  const candidates = sharedProtocols(requests);
  const votes = requests.map(({ protocols }) => protocols.find((name) => candidates.includes(name)));
  const votesFor = (name: string): number => votes.filter((vote) => vote === name).length;
  return candidates.reduce((best, name) => (votesFor(name) > votesFor(best) ? name : best));
}
