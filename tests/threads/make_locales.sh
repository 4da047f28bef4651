#!/bin/sh
# make_locales.sh FOLDER: compiles two locales for LOCPATH. One and a half is 1,5 in `comma`, and
# in `pashto` has the Arabic separator, of two bytes. They need none of the system's locale sources.
set -eu
mkdir -p "$1"
cd "$1"
cat >charmap <<'EOF'
<code_set_name> UTF-8
<escape_char> /
<mb_cur_min> 1
<mb_cur_max> 6
CHARMAP
<U0000>..<U007F> /x00
<U066B> /xd9/xab
END CHARMAP
EOF

# Status 1 only warns of the categories that were left out.
compile() {
    printf 'LC_NUMERIC\ndecimal_point "%s"\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n' "$2" |
        localedef --quiet -c -f ./charmap "./$1" || [ $? -eq 1 ]
}
compile comma ,
compile pashto '<U066B>'
