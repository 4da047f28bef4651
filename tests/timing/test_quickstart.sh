#!/bin/sh
# What ./quickstart builds and prints. Stand-ins take the place of the build and package tools, and
# the commands that it would have built are those of this build.
# shellcheck source-path=SCRIPTDIR source=../support.sh
. "$SOURCE/tests/support.sh"

# stand_in PATH LINE
stand_in() { printf '#!/bin/sh\n%s\n' "$2" >"$1" && chmod +x "$1"; }

mkdir tools build
cp "$SOURCE/quickstart" .
for tool in autoconf automake autoreconf libtoolize pkg-config cc; do
    stand_in tools/$tool 'seq 500'
done
stand_in tools/apt-get :
stand_in tools/sudo :
stand_in tools/nvidia-smi 'exit 1'
stand_in configure 'seq 500; echo "  backend ref:       yes"'
stand_in build/ivyc "[ \$1 = backends ] || exec '$BUILD/ivyc' \"\$@\" --backend ref --dim 2"
stand_in build/ivyc-analyse "exec '$BUILD/ivyc-analyse' \"\$@\""
cat >tools/make <<'END'
#!/bin/sh
case " $* " in *" -n "*) exec seq -f 'echo "  CC      " %g.lo' 300 ;; esac
echo "$*" >>goals
if [ -e broken ]; then echo 'a.c:1: error: the cause' >&2; fi
seq -f '  CC       %g.lo' 300
! [ -e broken ]
END
chmod +x tools/make
PATH=$PWD/tools:$PATH

expect 0 'Where overhead matters most' env -u CC ./quickstart
cp output printed
expect 0 '300/300 files' cat printed
expect 0 'backend ref:' cat printed
expect 0 '' test "$(wc -l <printed)" -le 80
expect 0 '' test "$(sed 's/.* //' goals)" = for-sweep

: >broken
expect 1 'a.c:1: error: the cause' env -u CC ./quickstart
stand_in configure 'echo "configure: error: the cause"; exit 1'
expect 1 'configure: error: the cause' env -u CC ./quickstart

finish
