import type { Clock, Timer } from '../../clock.js';
import type { Assignment, GroupDescription, JoinRequest, JoinResult, MemberIdentity } from '../group-port.js';
import type { ClusterError } from '../port.js';
import {
  electProtocol,
  type Member,
  NO_ASSIGNMENT,
  rejectWaiting,
  sameMetadata,
  sharedProtocols,
} from './group-member.js';
import { refusal } from './refusal.js';

/** The coordinator's side of Kafka's classic group protocol. */
export class Group {
  state: Exclude<GroupDescription['state'], 'Dead'> = 'Empty';
  protocol = '';
  members: Member[] = [];
  readonly #name: string;
  readonly #clock: Clock;
  /** Ids handed out and not yet used in a join. A rebalance waits for them. */
  readonly #pendingIds = new Map<string, Timer>();
  #generation = 0;
  #leader: Member | undefined;
  #phaseDeadline: Timer | undefined;
  #idsIssued = 0;

  constructor(name: string, clock: Clock) {
    this.#name = name;
    this.#clock = clock;
  }

  join(clientId: string, request: JoinRequest): JoinResult | Promise<JoinResult> {
    const { memberId, instanceId } = request;
    if (sharedProtocols([request, ...this.members.map((member) => member.request)]).length === 0) {
      throw this.#refusal('INCONSISTENT_GROUP_PROTOCOL');
    }
    if (memberId === '') {
      const id = `${instanceId ?? clientId}-${String(++this.#idsIssued).padStart(6, '0')}`;
      if (instanceId === null) return this.#reserve(id, request.sessionTimeoutMs);
      const previous = this.#staticMember(instanceId);
      return previous ? this.#replace(previous, id, clientId, request) : this.#add(id, clientId, request);
    }
    if (this.#releaseId(memberId)) return this.#add(memberId, clientId, request);

    const member = this.#member(request);
    const unchanged = sameMetadata(member.request, request);
    member.request = request;
    const answerStands = this.state === 'CompletingRebalance' || (this.state === 'Stable' && member !== this.#leader);
    return unchanged && answerStands ? this.#joined(member) : this.#awaitJoin(member);
  }

  sync(identity: MemberIdentity, assignments: ReadonlyMap<string, Assignment>): Assignment | Promise<Assignment> {
    const member = this.#current(identity);
    if (this.state === 'PreparingRebalance') throw this.#refusal('REBALANCE_IN_PROGRESS');
    member.synced = true;
    if (this.members.every((each) => each.synced)) this.#phaseDeadline?.cancel();
    if (this.state === 'Stable') return member.assignment;
    return new Promise((resolve, reject) => {
      member.syncing = { resolve, reject };
      if (member !== this.#leader) return;
      this.state = 'Stable';
      for (const each of this.members) {
        each.assignment = assignments.get(each.id) ?? NO_ASSIGNMENT;
        each.syncing?.resolve(each.assignment);
        if (each.syncing) this.#renewSession(each);
        each.syncing = undefined;
      }
    });
  }

  heartbeat(identity: MemberIdentity): void {
    this.#current(identity);
    if (this.state === 'PreparingRebalance') throw this.#refusal('REBALANCE_IN_PROGRESS');
  }

  /** Partition ownership is not checked, as in Kafka. */
  checkCommit(identity: MemberIdentity | undefined): void {
    if (this.state === 'Empty' && (identity?.generation ?? -1) < 0) return;
    if (!identity) throw this.#refusal('UNKNOWN_MEMBER_ID');
    this.#current(identity);
    if (this.state === 'CompletingRebalance') throw this.#refusal('REBALANCE_IN_PROGRESS');
  }

  leave(identity: MemberIdentity): void {
    if (this.#releaseId(identity.memberId)) this.#completeJoinIfReady();
    else this.evict(this.#member(identity));
  }

  evict(member: Member): void {
    this.#drop(member);
    this.rebalance();
  }

  rebalance(): void {
    if (this.state !== 'PreparingRebalance') {
      this.state = 'PreparingRebalance';
      for (const member of this.members) {
        member.syncing?.reject(this.#refusal('REBALANCE_IN_PROGRESS'));
        member.syncing = undefined;
      }
      this.#setPhaseDeadline(() => this.#completeJoin());
    }
    this.#completeJoinIfReady();
  }

  #reserve(id: string, sessionTimeoutMs: number): JoinResult {
    const expire = (): void => this.leave({ memberId: id, instanceId: null, generation: -1 });
    this.#pendingIds.set(id, this.#clock.after(sessionTimeoutMs, expire));
    return { kind: 'memberIdRequired', memberId: id };
  }

  #releaseId(id: string): boolean {
    this.#pendingIds.get(id)?.cancel();
    return this.#pendingIds.delete(id);
  }

  #add(id: string, clientId: string, request: JoinRequest): Promise<JoinResult> {
    const member: Member = { id, clientId, request, assignment: NO_ASSIGNMENT, synced: false };
    this.members.push(member);
    return this.#awaitJoin(member);
  }

  /** A static member that comes back takes over its assignment without a rebalance, and fences its former self. */
  #replace(member: Member, id: string, clientId: string, request: JoinRequest): JoinResult | Promise<JoinResult> {
    rejectWaiting(member, this.#refusal('FENCED_INSTANCE_ID'));
    Object.assign(member, { id, clientId, request });
    if (this.state !== 'Stable' || electProtocol(this.members) !== this.protocol) return this.#awaitJoin(member);
    this.#renewSession(member);
    return this.#joined(member, false);
  }

  #awaitJoin(member: Member): Promise<JoinResult> {
    return new Promise((resolve, reject) => {
      rejectWaiting(member, this.#refusal('REBALANCE_IN_PROGRESS'));
      member.joining = { resolve, reject };
      this.rebalance();
    });
  }

  #completeJoinIfReady(): void {
    const allJoined = this.#pendingIds.size === 0 && this.members.every((member) => member.joining);
    if (this.state === 'PreparingRebalance' && allJoined) this.#completeJoin();
  }

  #completeJoin(): void {
    // A static member that did not join stays until its session ends.
    for (const member of this.members) if (!member.joining && member.request.instanceId === null) this.#drop(member);
    if (!this.#leader?.joining) this.#leader = this.members.find((member) => member.joining);
    if (this.members.length > 0 && !this.#leader) {
      this.#setPhaseDeadline(() => this.#completeJoin());
      return;
    }
    this.#generation++;
    if (this.members.length === 0) {
      this.#phaseDeadline?.cancel();
      this.state = 'Empty';
      this.protocol = '';
      return;
    }
    this.state = 'CompletingRebalance';
    this.protocol = electProtocol(this.members);
    for (const member of this.members) {
      member.synced = false;
      member.joining?.resolve(this.#joined(member));
      member.joining = undefined;
      this.#renewSession(member);
    }
    this.#setPhaseDeadline(() => {
      for (const member of this.members) if (!member.synced) this.#drop(member);
      this.rebalance();
    });
  }

  #joined(member: Member, assigns = member === this.#leader): JoinResult {
    const members = (assigns ? this.members : []).map(({ id, request }) => ({
      memberId: id,
      instanceId: request.instanceId,
      subscription: request.subscription,
    }));
    return { kind: 'joined', memberId: member.id, generation: this.#generation, protocol: this.protocol, members };
  }

  #setPhaseDeadline(expire: () => void): void {
    this.#phaseDeadline?.cancel();
    const timeoutMs = Math.max(0, ...this.members.map((member) => member.request.rebalanceTimeoutMs));
    this.#phaseDeadline = this.#clock.after(timeoutMs, expire);
  }

