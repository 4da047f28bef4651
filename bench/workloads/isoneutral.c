/* Mixing along surfaces of equal density: their slopes, and the diffusivities that follow. */
#include "bench/workloads/grid.h"
#include "bench/workloads/ocean.h"

/* clang-format off */
enum {
    MASK_T, MASK_U, MASK_V, MASK_W, DXT, DXU, DYT, DYU, DZT, DZW, COST, COSU, SALT, TEMP, ZT, K_ISO,
    OLD, /* from here on, what each output held before */
};
enum { K_11, K_22, K_33, AI_EZ, AI_NZ, AI_BX, AI_BY, NUM_OUTPUTS, NUM_INPUTS = OLD + NUM_OUTPUTS };
/* clang-format on */

static const struct ocean_input named_inputs[NUM_INPUTS] = {
    [MASK_T] = {"maskT", "xyz", .fill = FILL_MASK},
    [MASK_U] = {"maskU", "xyz", .fill = FILL_MASK},
    [MASK_V] = {"maskV", "xyz", .fill = FILL_MASK},
    [MASK_W] = {"maskW", "xyz", .fill = FILL_MASK},
    [DXT] = {"dxt", .axes = "x"},
    [DXU] = {"dxu", .axes = "x"},
    [DYT] = {"dyt", .axes = "y"},
    [DYU] = {"dyu", .axes = "y"},
    [DZT] = {"dzt", .axes = "z"},
    [DZW] = {"dzw", .axes = "z"},
    [COST] = {"cost", .axes = "y"},
    [COSU] = {"cosu", .axes = "y"},
    [SALT] = {"salt", .axes = "xyz3"},
    [TEMP] = {"temp", .axes = "xyz3"},
    [ZT] = {"zt", .axes = "z"},
    [K_ISO] = {"K_iso", .axes = "xyz"},
    [OLD + K_11] = {"K_11", .axes = "xyz"},
    [OLD + K_22] = {"K_22", .axes = "xyz"},
    [OLD + K_33] = {"K_33", .axes = "xyz"},
    [OLD + AI_EZ] = {"Ai_ez", "xyz22", .fill = FILL_ZERO},
    [OLD + AI_NZ] = {"Ai_nz", "xyz22", .fill = FILL_ZERO},
    [OLD + AI_BX] = {"Ai_bx", "xyz22", .fill = FILL_ZERO},
    [OLD + AI_BY] = {"Ai_by", "xyz22", .fill = FILL_ZERO},
};
static const char *const named_outputs[NUM_OUTPUTS] = {"K_11",  "K_22",  "K_33", "Ai_ez",
                                                       "Ai_nz", "Ai_bx", "Ai_by"};

/* What all the faces share. Each is a whole field. */
struct water {
    struct box interior;
    array alpha, beta;            /* density's derivatives by temperature and by salinity */
    array temp_by[3], salt_by[3]; /* gradients on the faces along each axis */
};

/* The density gradient across some faces, for the water of the cells beside them. */
static array density_gradient(const struct water *water, enum axis axis, struct box cells,
                              struct box faces) {
    return add(mul(at(water->alpha, cells), at(water->temp_by[axis], faces)),
               mul(at(water->beta, cells), at(water->salt_by[axis], faces)));
}

/* The gradient on the faces along an axis. On the last it is 0. */
static array gradient(array field, enum axis axis, array mask, array spacing) {
    struct box faces = grown(whole(field), axis, 0, -1);
    return on_zeros(field, faces,
                    divide(mul(at(mask, faces), rise(field, axis, faces)), at(spacing, faces)));
}

static struct water describe_water(const array *in) {
    struct water water = {.interior = interior_of(in[MASK_T])};
    array temp = level(in[TEMP], 0), salt = level(in[SALT], 0);
    array compression = times(1.67e-4, plus(1, times(1.1e-8 * 9.81 * 1024, ivyc_abs(in[ZT]))));
    array expansion = add(times(1e-5, plus(-9.85, temp)), along(Z, compression));
    water.alpha = mul(times(-1024, in[MASK_T]), expansion);
    water.beta = times(1024 * 0.78e-3, in[MASK_T]);

    array spacing[] = {mul(along(X, in[DXU]), along(Y, in[COST])), along(Y, in[DYU]),
                       along(Z, in[DZW])};
    for (int axis = X; axis <= Z; axis++) {
        water.temp_by[axis] = gradient(temp, axis, in[MASK_U + axis], spacing[axis]);
        water.salt_by[axis] = gradient(salt, axis, in[MASK_U + axis], spacing[axis]);
    }
    return water;
}

static array slope_of(array lateral, array vertical) {
    return divide(ivyc_neg(lateral), plus(-1e-20, at_most(0, vertical)));
}

/* Falls from near 1 to 0 as a slope passes 0.001. */
static array taper(array slope) {
    return times(0.5, plus(1, ivyc_tanh(divide(minus(1e-3, ivyc_abs(slope)), ivyc_scalar(1e-3)))));
}

