/* The equation of state of seawater: the derivative of its dynamic enthalpy by temperature. */
#include "bench/workloads/ocean.h"
#include "bench/workloads/shorthand.h"

enum { SA, CT, P, NUM_INPUTS };

static const struct ocean_input named_inputs[NUM_INPUTS] = {
    [SA] = {"sa", "xyz", FILL_UNIFORM, 0.01, 10},
    [CT] = {"ct", "xyz", FILL_UNIFORM, -12, 20},
    [P] = {"p", "11z", FILL_UNIFORM, 0, 1000},
};
static const char *const named_outputs[] = {"dhdt"};

/* v01 to v48 of the 48-term fit for density in TEOS-10, the international thermodynamic equation
 * of seawater (IOC, SCOR and IAPSO, 2010). */
static const double v[] = {
    [1] = 999.8420897506056,       [2] = 2.839940833161907,       [3] = -0.03147759265588511,
    [4] = 0.001181805545074306,    [5] = -6.698001071123802,      [6] = -0.02986498947203215,
    [7] = 0.0002327859407479162,   [8] = -0.0398882237896849,     [9] = 0.00050954225738805,
    [10] = -1.426984671633621e-05, [11] = 1.645039373682922e-07,  [12] = -0.02233269627352527,
    [13] = -0.000343609007985188,  [14] = 3.726050720345733e-06,  [15] = -0.0001806789763745328,
    [16] = 6.876837219536232e-07,  [17] = -3.087032500374211e-07, [18] = -1.988366587925593e-08,
    [19] = -1.061519070296458e-11, [20] = 1.55093272922008e-10,   [21] = 1.0,
    [22] = 0.002775927747785646,   [23] = -2.349607444135925e-05, [24] = 1.119513357486743e-06,
    [25] = 6.743689325042773e-10,  [26] = -0.007521448093615448,  [27] = -2.764306979894411e-05,
    [28] = 1.262937315098546e-07,  [29] = 9.527875081696435e-10,  [30] = -1.811147201949891e-11,
    [31] = -3.303308871386421e-05, [32] = 3.801564588876298e-07,  [33] = -7.672876869259043e-09,
    [34] = -4.634182341116144e-11, [35] = 2.681097235569143e-12,  [36] = 5.41932655114874e-06,
    [37] = -2.742185394906099e-05, [38] = -3.212746477974189e-07, [39] = 3.191413910561627e-09,
    [40] = -1.931012931541776e-12, [41] = -1.105097577149576e-07, [42] = 6.211426728363857e-10,
    [43] = -1.11901159287511e-10,  [44] = -1.941660213148725e-11, [45] = -1.8648264253656e-14,
    [46] = 1.119522344879478e-14,  [47] = -1.200507748551599e-15, [48] = 6.057902487546866e-17,
};

/* v[first] + v[first + 1] * t + ... up to v[last], from the powers of t. */
static array polynomial(const array *powers, int first, int last) {
    ivyc_scope scope = ivyc_scope_begin();
    array sum = ivyc_scalar(v[first]);
    for (int i = 1; i <= last - first; i++) sum = add(sum, times(v[first + i], powers[i]));
    return leave(scope, sum);
}

/* The dynamic enthalpy at salinity s, temperature t and pressure p: the integral over pressure of
 * the specific volume (a0 + a1 p + a2 p^2 + a3 p^3) / (b0 + 2 b1 p + b2 p^2). */
static array enthalpy(array s, array t, array p) {
    array t_to[5] = {[1] = t};
    for (int i = 2; i < 5; i++) t_to[i] = mul(t_to[i - 1], t);
    array root_s = ivyc_sqrt(s);
    array a0_salt =
        add(add(polynomial(t_to, 26, 30), times(v[36], s)), mul(root_s, polynomial(t_to, 31, 35)));
    array a0 = add(polynomial(t_to, 21, 25), mul(s, a0_salt));
    array a1 = add(polynomial(t_to, 37, 40), mul(s, polynomial(t_to, 41, 42)));
    array a2 = add(polynomial(t_to, 43, 45), mul(times(v[46], s), t));
    array a3 = polynomial(t_to, 47, 48);
    array b0_salt = add(polynomial(t_to, 5, 7), mul(root_s, polynomial(t_to, 8, 11)));
    array b0 = add(polynomial(t_to, 1, 4), mul(s, b0_salt));
    array twice_b1 = add(polynomial(t_to, 12, 14), mul(s, polynomial(t_to, 15, 16)));
    array b1 = times(0.5, twice_b1);
    array b2 = add(polynomial(t_to, 17, 19), times(v[20], s));

    /* Long division leaves (q + a3 p) / b2, and the remainder n + m p. */
    array per_b2 = over(1, b2);
    array q = sub(a2, mul(mul(a3, twice_b1), per_b2));
    array n = sub(a0, mul(mul(q, b0), per_b2));
    array m = sub(a1, mul(add(mul(a3, b0), mul(q, twice_b1)), per_b2));

    array d = ivyc_sqrt(sub(ivyc_square(b1), mul(b0, b2)));
    array b2_p = mul(b2, p);
    array first_log = ivyc_log(plus(1, divide(mul(p, add(twice_b1, b2_p)), b0)));
    array second_log =
        ivyc_log(plus(1, divide(times(2, mul(b2_p, d)), mul(sub(b1, d), add(add(b1, d), b2_p)))));
    array logs = add(mul(m, first_log), mul(divide(sub(mul(n, b2), mul(m, b1)), d), second_log));
    array powers = mul(p, add(q, mul(a3, times(0.5, p))));
    return times(1e4, mul(add(powers, times(0.5, logs)), per_b2));
}

/* Cells are independent, so the gradient of this sum holds each cell's own derivative. */
static array total_enthalpy(const array *temperature, void *user) {
    const array *in = user;
    return ivyc_reduce_sum(enthalpy(in[SA], *temperature, in[P]), IVYC_ALL_AXES, false);
}

static ivyc_status eos(const array *in, array *out, void *user) {
    (void)user;
    return ivyc_execute_with_gradients(total_enthalpy, (void *)in, &in[CT], 1, NULL, out);
}

const struct ocean_kernel eos_kernel = {eos, named_inputs, named_outputs, NUM_INPUTS, 1};
