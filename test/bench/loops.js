import { measure } from './measure.js';
import { CHECK } from './repository.js';
import { EDIT } from './study.js';

/* What a careless script does: no sandbox, no sealed history, no proof of the diff, no record. */

const loop = (body) => `
lane() (
  TRIAL_REPEAT=$1
  export TRIAL_REPEAT
  while [ $TRIAL_REPEAT -le $TRIALS ]; do
    ${body}
    TRIAL_REPEAT=$((TRIAL_REPEAT + LANES))
  done
)
set -e
lanes=
for first in $(seq $LANES); do lane $first & lanes="$lanes $!"; done
for one in $lanes; do wait $one; done
`;

const CLONE_TWICE = loop(`
    git clone -q "$SOURCE" work$1
    (cd work$1 && sh -c "$EDIT" && git diff > ../patch$1)
    git clone -q "$SOURCE" check$1
    (cd check$1 && git apply ../patch$1 && sh ${CHECK})
    rm -rf work$1 check$1`);

const CLONE_ONCE = loop(`
    git clone -q "$SOURCE" work$1
    (cd work$1 && sh -c "$EDIT" && git diff > ../patch$1 && sh ${CHECK})
    rm -rf work$1`);

const runLoop = (script, dir, source, trials, lanes) =>
  measure(dir, ['sh', '-c', script], { SOURCE: source, TRIALS: trials, LANES: lanes, EDIT });

export const shellLoop = (dir, repo, trials, lanes) => runLoop(CLONE_TWICE, dir, repo, trials, lanes);
export const bundleLoop = (dir, bundle, trials) => runLoop(CLONE_ONCE, dir, bundle, trials, 1);
