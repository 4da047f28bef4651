#include "backends/ref/linalg/matrix.h"

#include <math.h>

void fill(struct matrix a, double value) {
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t j = 0; j < a.columns; j++) AT(a, i, j) = value;
}

void set_identity(struct matrix a) {
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t j = 0; j < a.columns; j++) AT(a, i, j) = i == j;
}

void swap_columns(struct matrix a, int64_t first, int64_t second) {
    for (int64_t i = 0; i < a.rows; i++) {
        double held = AT(a, i, first);
        AT(a, i, first) = AT(a, i, second);
        AT(a, i, second) = held;
    }
}

double dot(struct matrix a, struct matrix b) {
    double sum = 0;
    for (int64_t i = 0; i < a.rows; i++) sum += AT(a, i, 0) * AT(b, i, 0);
    return sum;
}

double largest_magnitude(struct matrix a) {
    double largest = 0;
    for (int64_t i = 0; i < a.rows; i++) {
        for (int64_t j = 0; j < a.columns; j++) {
            if (isnan(AT(a, i, j))) return NAN;
            largest = fmax(largest, fabs(AT(a, i, j)));
        }
    }
    return largest;
}

int normalise(struct matrix a, int headroom) {
    int exponent;
    (void)frexp(largest_magnitude(a), &exponent);
    exponent -= headroom;
    for (int64_t i = 0; i < a.rows; i++)
        for (int64_t j = 0; j < a.columns; j++) AT(a, i, j) = ldexp(AT(a, i, j), -exponent);
    return exponent;
}
