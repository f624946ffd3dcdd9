/** A member's place in a chain. */
interface ChainLink<Member> {
  readonly member: Member;
  previous: ChainLink<Member> | undefined;
  next: ChainLink<Member> | undefined;
}

/**
 * A linked list, for what every waiting call enters and leaves. A `Set` would hash each member, and the tables that it
 * outgrows would keep them all alive until a full collection.
 */
export class Chain<Member> {
  #first: ChainLink<Member> | undefined;
  #last: ChainLink<Member> | undefined;
  #size = 0;

  get size(): number {
    return this.#size;
  }

  /** A copy, oldest first, so members may leave while it is read. */
  get links(): ChainLink<Member>[] {
    const links: ChainLink<Member>[] = [];
    for (let link = this.#first; link; link = link.next) links.push(link);
    return links;
  }

  get members(): Member[] {
    return this.links.map(({ member }) => member);
  }

  add(member: Member): ChainLink<Member> {
    const link: ChainLink<Member> = { member, previous: this.#last, next: undefined };
    if (this.#last) this.#last.next = link;
    else this.#first = link;
    this.#last = link;
    this.#size++;
    return link;
  }

  /** Does nothing for a link that has been removed already. */
  remove(link: ChainLink<Member>): void {
    const { previous, next } = link;
    if (previous === undefined && link !== this.#first) return;
    if (previous) previous.next = next;
    else this.#first = next;
    if (next) next.previous = previous;
    else this.#last = previous;
    link.previous = undefined;
    link.next = undefined;
    this.#size--;
  }

  /** Removes the oldest member. */
  shift(): Member | undefined {
    const first = this.#first;
    if (first) this.remove(first);
    return first?.member;
  }
}
