/* Times a function that CasADi has generated, so that no Python runs on its clock. */
#include <math.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdlib.h>
#include <time.h>

/* CasADi defines these. The lists of inputs and outputs have room at their ends for its own use. */
int generated(const double **inputs, double **outputs, long long *integers, double *reals,
              int memory);
int generated_work(long long *inputs, long long *outputs, long long *integers, long long *reals);

/* The mean seconds of calls in a row: one, and more until they have taken `duration`. Each starts
 * by drawing the first `draws` numbers of the first input. Negative on failure. */
double time_burst(double *const *inputs, int num_inputs, double *const *outputs, int num_outputs,
                  size_t draws, double deviation, double duration);

static double now(void) {
    struct timespec time;
    clock_gettime(CLOCK_MONOTONIC, &time);
    return (double)time.tv_sec + 1e-9 * (double)time.tv_nsec;
}

/* In [-1, 1), by SplitMix64. */
static double uniform(void) {
    static uint64_t counter;
    uint64_t bits = counter += 0x9e3779b97f4a7c15;
    bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
    bits = (bits ^ bits >> 27) * 0x94d049bb133111eb;
    return (double)((bits ^ bits >> 31) >> 11) * 0x1p-52 - 1;
}

/* Marsaglia's polar method, since CasADi has no random numbers. */
static void draw_normal(double *values, size_t count, double deviation) {
    for (size_t i = 0; i < count;) {
        double x = uniform(), y = uniform(), square = x * x + y * y;
        if (square >= 1 || square == 0) continue;
        double scale = deviation * sqrt(-2 * log(square) / square);
        values[i++] = x * scale;
        if (i < count) values[i++] = y * scale;
    }
}

/* It is kept from burst to burst, so that no call pays for fresh pages. */
static struct {
    const double **inputs;
    double **outputs, *reals;
    long long *integers;
} work;

static bool has_workspace(void) {
    long long inputs, outputs, integers, reals;
    if (!work.inputs && generated_work(&inputs, &outputs, &integers, &reals) == 0) {
        work.inputs = calloc((size_t)inputs, sizeof *work.inputs);
        work.outputs = calloc((size_t)outputs, sizeof *work.outputs);
        work.integers = calloc((size_t)integers + 1, sizeof *work.integers);
        work.reals = calloc((size_t)reals + 1, sizeof *work.reals);
    }
    return work.inputs && work.outputs && work.integers && work.reals;
}

double time_burst(double *const *inputs, int num_inputs, double *const *outputs, int num_outputs,
                  size_t draws, double deviation, double duration) {
    if (!has_workspace()) return -1;
    for (int i = 0; i < num_inputs; i++) work.inputs[i] = inputs[i];
    for (int i = 0; i < num_outputs; i++) work.outputs[i] = outputs[i];
    double start = now(), total;
    int calls = 0;
    do {
        draw_normal(inputs[0], draws, deviation);
        if (generated(work.inputs, work.outputs, work.integers, work.reals, 0) != 0) return -1;
        calls++;
        total = now() - start;
    } while (total < duration);
    return total / calls;
}
