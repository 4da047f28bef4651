/* One time step of turbulent kinetic energy: vertical mixing, lateral diffusion and advection. */
#include "bench/workloads/grid.h"
#include "bench/workloads/ocean.h"

/* clang-format off */
enum {
    U, V, W, MASK_U, MASK_V, MASK_W, DXT, DXU, DYT, DYU, DZT, DZW, COST, COSU, KBOT, KAPPA_M, MXL,
    FORC, FORC_SURFACE, TKE, DTKE, NUM_INPUTS,
};
/* clang-format on */
enum { NEW_TKE, NEW_DTKE, SURFACE_CORRECTION, NUM_OUTPUTS };

static const struct ocean_input named_inputs[NUM_INPUTS] = {
    [U] = {"u", .axes = "xyz3"},
    [V] = {"v", .axes = "xyz3"},
    [W] = {"w", .axes = "xyz3"},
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
    [KBOT] = {"kbot", "xy", .fill = FILL_LEVEL},
    [KAPPA_M] = {"kappaM", .axes = "xyz"},
    [MXL] = {"mxl", .axes = "xyz"},
    [FORC] = {"forc", .axes = "xyz"},
    [FORC_SURFACE] = {"forc_tke_surface", .axes = "xy"},
    [TKE] = {"tke", .axes = "xyz3"},
    [DTKE] = {"dtke", .axes = "xyz3"},
};
static const char *const named_outputs[NUM_OUTPUTS] = {"tke", "dtke", "tke_surf_corr"};

/* What all the stages share. */
struct step {
    struct box interior;
    array energy;  /* before this step */
    array size[3]; /* of a cell along each axis */
};

/* A value for each interior column, as a field of one level. */
static array interior_columns(array map) { return ivyc_slice(map, "2:-2, 2:-2, None"); }

/* The faces that carry a flux into or out of the interior. None crosses the floor or surface. */
static struct box open_faces(const struct step *step, enum axis axis) {
    return axis == Z ? grown(step->interior, Z, 0, -1) : grown(step->interior, axis, 1, 0);
}

/* What each interior cell loses to the fluxes along X and Y, which are whole fields. */
static array divergence(const struct step *step, const array flux[2]) {
    array loss[2];
    for (int axis = X; axis <= Y; axis++)
        loss[axis] = divide(rise(flux[axis], axis, moved(step->interior, axis, -1)),
                            at(step->size[axis], step->interior));
    return add(loss[X], loss[Y]);
}

/* The interior's new energy, by an implicit step in each column. */
static array mix_vertically(const array *in, const struct step *step, array old) {
    ivyc_scope scope = ivyc_scope_begin();
    struct box cells = step->interior, tops = grown(cells, Z, 0, -1);
    array bottom = interior_columns(in[KBOT]); /* counts from 1, with 0 for land */
    array wet =
        ivyc_logical_and(ivyc_greater(bottom, ivyc_scalar_int(0)),
                         ivyc_less_equal(bottom, ivyc_arange(1, cells.stop[Z] + 1, 1, IVYC_INT64)));
    array energy = at(step->energy, cells), zeros = ivyc_zeros_like(energy), height = step->size[Z];

    array exchange = divide(pair_sum(in[KAPPA_M], Z, tops), times(2, ivyc_slice(in[DZT], "1:")));
    array above = ivyc_where(wet, ivyc_set_slice(zeros, exchange, "..., :-1"), ivyc_scalar(0));
    array below = ivyc_set_slice(zeros, ivyc_slice(above, "..., :-1"), "..., 1:");
    array dissipation = divide(times(0.7, ivyc_sqrt(at_least(0, energy))), at(in[MXL], cells));
    array diagonal = add(plus(1, dissipation), divide(add(below, above), height));

    array supply = add(energy, at(in[FORC], cells));
    array wind = divide(interior_columns(in[FORC_SURFACE]), ivyc_slice(height, "..., -1:"));
    supply = ivyc_set_slice(supply, add(ivyc_slice(supply, "..., -1:"), wind), "..., -1:");
    array solved = ivyc_solve_tridiagonal(
        divide(ivyc_neg(below), height), ivyc_where(wet, diagonal, ivyc_scalar(1)),
        divide(ivyc_neg(above), height), ivyc_where(wet, supply, ivyc_scalar(0)));
    return leave(scope, ivyc_where(wet, solved, at(old, cells)));
}

/* The flux of diffusion along X or Y. */
static array diffusion(const array *in, const struct step *step, enum axis axis, array width,
                       array spacing) {
    struct box faces = open_faces(step, axis);
    array flux = mul(times(2000, at(in[MASK_U + axis], faces)), rise(step->energy, axis, faces));
    return on_zeros(step->energy, faces, divide(mul(flux, at(width, faces)), at(spacing, faces)));
}

