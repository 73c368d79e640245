#!/bin/sh
# Writes a reward of 1 if the hidden tests pass as fairtrial requires, and 0 if they do not.
exec /opt/fairtrial/node /tests/verifier.mjs /tests
