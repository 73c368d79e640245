#!/bin/sh
# Makes /workspace as fairtrial does: the install with only its key files, then the repository, then the setup.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
export TRIAL_INPUTS="$here/inputs" TMPDIR=/tmp
mkdir -p /workspace "$TRIAL_INPUTS"
cd /workspace
. "$here/variables"
unpack() { tar --no-same-owner -xmzf "$here/$1.tar.gz" -C "$2"; }

unpack inputs "$TRIAL_INPUTS"
if [ -f "$here/install" ]; then
  unpack key-files .
  sh "$here/install"
fi
unpack repository .
if [ -f "$here/setup" ]; then sh "$here/setup"; fi

# Whatever the agent does to its own .git, the check gets this one, and the work is compared with the record below.
cp -a .git /opt/fairtrial/sealed.git
export GIT_DIR=/opt/fairtrial/start.git
git init --quiet
git config core.bare false
git --git-dir=.git ls-files -z | git --work-tree=. update-index -z --add --remove --stdin
git --work-tree=. add --all
rm -rf "$here"
