import {
  armFilesDoNotOverlap,
  armsDifferOnlyInVary,
  oracleArmsHaveOracles,
  recordedWorkExists,
  seatsFitTheirAgents,
  skillsAndServersCanLoad,
  varyNamesSettings,
  withdrawalsNameRecordedArms,
} from './arms.js';
import {
  cellsHaveAcceptance,
  cellsHaveARepo,
  checksHaveACommand,
  mustRunIsExpected,
  namesAreUnique,
  servicesAreDefined,
  trialsFitTheLimit,
} from './cells.js';
import { decisionCanBeMade } from './decide.js';
import {
  filesArePinned,
  inputsLeaveOutTheStudy,
  namedFilesExist,
  textsCanBeRead,
  transcriptsCanBeRead,
} from './files.js';
import type { Rule } from './rule.js';
import {
  accountsFitTheFramework,
  criteriaCanBeScored,
  judgesHaveWork,
  metricsCanBeMeasured,
  pointsAddUp,
} from './scoring.js';

/** What must hold across a study's keys, by the name that a problem carries. */
export const RULES: Record<string, Rule> = {
  'names-are-unique': namesAreUnique,
  'cells-have-a-repo': cellsHaveARepo,
  'cells-have-acceptance': cellsHaveAcceptance,
  'must-run-is-expected': mustRunIsExpected,
  'checks-have-a-command': checksHaveACommand,
  'services-are-defined': servicesAreDefined,
  'seats-fit-their-agents': seatsFitTheirAgents,
  'recorded-work-exists': recordedWorkExists,
  'withdrawals-name-recorded-arms': withdrawalsNameRecordedArms,
  'oracle-arms-have-oracles': oracleArmsHaveOracles,
  'arm-files-do-not-overlap': armFilesDoNotOverlap,
  'skills-and-servers-can-load': skillsAndServersCanLoad,
  'vary-names-settings': varyNamesSettings,
  'arms-differ-only-in-vary': armsDifferOnlyInVary,
  'decision-can-be-made': decisionCanBeMade,
  'points-add-up': pointsAddUp,
  'criteria-can-be-scored': criteriaCanBeScored,
  'metrics-can-be-measured': metricsCanBeMeasured,
  'judges-have-work': judgesHaveWork,
  'accounts-fit-the-framework': accountsFitTheFramework,
  'files-are-pinned': filesArePinned,
  'named-files-exist': namedFilesExist,
  'texts-can-be-read': textsCanBeRead,
  'transcripts-can-be-read': transcriptsCanBeRead,
  'inputs-leave-out-the-study': inputsLeaveOutTheStudy,
  'trials-fit-the-limit': trialsFitTheLimit,
};
