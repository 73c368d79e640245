import { sha256 } from '../../base/digest.js';
import type { Json } from '../../base/json.js';

/** Text or a file, which is the same as any other with its bytes, whatever the name. */
export class Content {
  constructor(
    readonly id: string,
    private readonly shown: Json,
    readonly text: () => string | null,
  ) {}

  static inline(text: string): Content {
    return new Content(sha256(text), text, () => text);
  }

  toJSON(): Json {
    return this.shown;
  }
}

export const isCommitId = (name: string): boolean => /^[0-9a-f]{4,64}$/i.test(name);

export class CommitName {
  constructor(readonly name: string) {}

  /** An abbreviation stands for the full id. */
  matches(other: CommitName): boolean {
    if (!isCommitId(this.name) || !isCommitId(other.name)) return this.name === other.name;
    const [a, b] = [this.name.toLowerCase(), other.name.toLowerCase()];
    return a.startsWith(b) || b.startsWith(a);
  }

  toJSON(): Json {
    return this.name;
  }
}