static array superbee(array upwind_rise, array own_rise) {
    array tiny = ivyc_scalar(1e-20);
    array ratio =
        divide(upwind_rise, ivyc_where(ivyc_less(ivyc_abs(own_rise), tiny), tiny, own_rise));
    return at_least(0, ivyc_maximum(at_most(1, times(2, ratio)), at_most(2, ratio)));
}

/* The flux of advection along an axis. `width` scales the flow through each face. */
static array advection(const array *in, const struct step *step, enum axis axis, array width,
                       array length) {
    ivyc_scope scope = ivyc_scope_begin();
    struct box faces = open_faces(step, axis), all = grown(whole(step->energy), axis, 0, -1);
    array wet_rise = mul(mul(rise(step->energy, axis, all), at(in[MASK_W], all)),
                         at(in[MASK_W], moved(all, axis, 1)));
    array rises = on_zeros(step->energy, all, wet_rise), own_rise = at(rises, faces);
    array before = on_zeros(step->energy, moved(all, axis, 1), wet_rise);

    array velocity = at(level(in[U + axis], 0), faces);
    array limiter = superbee(ivyc_where(ivyc_greater(velocity, ivyc_scalar(0)), at(before, faces),
                                        at(rises, moved(faces, axis, 1))),
                             own_rise);
    array flow = mul(at(width, faces), velocity),
          courant = ivyc_abs(divide(flow, at(length, faces)));
    array centred = mul(flow, pair_sum(step->energy, axis, faces));
    array damping =
        mul(mul(ivyc_abs(flow), add(minus(1, limiter), mul(courant, limiter))), own_rise);
    return leave(scope,
                 on_zeros(step->energy, faces, sub(times(0.5, centred), times(0.5, damping))));
}

static ivyc_status tke(const array *in, array *out, void *user) {
    (void)user;
    array cost = along(Y, in[COST]), cosu = along(Y, in[COSU]);
    array one = ivyc_ones(IVYC_INTS(1, 1, 1), IVYC_FLOAT64);
    array surface_height = times(0.5, ivyc_slice(in[DZW], "-1"));
    struct step step = {
        .interior = interior_of(in[MASK_W]),
        .energy = level(in[TKE], 0),
        .size = {mul(cost, along(X, in[DXT])), mul(cost, along(Y, in[DYT])),
                 along(Z, ivyc_set_slice(in[DZW], surface_height, "-1"))},
    };
    struct box cells = step.interior, top = surface_of(cells);
    array energy = level(in[TKE], 1), wet = at(in[MASK_W], cells);

    energy = with(energy, cells, mix_vertically(in, &step, energy));
    array deficit = mul(at_least(0, ivyc_neg(at(energy, top))), surface_height);
    out[SURFACE_CORRECTION] =
        ivyc_set_slice(ivyc_zeros_like(in[FORC_SURFACE]), deficit, "2:-2, 2:-2, None");
    energy = with(energy, top, at_least(0, at(energy, top)));

    const array spread[] = {diffusion(in, &step, X, one, mul(cost, along(X, in[DXU]))),
                            diffusion(in, &step, Y, cosu, along(Y, in[DYU]))};
    energy = with(energy, cells, add(at(energy, cells), mul(wet, divergence(&step, spread))));

    const array carried[] = {advection(in, &step, X, one, step.size[X]),
                             advection(in, &step, Y, cosu, step.size[Y]),
                             advection(in, &step, Z, one, along(Z, in[DZW]))};
    struct box upper = grown(cells, Z, -1, 0);
    array from_below = on_zeros(energy, upper, at(carried[Z], moved(upper, Z, -1)));
    array vertical = divide(sub(at(carried[Z], cells), at(from_below, cells)), step.size[Z]);
    array rate = with(level(in[DTKE], 0), cells,
                      sub(mul(ivyc_neg(wet), divergence(&step, carried)), vertical));

    /* Adams-Bashforth, from this step's rate and the last one's. */
    energy = add(energy, sub(times(1.6, rate), times(0.6, level(in[DTKE], 2))));
    out[NEW_TKE] = ivyc_set_slice(in[TKE], energy, "..., 1");
    out[NEW_DTKE] = ivyc_set_slice(in[DTKE], rate, "..., 0");
    return status_of(out, NUM_OUTPUTS);
}

const struct ocean_kernel tke_kernel = {tke, named_inputs, named_outputs, NUM_INPUTS, NUM_OUTPUTS};
