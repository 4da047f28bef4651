/* Two shear layers roll up into vortices, in a periodic square of side 1. The Navier-Stokes
 * equations are solved for the vorticity's spectrum, and the last vorticity is written as a PPM
 * picture. */
#include <ivyc/ivyc.h>

#include <errno.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

typedef ivyc_tensor *array;

static const double PI = 3.14159265358979323846, END_TIME = 1.25, THICKNESS = 1.0 / 30;

enum { DEFAULT_SIDE = 128, LARGEST_SIDE = 4096, STEPS_FOR_A_CELL = 4 };

/* Fields are [y, x]. Each array here multiplies a spectrum [side, side / 2 + 1, 2]. */
struct grid {
    int side;
    array kx, ky;        /* the wavenumbers */
    array inverse, kept; /* 1 / k^2, and whether a product of two modes is free of aliases there */
    array decay;         /* the viscosity times k^2 */
};

static array times(double factor, array x) { return ivyc_mul(x, ivyc_scalar(factor)); }

static struct grid make_grid(int side) {
    array cycles = ivyc_fft_frequencies(side, 1.0 / side, IVYC_FLOAT64);
    array x = ivyc_abs(ivyc_slice(cycles, ":%d, None", side / 2 + 1)),
          y = ivyc_slice(cycles, ":, None, None");
    struct grid grid = {.side = side, .kx = times(2 * PI, x), .ky = times(2 * PI, y)};
    array square = ivyc_add(ivyc_square(grid.kx), ivyc_square(grid.ky));
    grid.inverse = ivyc_where(square, ivyc_div(ivyc_scalar(1), square), ivyc_scalar(0));
    grid.kept = ivyc_less(ivyc_maximum(x, ivyc_abs(y)), ivyc_scalar(side / 3.0));
    grid.decay = times(4.0 / side / side, square); /* just enough for the grid to resolve */
    return grid;
}

/* The field whose spectrum is i k times this one: a derivative. */
static array derivative(const struct grid *grid, array k, array spectrum) {
    array ik = ivyc_concatenate(IVYC_TENSORS(ivyc_scalar(0), k), -1);
    return ivyc_irfft(ivyc_complex_mul(ik, spectrum), IVYC_ALL_AXES, grid->side);
}

static array rate(const struct grid *grid, array vorticity) {
    array stream = ivyc_mul(vorticity, grid->inverse);
    array u = derivative(grid, grid->ky, stream), minus_v = derivative(grid, grid->kx, stream);
    array carried = ivyc_sub(ivyc_mul(minus_v, derivative(grid, grid->ky, vorticity)),
                             ivyc_mul(u, derivative(grid, grid->kx, vorticity)));
    return ivyc_sub(ivyc_mul(ivyc_rfft(carried, IVYC_ALL_AXES), grid->kept),
                    ivyc_mul(vorticity, grid->decay));
}

/* A step of the classical Runge-Kutta method. */
static ivyc_status step(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    const struct grid *grid = user;
    double dt = END_TIME / (STEPS_FOR_A_CELL * grid->side);
    array w = in[0], a = rate(grid, w), b = rate(grid, ivyc_add(w, times(dt / 2, a)));
    array c = rate(grid, ivyc_add(w, times(dt / 2, b))), d = rate(grid, ivyc_add(w, times(dt, c)));
    out[0] = ivyc_add(w, times(dt / 6, ivyc_add(ivyc_add(a, d), times(2, ivyc_add(b, c)))));
    return IVYC_OK;
}

/* Input: the vorticity at the start. Output: that at the end. */
static ivyc_status simulate(ivyc_tensor *const *in, ivyc_tensor **out, void *user) {
    (void)user;
    struct grid grid = make_grid((int)ivyc_dim(in[0], 0));
    array spectrum = ivyc_mul(ivyc_rfft(in[0], IVYC_ALL_AXES), grid.kept);
    ivyc_status status = ivyc_scan(IVYC_FUNCTION(step, &grid, 1, 1), &spectrum, 1, &spectrum,
                                   IVYC_SCAN(.length = (int64_t)STEPS_FOR_A_CELL * grid.side));
    if (status == IVYC_OK) out[0] = ivyc_irfft(spectrum, IVYC_ALL_AXES, grid.side);
    return status;
}

