/* Conversions between quaternions, rotation vectors and matrices. Near the identity, each quotient
 * that would cancel gives way to its series. The series reach far enough that the derivatives of
 * the quotients are accurate where they take over. */
#include "core/geometry/rotations.h"

#include "core/functions/ranges.h"

enum { MOST_TERMS = 10 };

static bool is_single(component x) { return x && dtype_of(x) == IVYC_FLOAT32; }

/* The sum over n of coefficients[n] (-x)^n. */
static component alternating_series(component x, const double *coefficients, int terms) {
    component sum = ivyc_scalar(coefficients[terms - 1]);
    for (int n = terms - 2; n >= 0; n--)
        sum = ivyc_sub(ivyc_scalar(coefficients[n]), ivyc_mul(sum, x));
    return sum;
}

component factorial_series(component square, int first) {
    double coefficients[MOST_TERMS], factorial = 1;
    int terms = is_single(square) ? 5 : 8;
    for (int k = 0; k < first + 2 * terms; factorial *= ++k)
        if (k >= first && (k - first) % 2 == 0) coefficients[(k - first) / 2] = 1 / factorial;
    return alternating_series(square, coefficients, terms);
}

struct angle angle_from_square(component square) {
    component is_small = ivyc_less(square, ivyc_scalar(0.25));
    /* The values alone need no series, since sin(x) / x is accurate wherever x is not 0. */
    if (!may_be_differentiated()) {
        component size = ivyc_sqrt(ivyc_maximum(square, ivyc_scalar(0x1p-100)));
        return (struct angle){square, is_small, ivyc_cos(size), ivyc_div(ivyc_sin(size), size)};
    }
    component near = if_chosen(is_small, square), size = ivyc_sqrt(unless_chosen(is_small, square));
    return (struct angle){
        square, is_small, ivyc_where(is_small, factorial_series(near, 0), ivyc_cos(size)),
        ivyc_where(is_small, factorial_series(near, 1), ivyc_div(ivyc_sin(size), size))};
}

component bring_into_range(const component given[4], component q[4], component *factor) {
    for (int i = 0; i < 4; i++) q[i] = given[i];
    if (factor) *factor = ivyc_scalar(1);
    if (can_inspect(q[X])) {
        component square = dot(q, q, 4);
        if (!square || is_known_safe_sum(square)) return square;
    }
    /* The size need only be rough, and is held where its reciprocal is an ordinary number. */
    component size = ivyc_add(ivyc_add(ivyc_abs(q[X]), ivyc_abs(q[Y])),
                              ivyc_add(ivyc_abs(q[Z]), ivyc_abs(q[W])));
    double most = is_single(size) ? 0x1p120 : 0x1p1000;
    size = without_gradient(size);
    size = ivyc_where(ivyc_greater(size, ivyc_scalar(most)), ivyc_scalar(most),
                      ivyc_add(size, ivyc_scalar(1 / most)));
    component scale = reciprocal(unit_for(size, 2));
    multiply_each(q, scale, 4, q);
    if (factor) *factor = scale;
    return dot(q, q, 4);
}

struct angle exponential(const component vector[3], component q[4]) {
    struct angle half = angle_from_square(scaled(dot(vector, vector, 3), 0.25));
    multiply_each(vector, scaled(half.sinc, 0.5), 3, q);
    q[W] = half.cosine;
    return half;
}

/* Of q and -q, SciPy takes the one whose first entry that is not 0 is positive, starting from w. */
static component canonical_sign(const component q[4]) {
    component lead = q[Z], zero = ivyc_scalar(0);
    for (int i = Y; i >= X; i--) lead = ivyc_where(ivyc_equal(q[i], zero), lead, q[i]);
    lead = ivyc_where(ivyc_equal(q[W], zero), lead, q[W]);
    return ivyc_where(ivyc_less(lead, zero), conform(ivyc_scalar(-1), q[W]), ivyc_scalar(1));
}

/* atan(sine / w) / sine, for a w that is not negative. */
static component angle_over_sine(component sine_squared, component w) {
    component w_squared = ivyc_square(w);
    if (!may_be_differentiated()) {
        component sine = ivyc_sqrt(ivyc_maximum(sine_squared, scaled(w_squared, 0x1p-60)));
        return ivyc_div(ivyc_atan(ivyc_div(sine, ivyc_abs(w))), sine);
    }
    double coefficients[MOST_TERMS];
    for (int n = 0; n < MOST_TERMS; n++) coefficients[n] = 1.0 / (2 * n + 1);
    component is_small = ivyc_less(sine_squared, scaled(w_squared, 1.0 / 64));
    component inverse = reciprocal(if_chosen(is_small, w)),
              tangent_squared = ivyc_mul(only_where(is_small, sine_squared), ivyc_square(inverse));
    component series =
        alternating_series(tangent_squared, coefficients, is_single(w) ? 5 : MOST_TERMS);
    component sine = ivyc_sqrt(unless_chosen(is_small, sine_squared));
    return ivyc_where(is_small, ivyc_mul(series, inverse), ivyc_div(ivyc_atan2(sine, w), sine));
}

