#!/bin/sh
# Timing logs that earlier releases wrote give the figures that their stamps do.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"
stored=$SOURCE/tests/stored

# The median of tb2 - tb1, less a probe.
expect 0 'add' "$BUILD/ivyc-analyse" "$stored/0.1/sweep" --csv sweep.csv
expect 0 '' grep -q '^1000,math,add,ref,[0-9.]*,13951\.4,' sweep.csv

# Three calls took 3,757 ns with nine probes of 11.271, and their slots 3,307 with three.
expect 0 'mkrun' "$BUILD/ivyc-analyse" "$stored/0.1/profile" --csv profile.csv
expect 0 '10,math,add,ref,1218.5,1091.1,' cat profile.csv
expect 0 '10,general,ones,ref,' cat profile.csv

# Two matmul steps took 55,564 ns with six probes of 12.37, and a cast on ref 7,875 with one.
expect 0 'load_backend' "$BUILD/ivyc-analyse" "$stored/0.2/profile" --json
tr -d ' \n' <output >run.json
expect 0 '"twolayers","name":"step.matmul.16x16.16x16","calls":2,"total_ns":55489.8,' cat run.json
expect 0 '"backend":"openblas","slot":"copy","calls":1,"total_ns":7862.6,' cat run.json

finish