/* The vorticity of a layer across which the speed goes from 1 to -1. */
static array layer(array y, double middle) {
    array bend = ivyc_cosh(times(1 / THICKNESS, ivyc_sub(y, ivyc_scalar(middle))));
    return ivyc_div(ivyc_scalar(1 / THICKNESS), ivyc_square(bend));
}

static array first_vorticity(int side) {
    array x = times(1.0 / side, ivyc_arange(0, side, 1, IVYC_FLOAT64)),
          y = ivyc_slice(x, ":, None");
    return ivyc_add(ivyc_sub(layer(y, 0.75), layer(y, 0.25)),
                    times(0.1 * PI, ivyc_cos(times(2 * PI, x))));
}

/* Anticlockwise is red, and clockwise blue. */
static ivyc_status write_picture(array vorticity, const char *path) {
    array share = ivyc_div(ivyc_flip(vorticity, IVYC_INTS(0)),
                           ivyc_norm(vorticity, INFINITY, IVYC_ALL_AXES, false));
    array darkness =
        ivyc_stack(IVYC_TENSORS(ivyc_relu(ivyc_neg(share)), ivyc_abs(share), ivyc_relu(share)), -1);
    array colours =
        ivyc_cast(ivyc_round(ivyc_sub(ivyc_scalar(255), times(255, darkness))), IVYC_UINT8);
    if (!colours) return ivyc_last_status();
    size_t bytes = (size_t)ivyc_size(colours);
    void *pixels = malloc(bytes);
    ivyc_status status = pixels ? ivyc_to_host(colours, pixels, bytes, IVYC_UINT8)
                                : ivyc_fail(IVYC_ERROR_MEMORY, "out of memory");
    if (status == IVYC_OK) {
        FILE *file = fopen(path, "wb");
        int side = (int)ivyc_dim(colours, 0);
        bool written = file && fprintf(file, "P6\n%d %d\n255\n", side, side) > 0 &&
                       fwrite(pixels, 1, bytes, file) == bytes;
        if (!file || fclose(file) != 0 || !written)
            status = ivyc_fail(IVYC_ERROR_IO, "cannot write %s: %s", path, strerror(errno));
    }
    free(pixels);
    return status;
}

static double enstrophy(array vorticity) {
    return ivyc_item(ivyc_reduce_mean(ivyc_square(vorticity), IVYC_ALL_AXES, false)) / 2;
}

int main(int argc, char **argv) {
    char *end = "";
    long side = argc == 3 ? strtol(argv[2], &end, 10) : DEFAULT_SIDE;
    if (argc < 2 || argc > 3 || argv[1][0] == '-' || *end || side < 8 || side > LARGEST_SIDE) {
        fprintf(stderr, "usage: flow PICTURE.ppm [SIDE, from 8 to %d]\n", LARGEST_SIDE);
        return 2;
    }
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_compiled *fn = ivyc_compile_fn(simulate, NULL, 1, 1);
    array first = first_vorticity((int)side), last;
    ivyc_status status = ivyc_call(fn, &first, &last);
    if (status == IVYC_OK) status = write_picture(last, argv[1]);
    if (status == IVYC_OK)
        printf("The enstrophy fell from %.8f to %.8f\n", enstrophy(first), enstrophy(last));
    else
        fprintf(stderr, "flow: %s\n", ivyc_last_error());
    ivyc_compiled_free(fn);
    ivyc_scope_end(scope);
    return status == IVYC_OK ? EXIT_SUCCESS : EXIT_FAILURE;
}
