#!/bin/sh
cd /workspace && git apply --binary --whitespace=nowarn /solution/oracle.patch
