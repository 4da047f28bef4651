#!/bin/sh
# Conformance on a real card. With no driver or no card, this is skipped.
# shellcheck source-path=SCRIPTDIR source=../../support.sh
. "$SOURCE/tests/support.sh"

IVYC_BACKEND=cuda "$BUILD/ivyc" backends >/dev/null 2>reason
if grep -E 'there is no NVIDIA (driver|card)|the NVIDIA driver is too old' reason; then
    echo 'SKIPPED: cuda has not been run'
    exit 77
fi

expect 0 '' env IVYC_STRICT=1 "$BUILD/ivyc" verify cuda
finish