static array with_triad(array triads, struct box faces, int a, int r, array values) {
    return ivyc_set_slice(triads, values, BOX_FORMAT ", %d, %d", BOX_BOUNDS(faces), a, r);
}

/* The mean of K_iso over the cells on both sides of a face, at its level and any below it. */
static array face_diffusivity(array k_iso, enum axis axis, struct box faces) {
    struct box upper = grown(faces, Z, -1, 0), lowest = faces;
    lowest.stop[Z] = 1;
    array four = add(pair_sum(k_iso, axis, upper), pair_sum(k_iso, axis, moved(upper, Z, -1)));
    array mean = on_zeros(k_iso, upper, times(0.25, four));
    return with(mean, lowest, times(0.5, pair_sum(k_iso, axis, lowest)));
}

/* Updates K_11 and Ai_ez on the east faces (X), or K_22 and Ai_nz on the north faces (Y). */
static void mix_side_faces(const array *in, const struct water *water, enum axis axis,
                           array *diffusivity, array *triads) {
    ivyc_scope scope = ivyc_scope_begin();
    struct box all_faces = grown(water->interior, axis, 1, 0);
    array mean = face_diffusivity(in[K_ISO], axis, all_faces), sum = ivyc_zeros_like(mean);
    for (int r = 0; r < 2; r++) {
        /* r = 0 looks down, which the lowest level cannot. */
        struct box faces = grown(all_faces, Z, r - 1, 0);
        array mask = at(in[MASK_U + axis], faces);
        for (int a = 0; a < 2; a++) {
            struct box cells = moved(faces, axis, a), tops = moved(cells, Z, r - 1);
            array slope = slope_of(density_gradient(water, axis, cells, faces),
                                   density_gradient(water, Z, cells, tops));
            array tapered = taper(slope);
            *triads = with_triad(*triads, faces, a, r, mul(mul(tapered, slope), mask));
            array term = mul(mul(at(along(Z, in[DZW]), tops), mask),
                             at_least(50, mul(at(mean, faces), tapered)));
            sum = with(sum, faces, add(at(sum, faces), term));
        }
    }
    array values = divide(at(sum, all_faces), along(Z, times(4, in[DZT])));
    *diffusivity = ivyc_escape(with(*diffusivity, all_faces, values));
    leave(scope, *triads);
}

/* Updates Ai_bx (X) or Ai_by (Y) on the top faces, and gives the sum of length * taper * slope^2
 * over each face's four triads. */
static array mix_top_faces(const array *in, const struct water *water, enum axis axis,
                           struct box tops, array length, array *triads) {
    ivyc_scope scope = ivyc_scope_begin();
    array sum = ivyc_zeros_like(at(in[K_ISO], tops));
    for (int r = 0; r < 2; r++) {
        for (int a = 0; a < 2; a++) {
            struct box cells = moved(tops, Z, r), sides = moved(cells, axis, a - 1);
            array slope = slope_of(density_gradient(water, axis, cells, sides),
                                   density_gradient(water, Z, cells, tops));
            array tapered = taper(slope);
            *triads =
                with_triad(*triads, tops, a, r, mul(mul(tapered, slope), at(in[MASK_W], tops)));
            sum = add(sum, mul(mul(at(length, sides), tapered), ivyc_square(slope)));
        }
    }
    ivyc_escape(*triads);
    return leave(scope, sum);
}

static ivyc_status isoneutral(const array *in, array *out, void *user) {
    (void)user;
    struct water water = describe_water(in);
    for (int i = 0; i < NUM_OUTPUTS; i++) out[i] = in[OLD + i];
    mix_side_faces(in, &water, X, &out[K_11], &out[AI_EZ]);
    mix_side_faces(in, &water, Y, &out[K_22], &out[AI_NZ]);

    struct box tops = grown(water.interior, Z, 0, -1);
    array x_sum = mix_top_faces(in, &water, X, tops, along(X, in[DXU]), &out[AI_BX]);
    array y_sum = mix_top_faces(in, &water, Y, tops, along(Y, mul(in[COSU], in[DYU])), &out[AI_BY]);
    array mean = add(divide(x_sum, at(along(X, times(4, in[DXT])), tops)),
                     divide(y_sum, at(along(Y, mul(times(4, in[DYT]), in[COST])), tops)));
    out[K_33] = with(out[K_33], tops, mul(mul(at(in[K_ISO], tops), at(in[MASK_W], tops)), mean));
    out[K_33] = with(out[K_33], surface_of(water.interior), ivyc_scalar(0));
    return status_of(out, NUM_OUTPUTS);
}

const struct ocean_kernel isoneutral_kernel = {isoneutral, named_inputs, named_outputs, NUM_INPUTS,
                                               NUM_OUTPUTS};