void logarithm(const component q[4], component vector[3]) {
    component sign = canonical_sign(q);
    component factor = angle_over_sine(dot(q, q, 3), ivyc_mul(sign, q[W]));
    multiply_each(q, ivyc_mul(scaled(sign, 2), factor), 3, vector);
}

void quaternion_to_matrix(const component q[4], component factor, component matrix[9]) {
    component larger[3], squares[3];
    multiply_each(q, factor, 3, larger);
    for (int i = 0; i < 3; i++) squares[i] = ivyc_mul(q[i], larger[i]);
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        component even = ivyc_mul(q[j], larger[k]), odd = ivyc_mul(q[W], larger[i]);
        matrix[3 * i + i] = ivyc_sub(ivyc_scalar(1), ivyc_add(squares[j], squares[k]));
        matrix[3 * k + j] = ivyc_add(even, odd);
        matrix[3 * j + k] = ivyc_sub(even, odd);
    }
}

/* Shepperd's method. The matrix gives the table 4 q q^T, and each row of that is a multiple of q.
 * The row with the largest diagonal entry is far from zero. */
void matrix_to_quaternion(const component matrix[9], component q[4]) {
    component table[4][4], trace = ivyc_add(ivyc_add(matrix[0], matrix[4]), matrix[8]);
    component rest = ivyc_sub(ivyc_scalar(1), trace);
    table[W][W] = ivyc_add(ivyc_scalar(1), trace);
    for (int i = 0; i < 3; i++) {
        int j = (i + 1) % 3, k = (i + 2) % 3;
        table[i][i] = ivyc_add(rest, scaled(matrix[3 * i + i], 2));
        table[j][k] = table[k][j] = ivyc_add(matrix[3 * k + j], matrix[3 * j + k]);
        table[i][W] = table[W][i] = ivyc_sub(matrix[3 * k + j], matrix[3 * j + k]);
    }
    component largest = table[W][W];
    for (int j = 0; j < 4; j++) q[j] = table[W][j];
    for (int i = 0; i < 3; i++) {
        component is_larger = ivyc_greater(table[i][i], largest);
        for (int j = 0; j < 4; j++) q[j] = ivyc_where(is_larger, table[i][j], q[j]);
        if (i < Z) largest = ivyc_where(is_larger, table[i][i], largest);
    }
}

static void quaternion_as_matrix(struct components *c) {
    component q[4], square = bring_into_range(c->in[0], q, NULL);
    quaternion_to_matrix(q, ivyc_div(ivyc_scalar(2), square), c->out);
}

static void matrix_as_quaternion(struct components *c) {
    component q[4];
    matrix_to_quaternion(c->in[0], q);
    multiply_each(q, ivyc_div(canonical_sign(q), ivyc_sqrt(dot(q, q, 4))), 4, c->out);
}

static void vector_as_quaternion(struct components *c) {
    component q[4];
    exponential(c->in[0], q);
    /* No float's cosine is exactly 0. */
    multiply_each(q, ivyc_sign(q[W]), 4, c->out);
}

static void quaternion_as_vector(struct components *c) {
    component q[4];
    bring_into_range(c->in[0], q, NULL);
    logarithm(q, c->out);
}

static void vector_as_matrix(struct components *c) {
    component q[4];
    exponential(c->in[0], q);
    quaternion_to_matrix(q, ivyc_scalar(2), c->out);
}

static void matrix_as_vector(struct components *c) {
    component q[4];
    matrix_to_quaternion(c->in[0], q);
    logarithm(q, c->out);
}

#define CONVERSION(name, parameter, from, to)                                                      \
    ivyc_tensor *ivyc_##name(const ivyc_tensor *parameter) {                                       \
        static const struct item_function function = {from##_as_##to, &to##_item, {&from##_item}}; \
        return ITEM_CALL(&function, parameter);                                                    \
    }
CONVERSION(quaternion_to_matrix, q, quaternion, matrix)
CONVERSION(matrix_to_quaternion, matrix, matrix, quaternion)
CONVERSION(rotation_vector_to_quaternion, vector, vector, quaternion)
CONVERSION(quaternion_to_rotation_vector, q, quaternion, vector)
CONVERSION(rotation_vector_to_matrix, vector, vector, matrix)
CONVERSION(matrix_to_rotation_vector, matrix, matrix, vector)