  #renewSession(member: Member): void {
    member.session?.cancel();
    member.session = this.#clock.after(member.request.sessionTimeoutMs, () => {
      if (member.joining || member.syncing) this.#renewSession(member);
      else this.evict(member);
    });
  }

  #drop(member: Member): void {
    member.session?.cancel();
    rejectWaiting(member, this.#refusal('UNKNOWN_MEMBER_ID'));
    this.members = this.members.filter((each) => each !== member);
  }

  #staticMember(instanceId: string): Member | undefined {
    return this.members.find((member) => member.request.instanceId === instanceId);
  }

  #member({ memberId, instanceId }: Omit<MemberIdentity, 'generation'>): Member {
    const member =
      instanceId === null ? this.members.find(({ id }) => id === memberId) : this.#staticMember(instanceId);
    if (!member) throw this.#refusal('UNKNOWN_MEMBER_ID');
    if (member.id !== memberId) throw this.#refusal('FENCED_INSTANCE_ID');
    return member;
  }

  /** Any valid request of the current generation counts as a heartbeat. */
  #current(identity: MemberIdentity): Member {
    const member = this.#member(identity);
    if (identity.generation !== this.#generation) throw this.#refusal('ILLEGAL_GENERATION');
    this.#renewSession(member);
    return member;
  }

  #refusal(code: string): ClusterError {
    return refusal(code, `Group ${this.#name}`);
  }
}
