/* Combining every rank's values. */
#include "include/private/dtypes.h"
#include "mpi/parcel.h"

#include <math.h>

/* MPI's own extremes keep or drop a NaN by the order of the operands, which differs between ranks.
 */
#define EXTREME(name, type, beats)                                                                 \
    static void name(void *offered, void *kept, int *count, MPI_Datatype *datatype) {              \
        (void)datatype;                                                                            \
        for (int i = 0; i < *count; i++) {                                                         \
            type value = ((type *)offered)[i];                                                     \
            if (isnan(value) || value beats((type *)kept)[i]) ((type *)kept)[i] = value;           \
        }                                                                                          \
    }
/* NOLINTBEGIN(readability-non-const-parameter): MPI fixes the signature */
EXTREME(least_float, float, <)
EXTREME(least_double, double, <)
EXTREME(greatest_float, float, >)
EXTREME(greatest_double, double, >)
/* NOLINTEND(readability-non-const-parameter) */

static MPI_Datatype datatype_of(ivyc_dtype dtype) {
    if (is_float(dtype)) return dtype == IVYC_FLOAT32 ? MPI_FLOAT : MPI_DOUBLE;
    return dtype == IVYC_INT32 ? MPI_INT32_T : MPI_INT64_T;
}

static int reduce_with(const struct group *group, struct parcel *parcel, MPI_Op op) {
    int code = MPI_SUCCESS, item_size = (int)ivyc_dtype_size(parcel->dtype);
    for (size_t start = 0; start < parcel->bytes && code == MPI_SUCCESS; start += MESSAGE_BYTES)
        code = MPI_Allreduce(MPI_IN_PLACE, parcel->data + start,
                             bytes_in_message(parcel, start) / item_size,
                             datatype_of(parcel->dtype), op, group->comm);
    return code;
}

static int reduce(const struct group *group, struct parcel *parcel, ivyc_combine combine) {
    static MPI_User_function *const extremes[2][2] = {{least_float, least_double},
                                                      {greatest_float, greatest_double}};
    if (combine == IVYC_SUM) return reduce_with(group, parcel, MPI_SUM);
    if (!is_float(parcel->dtype))
        return reduce_with(group, parcel, combine == IVYC_MIN ? MPI_MIN : MPI_MAX);
    MPI_Op op;
    int code = MPI_Op_create(extremes[combine == IVYC_MAX][parcel->dtype == IVYC_FLOAT64], 1, &op);
    if (code != MPI_SUCCESS) return code;
    code = reduce_with(group, parcel, op);
    MPI_Op_free(&op);
    return code;
}

static ivyc_status prepare_all_reduce(struct group *group, struct parcel *parcel,
                                      ivyc_combine combine) {
    ivyc_status status = describe_parcel(parcel, group);
    if (status != IVYC_OK) return status;
    if (combine != IVYC_SUM && combine != IVYC_MIN && combine != IVYC_MAX)
        return FAIL(group, IVYC_ERROR_ARGUMENT, "operation %d is not a sum, minimum or maximum",
                    (int)combine);
    must_match(group, &combine, sizeof combine);
    ivyc_dtype dtype = ivyc_get_dtype(parcel->tensors[0]);
    if (!has_arithmetic(dtype))
        return FAIL(group, IVYC_ERROR_DTYPE, "%s does not compute; cast it first",
                    ivyc_dtype_name(dtype));
    /* A sum of bools in bytes would wrap to false on 256 ranks. */
    parcel->dtype = ivyc_dtype_size(dtype) == 1 ? IVYC_INT32
                    : is_half(dtype)            ? IVYC_FLOAT32
                                                : dtype;
    return pack(parcel, group, true);
}

ivyc_tensor *ivyc_mpi_all_reduce(const ivyc_tensor *x, ivyc_combine combine, MPI_Comm comm) {
    struct group group;
    if (open_group(&group, "mpi_all_reduce", comm) != IVYC_OK) return NULL;
    struct parcel parcel = {.tensors = (ivyc_tensor *const *)&x, .count = 1};
    ivyc_status status = agree(&group, prepare_all_reduce(&group, &parcel, combine));
    if (status == IVYC_OK) status = check_mpi(&group, reduce(&group, &parcel, combine));
    ivyc_tensor *result =
        status == IVYC_OK && unpack(&parcel) == IVYC_OK ? parcel.received[0] : NULL;
    free_parcel(&parcel);
    return result;
}

static ivyc_status prepare_average(struct group *group, struct parcel *parcel,
                                   ivyc_tensor **means) {
    ivyc_status status = describe_parcel(parcel, group);
    if (status != IVYC_OK) return status;
    if (parcel->count > 0 && !means)
        return FAIL(group, IVYC_ERROR_ARGUMENT, "the list for %d means is NULL", parcel->count);
    for (int i = 0; i < parcel->count; i++) {
        ivyc_dtype dtype = ivyc_get_dtype(parcel->tensors[i]);
        if (!is_float(dtype))
            return FAIL(group, IVYC_ERROR_DTYPE, "tensor %d is %s; it must be a float", i,
                        ivyc_dtype_name(dtype));
        if (dtype == IVYC_FLOAT64) parcel->dtype = dtype;
    }
    return pack(parcel, group, true);
}

static void divide(struct parcel *parcel, int ranks) {
    void *data = parcel->data;
    size_t count = parcel->bytes / ivyc_dtype_size(parcel->dtype);
    if (parcel->dtype == IVYC_FLOAT32)
        for (size_t i = 0; i < count; i++) ((float *)data)[i] /= (float)ranks;
    else
        for (size_t i = 0; i < count; i++) ((double *)data)[i] /= ranks;
}

static ivyc_status average(struct parcel *parcel, ivyc_tensor **means, MPI_Comm comm) {
    struct group group;
    ivyc_status status = open_group(&group, "mpi_average", comm);
    if (status == IVYC_OK) status = agree(&group, prepare_average(&group, parcel, means));
    if (status == IVYC_OK) status = check_mpi(&group, reduce(&group, parcel, IVYC_SUM));
    if (status != IVYC_OK) return status;
    divide(parcel, group.size);
    return unpack(parcel);
}

ivyc_status ivyc_mpi_average(ivyc_tensor *const *xs, int count, ivyc_tensor **means,
                             MPI_Comm comm) {
    struct parcel parcel = {.tensors = xs, .count = count, .dtype = IVYC_FLOAT32};
    ivyc_status status = average(&parcel, means, comm);
    if (means && (status == IVYC_OK || means != xs))
        for (int i = 0; i < count; i++) means[i] = status == IVYC_OK ? parcel.received[i] : NULL;
    free_parcel(&parcel);
    return status;
}
