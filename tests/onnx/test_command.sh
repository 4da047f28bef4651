#!/bin/sh
# The ivyc-onnx command, on good files and bad, and the example that exports a policy.
# shellcheck source=tests/support.sh
. "${SOURCE:?run this through make check}/tests/support.sh"
onnx=$BUILD/ivyc-onnx fixtures=$SOURCE/tests/onnx/fixtures

expect 0 'input x: float32 [n0, n1, 8]' "$onnx" info "$fixtures/encoder-old.onnx"
cp "$fixtures/policy-old.onnx" policy.onnx
cp "$fixtures/policy.safetensors" in.safetensors
expect 0 '"compile_s": ' "$onnx" run policy.onnx --inputs in.safetensors --outputs out.safetensors --repeat 3 --json
expect 0 '' grep -qa '"y":.*"shape":\[1,4\]' out.safetensors
expect 1 "'x'" "$onnx" run policy.onnx --inputs out.safetensors --json
expect 1 'the model takes float32 [1, 13]' "$onnx" run policy.onnx --inputs "$fixtures/control.safetensors" --json
expect 2 Usage "$onnx"
expect 2 "--repeat is '0'" "$onnx" run policy.onnx --repeat 0
expect 2 'export needs --name' "$onnx" export policy.onnx

for network in encoder-new vision-old recurrent-old control-old; do
    expect 0 '' "$onnx" export "$fixtures/$network.onnx" --inputs "$fixtures/${network%-*}.safetensors" --name net --out made
    # shellcheck disable=SC2086
    expect 0 '' $CC -std=c99 -Wall -Werror -fsyntax-only made/net.c
done

# A sanitizer needs more address space than the cap allows.
capped() (
    # shellcheck disable=SC3045
    case $USER_FLAGS in *-fsanitize*) ;; *) ulimit -v 1000000 ;; esac
    IVYC_BACKEND=ref exec timeout 20 "$onnx" "$@"
)

mkdir models
cp "$SOURCE"/tests/fuzz/inputs/onnx/bad-* "$fixtures/encoder-new.onnx" models
printf 12345678 >outside.data
ln -s ../outside.data models/link.data
head -c 900 policy.onnx >models/truncated
: >models/empty
while read -r file message; do
    expect 1 "$message" capped run "models/$file" --json
done <<'END'
bad-cycle cycle
bad-undefined 'absent'
bad-twice 'y'
bad-overflow its size overflows
bad-large its shape takes 34359738368 bytes, but it has 8
bad-outside outside the model's folder
bad-absolute outside the model's folder
bad-linked outside the model's folder
bad-past-end bad-past-end
bad-unsupported NonZero; Relu with the attribute slope; the type string; Unique
encoder-new.onnx encoder-new.data
truncated cut short
empty models/empty
. not a
END
expect 0 'not supported: Unique' capped info models/bad-unsupported

# The exported Jacobian must agree with differences of the exported step.
expect 0 'Wrote closed_loop.c' "$BUILD/examples/policy" policy.onnx .
cat >check.c <<'END'
#include "closed_loop.h"
#include <math.h>
static double workspace[CLOSED_LOOP_WORKSPACE_BYTES / sizeof(double) + 1];
int main(void) {
    double x[13] = {0.1, 0, 1, 1}, up[13], down[13], jacobian[13][13], unused[13][13], h = 0x1p-7;
    int wrong = closed_loop(x, up, *jacobian, workspace);
    for (int j = 0; j < 13; j++) {
        x[j] += h;
        wrong |= closed_loop(x, up, *unused, workspace);
        x[j] -= 2 * h;
        wrong |= closed_loop(x, down, *unused, workspace);
        x[j] += h;
        for (int i = 0; i < 13; i++) wrong |= !(fabs((up[i] - down[i]) / (2 * h) - jacobian[i][j]) < 1e-4);
    }
    return wrong || fabs(jacobian[9][2]) < 1e-4; /* only the policy ties the climb to the height */
}
END
# shellcheck disable=SC2086
expect 0 '' $CC -std=c99 check.c closed_loop.c -o check -lm
expect 0 '' ./check
expect 1 'the model takes' "$BUILD/examples/policy" "$fixtures/encoder-old.onnx" .
finish
