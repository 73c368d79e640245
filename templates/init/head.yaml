# This runs as it is, with scripted agents on a sample repository. Each FILL IN marks something to make your own.
# After you change a file under "inputs", run: fairtrial pin study.yaml
version: 1

# FILL IN: your repository, such as "repo: ../service". Then take sample-repo.sh out of "inputs".
repo: { run: sh "$TRIAL_INPUTS/sample-repo.sh" }

# FILL IN: what installs its dependencies, if it has any. It sees only the files under "key", and runs once for each
# distinct content of them. "setup" then runs for each cell, with the sources.
# install: { run: npm ci, key: [package.json, package-lock.json] }
# setup: npm run build

# "required" refuses to run where there is no sandbox to hide the answers.
isolation: { sandbox: preferred }
