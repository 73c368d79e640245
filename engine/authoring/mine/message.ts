import { plain } from '../../base/text.js';

/* Commit messages, without what only git and the forge care about. Links and numbers would lead to the answer. */

const MERGE_LINE =
  /^Merge (?:pull request|(?:remote-tracking )?branch|tag|commit|[0-9a-f]{7,} into|.*\S+\/\S+ into |#\d)|^Auto merge of /;
const TRAILER =
  /^(?:[\w-]+-by|change-id|pr-url|refs?|reviewed-on|differential revision|piperorigin-revid|git-svn-id|cc):|^see merge request |^\(cherry picked from |^#\s*conflicts:|^#\t|^-{3,}$/i;
const REFERENCE = String.raw`(?:[\w.-]+/[\w.-]+)?(?:[#!]|GH-)\d+|issue\d+|https?://\S+/(?:issues|pull|merge_requests|commit)/\S*\w`;
const CLOSING = String.raw`(?:(?:fix(?:e[sd])?|close[sd]?|resolve[sd]?|refs?|see|for)\b:?\s*)?(?:(?:issue|pr)\s*)?`;
const REFERENCES = new RegExp(
  String.raw` ?\(${CLOSING}(?:${REFERENCE})(?:,\s*(?:${REFERENCE}))*\)|(?:^|,? )${CLOSING}(?:${REFERENCE})(?=$|[\s.,:;])(?: ?[.,:])?`,
  'gi',
);
/** A number that is stuck to the last word, and a label whose reference is gone. */
const LEFT_OVER = /(?<=[a-z]{3})#\d+$|^(?:references?|related(?: to)?|issues?|see also):\s*$/i;
/** A step on a branch that says nothing of what the branch does. */
const NOISE =
  /^(?:[*-] )?(?:(?:fixup|squash|amend)! .*|(?:chore|style|docs?|tests?|ci)(?:\(.*\))?: .*|.{0,40}\bchange(?:log|set)\b.{0,20}|wip|oops|nits?|(?:fix |run )?(?:typos?|lint(?:ing|er)?|format(?:ting)?|prettier|tests?|ci)|(?:add(?:ed)?|update[ds]?) (?:(?:\w+ )?tests?(?: for .*)?|readme|\S+\.\w+)|(?:address|apply) .*(?:review|feedback|comments|suggestions?).*)\.?$/i;

/** The commits and the subjects that a message says it reverts. A squash or a merge says so in one of its steps. */
export const revertsIn = (message: string): { commits: string[]; subjects: string[] } => ({
  commits: message.match(/(?<=\breverts?(?: commit)?:? )[0-9a-f]{7,64}\b/gi) ?? [],
  subjects: message.match(/(?<=^[\s*-]*revert:? ["']).+(?=["'])/gim) ?? [],
});

export const isRevert = (message: string): boolean => /^Revert ["']/.test(firstLine(message));

/** A pull request that the forge turned into one commit. */
export const isSquash = (message: string): boolean => /^.* \([#!]\d+\)$|^Squashed commit of /.test(firstLine(message));

const firstLine = (text: string): string => text.trimStart().split('\n', 1)[0] ?? '';

/** A step of a branch may be noise as a whole. Any other subject stays, however little it says. */
export function cleanMessage(message: string, isStep = false): string {
  const lines = plain(message)
    .split('\n')
    .filter((line, index) => !(index === 0 && (MERGE_LINE.test(line) || /^Squashed commit of /.test(line))))
    .filter((line, index) => (index === 0 && !isStep) || !NOISE.test(line))
    .filter((line) => !TRAILER.test(line.trim()) && !/^(?:commit [0-9a-f]{40}|(?:Author|Date): .*)$/.test(line))
    .map((line) => line.replace(REFERENCES, '').replace(LEFT_OVER, '').trimEnd());
  return lines
    .join('\n')
    .replace(/\n{3,}/g, '\n\n')
    .trim();
}

export const subjectOf = (message: string): string => firstLine(cleanMessage(message)) || firstLine(message);

/** Several messages as one text, with each paragraph once. */
export function joinMessages(messages: string[]): string {
  const paragraphs = messages
    .flatMap((message, index) => cleanMessage(message, index > 0).split('\n\n'))
    .filter(Boolean);
  const keyOf = (paragraph: string) => paragraph.replace(/^[*-] /, '').toLowerCase();
  const keys = paragraphs.map(keyOf);
  return paragraphs.filter((paragraph, index) => keys.indexOf(keyOf(paragraph)) === index).join('\n\n');
}

/** The first words of the subject, then the commit. */
export function cellId(subject: string, oracle: string): string {
  const words = subject
    .replace(/^\w+(?:\(.*?\))?!?: |^\[[\w ]+\] /, '')
    .normalize('NFKD')
    .replace(/\p{M}/gu, '')
    .toLowerCase()
    .match(/[a-z\d]+/g);
  const slug = /^.{1,28}(?=-|$)/.exec((words ?? []).join('-'))?.[0] ?? 'change';
  return `${slug}-${oracle.slice(0, 7)}`;
}
