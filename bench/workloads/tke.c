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
    array energy;      /* before this step */
    array per_size[3]; /* 1 over a cell's size along each axis */
};

/* A value for each interior column, as a field of one level. */
static array interior_columns(array map) { return ivyc_slice(map, "2:-2, 2:-2, None"); }

/* The faces that carry a flux into or out of the interior. None crosses the floor or surface. */
static struct box open_faces(const struct step *step, enum axis axis) {
    return axis == Z ? grown(step->interior, Z, 0, -1) : grown(step->interior, axis, 1, 0);
}

/* What each interior cell loses to a flux through the open faces along an axis. */
static array outflow(const struct step *step, enum axis axis, array flux) {
    if (axis == Z) flux = padded(flux, 1, 1);
    return mul(difference(flux, axis), at(step->per_size[axis], step->interior));
}

/* The interior's new energy, by an implicit step in each column. A dry cell gets the equation
 * 1 * new = old. */
static array mix_vertically(const array *in, const struct step *step, array old) {
    ivyc_scope scope = ivyc_scope_begin();
    struct box cells = step->interior;
    int levels = cells.stop[Z];
    array bottom = interior_columns(in[KBOT]); /* counts from 1, with 0 for land */
    array wet =
        ivyc_logical_and(ivyc_greater(bottom, ivyc_scalar_int(0)),
                         ivyc_less_equal(bottom, ivyc_arange(1, levels + 1, 1, IVYC_INT64)));

    array per_distance = along(Z, over(0.5, ivyc_slice(in[DZT], "1:")));
    array exchange = mul(pair_sum(at(in[KAPPA_M], cells), Z), per_distance);
    exchange = ivyc_where(trimmed(wet, Z, 0, 1), exchange, ivyc_scalar(0));
    array scale = ivyc_neg(step->per_size[Z]);
    array lower = mul(padded(exchange, 1, 0), scale), upper = mul(padded(exchange, 0, 1), scale);

    array energy = at(step->energy, cells);
    array dissipation = divide(times(0.7, ivyc_sqrt(at_least(0, energy))), at(in[MXL], cells));
    array diagonal = sub(plus(1, dissipation), add(lower, upper));
    array wind = mul(interior_columns(in[FORC_SURFACE]), ivyc_slice(step->per_size[Z], "..., -1:"));
    array supply = add(add(energy, at(in[FORC], cells)), padded(wind, levels - 1, 0));
    return leave(scope, ivyc_solve_tridiagonal(lower, ivyc_where(wet, diagonal, ivyc_scalar(1)),
                                               upper, ivyc_where(wet, supply, at(old, cells))));
}

/* The interior's gain from diffusion along X or Y, before its own mask. */
static array diffusion(const struct step *step, enum axis axis, array mask, array conductance) {
    ivyc_scope scope = ivyc_scope_begin();
    struct box faces = open_faces(step, axis);
    array rise = difference(at(step->energy, grown(faces, axis, 0, 1)), axis);
    array flux = mul(mul(rise, at(mask, faces)), at(conductance, faces));
    return leave(scope, outflow(step, axis, flux));
}

/* The rise in energy between wet cells, on the open faces and one more at each end. */
static array wet_rises(const array *in, const struct step *step, enum axis axis) {
    struct box cells = axis == Z ? step->interior : grown(step->interior, axis, 2, 2);
    array wet = at(in[MASK_W], cells);
    array rises = mul(difference(at(step->energy, cells), axis),
                      mul(trimmed(wet, axis, 0, 1), trimmed(wet, axis, 1, 0)));
    return axis == Z ? padded(rises, 1, 1) : rises;
}

static array superbee(array upwind_rise, array rise) {
    array tiny = ivyc_scalar(1e-20);
    array ratio = divide(upwind_rise, ivyc_where(ivyc_less(ivyc_abs(rise), tiny), tiny, rise));
    return at_least(0, ivyc_maximum(at_most(1, times(2, ratio)), at_most(2, ratio)));
}

/* The interior's loss to advection along an axis. `width` scales the flow through each face, or is
 * IVYC_NONE. */
static array advection(const array *in, const struct step *step, enum axis axis, array width,
                       array per_length) {
    ivyc_scope scope = ivyc_scope_begin();
    struct box faces = open_faces(step, axis);
    array velocity = at(level(in[U + axis], 0), faces);
    array rises = wet_rises(in, step, axis), rise = trimmed(rises, axis, 1, 1);
    array upwind_rise = ivyc_where(ivyc_greater(velocity, ivyc_scalar(0)),
                                   trimmed(rises, axis, 0, 2), trimmed(rises, axis, 2, 0));
    array limiter = superbee(upwind_rise, rise);

    array flow = width == IVYC_NONE ? velocity : mul(at(width, faces), velocity);
    array speed = ivyc_abs(flow);
    array courant = mul(speed, at(ivyc_abs(per_length), faces));
    array centred = mul(flow, pair_sum(at(step->energy, grown(faces, axis, 0, 1)), axis));
    array damping = mul(mul(speed, add(minus(1, limiter), mul(courant, limiter))), rise);
    return leave(scope, outflow(step, axis, times(0.5, sub(centred, damping))));
}

static ivyc_status tke(const array *in, array *out, void *user) {
    (void)user;
    array cost = along(Y, in[COST]), cosu = along(Y, in[COSU]);
    array surface_height = times(0.5, ivyc_slice(in[DZW], "-1"));
    struct step step = {
        .interior = interior_of(in[MASK_W]),
        .energy = level(in[TKE], 0),
        .per_size = {over(1, mul(cost, along(X, in[DXT]))), over(1, mul(cost, along(Y, in[DYT]))),
                     over(1, along(Z, ivyc_set_slice(in[DZW], surface_height, "-1")))},
    };
    array old = level(in[TKE], 1), wet = at(in[MASK_W], step.interior);

    array mixed = mix_vertically(in, &step, old);
    array surface = ivyc_slice(mixed, "..., -1");
    array deficit = mul(at_least(0, ivyc_neg(surface)), surface_height);
    out[SURFACE_CORRECTION] = ivyc_zero_pad(deficit, IVYC_INTS(2, 2, 2, 2));
    mixed = ivyc_set_slice(mixed, at_least(0, surface), "..., -1");

    array spread =
        add(diffusion(&step, X, in[MASK_U], over(2000, mul(cost, along(X, in[DXU])))),
            diffusion(&step, Y, in[MASK_V], divide(times(2000, cosu), along(Y, in[DYU]))));
    array energy = with(old, step.interior, add(mixed, mul(wet, spread)));

    array lateral = add(advection(in, &step, X, IVYC_NONE, step.per_size[X]),
                        advection(in, &step, Y, cosu, step.per_size[Y]));
    array vertical = advection(in, &step, Z, IVYC_NONE, over(1, along(Z, in[DZW])));
    array rate =
        with(level(in[DTKE], 0), step.interior, ivyc_neg(add(mul(wet, lateral), vertical)));

    /* Adams-Bashforth, from this step's rate and the last one's. */
    energy = add(energy, sub(times(1.6, rate), times(0.6, level(in[DTKE], 2))));
    out[NEW_TKE] = ivyc_set_slice(in[TKE], energy, "..., 1");
    out[NEW_DTKE] = ivyc_set_slice(in[DTKE], rate, "..., 0");
    return status_of(out, NUM_OUTPUTS);
}

const struct ocean_kernel tke_kernel = {tke, named_inputs, named_outputs, NUM_INPUTS, NUM_OUTPUTS};
