import { lastWords } from '../base/text.js';
import type { Proof } from '../receipts/isolation.js';
import type { Session } from './session.js';

export interface Claims {
  /** Host files that must be out of reach: planted ones, and one that already lay in each hidden place. */
  canaries: string[];
  hiddenFiles: string[];
  /** Commits that the workspace must not hold. */
  absent: string[];
  /** One that it must hold, which shows that git could have found the others. */
  present: string | null;
}

const TIMEOUT_SECONDS = 60;

/* It finds the trial's own folder by the same test, so a probe that can see nothing at all proves nothing. */
const SCRIPT = `
[ -e "$TRIAL_STATE" ] && echo "ran"
for file do [ -f "$file" ] && [ -r "$file" ] && echo "readable $file"; done
[ -z "$OBJECTS" ] || exec git cat-file --batch-check <<END
$OBJECTS
END
`;

/** Looks, from inside a session, for what must not be there. */
export async function proveIsolation(session: Session, claims: Claims, signal: AbortSignal): Promise<Proof> {
  const { canaries, hiddenFiles, absent } = claims;
  const present = absent.length > 0 ? claims.present : null;
  const { stdout, stderr } = await session.exec(SCRIPT, {
    args: [...canaries, ...hiddenFiles],
    env: {
      OBJECTS: [...absent, ...(present ? [present] : [])].join('\n'),
      // The study's own PATH may lack git, and its answer must come from the system's.
      PATH: `/usr/bin:/bin:${session.systemPath}`,
      // An overlay remembers a file that was looked for as absent, even after the engine has written it for the agent.
      HOME: '/dev/null',
      XDG_CONFIG_HOME: '/dev/null',
      LC_ALL: 'C',
    },
    timeout: TIMEOUT_SECONDS,
    signal,
    probe: true,
  });
  const lines = stdout.split('\n');
  const holds = (id: string) => lines.some((line) => line.startsWith(`${id} commit`));
  const ran = lines.includes('ran') && (present === null || holds(present));
  const problems = [
    ...lines
      .filter((line) => line.startsWith('readable '))
      .map((line) => `${line.slice('readable '.length)} is readable.`),
    ...absent.filter(holds).map((id) => `The workspace holds the commit ${id}.`),
    ...(ran ? [] : [`The probe did not run. ${lastWords(stderr)}`.trim()]),
  ];
  return {
    held: problems.length === 0,
    canaries: canaries.length,
    hiddenFiles: hiddenFiles.length,
    objects: absent.length,
    problems,
  };
}
