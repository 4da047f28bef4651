/* DLPack on the host. */
#include "tests/interop/loan.h"
#include "tests/support.h"

#include <string.h>
#include <sys/mman.h>

static float cells[] = {0, 1, 2, 3, 4, 5, 6, 7};

static void *address_of(const ivyc_tensor *x) {
    DLManagedTensor *export = ivyc_to_dlpack(x);
    ASSERT_FINE(export ? NULL : ivyc_last_error());
    void *address = export->dl_tensor.data;
    export->deleter(export);
    return address;
}

LOOP_TEST(every_type_goes_out_and_back, IVYC_UINT64) {
    static const uint8_t codes[] = {DLPACK_BOOL, kDLUInt,  kDLInt,    kDLInt, kDLFloat,
                                    kDLFloat,    kDLFloat, kDLBfloat, kDLInt, kDLInt,
                                    kDLUInt,     kDLUInt,  kDLUInt};
    ivyc_tensor *x = ivyc_slice(counting(IVYC_INTS(3, 4), row + 1), "::-1, 1::2");
    DLManagedTensor *export = ivyc_to_dlpack(x);
    const DLTensor *seen = &export->dl_tensor;
    ck_assert(seen->dtype.code == codes[row] && seen->dtype.bits == 8 * ivyc_dtype_size(row + 1));
    ck_assert(seen->device.device_type == kDLCPU && seen->ndim == 2 && seen->byte_offset == 0);
    ck_assert(seen->shape[0] == 3 && seen->strides[0] == -4 && seen->strides[1] == 2);
    ivyc_tensor *back = ivyc_from_dlpack(export);
    ASSERT_SAME_BITS(back, x);
    ck_assert_ptr_eq(address_of(back), address_of(x));
}

TEST(any_layout_comes_in) {
    DLManagedTensor plain = loan_of(cells, IVYC_INTS(2, 2), NULL),
                    reversed = loan_of(cells, IVYC_INTS(2, 1, 2), STRIDES(-3, INT64_MIN, 1)),
                    repeated = loan_of(cells, IVYC_INTS(2, 2), STRIDES(0, 2)),
                    windows = loan_of(cells, IVYC_INTS(2, 3), STRIDES(1, 1)),
                    point = loan_of(cells + 7, IVYC_RANK0, NULL),
                    empty = loan_of(NULL, IVYC_INTS(0, 5), STRIDES(INT64_MAX, INT64_MAX));
    plain.dl_tensor.byte_offset = reversed.dl_tensor.byte_offset = 3 * sizeof(float);
    point.deleter = NULL;
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *x = ivyc_from_dlpack(&plain);
    ASSERT_VALUES(x, 3, 4, 5, 6);
    ck_assert_ptr_eq(address_of(x), cells + 3);
    ASSERT_VALUES(ivyc_from_dlpack(&reversed), 3, 4, 0, 1);
    ASSERT_VALUES(ivyc_from_dlpack(&repeated), 0, 2, 0, 2);
    ASSERT_VALUES(ivyc_matmul(x, ivyc_from_dlpack(&windows)), 4, 11, 18, 6, 17, 28);
    ASSERT_VALUES(ivyc_from_dlpack(&point), 7);
    ck_assert_ptr_null(address_of(ivyc_from_dlpack(&empty)));
    ck_assert_int_eq(loans_returned, 0);
    ivyc_scope_end(scope);
    ck_assert_int_eq(loans_returned, 5);
}

TEST(only_the_bools_in_the_view_are_checked) {
    uint8_t bytes[] = {1, 255, 0};
    DLManagedTensor loan = loan_of(bytes, IVYC_INTS(INT64_C(1) << 50, 2), STRIDES(0, 2));
    loan.dl_tensor.dtype = (DLDataType){DLPACK_BOOL, 8, 1};
    ivyc_scope scope = ivyc_scope_begin();
    ASSERT_VALUES(ivyc_slice(ivyc_from_dlpack(&loan), "-1"), 1, 0);
    ivyc_scope_end(scope);
    loan.dl_tensor.strides[1] = 1;
    ASSERT_NULL(ivyc_from_dlpack(&loan), IVYC_ERROR_DTYPE, "the byte 255");
    ck_assert_int_eq(loans_returned, 1);
}

#define ASSERT_REFUSED(member, value, status, text)                                                \
    do {                                                                                           \
        DLManagedTensor loan = loan_of(cells, IVYC_INTS(2, 3), NULL);                              \
        loan.dl_tensor.member = (value);                                                           \
        ASSERT_NULL(ivyc_from_dlpack(&loan), status, text);                                        \
    } while (0)
#define LIST(...) ((int64_t[]){__VA_ARGS__})

TEST(a_bad_tensor_stays_the_callers) {
    ASSERT_REFUSED(data, NULL, IVYC_ERROR_ARGUMENT, "NULL");
    ASSERT_REFUSED(shape, NULL, IVYC_ERROR_ARGUMENT, "NULL");
    ASSERT_REFUSED(ndim, -2, IVYC_ERROR_SHAPE, "the rank is -2");
    ASSERT_REFUSED(ndim, 17, IVYC_ERROR_SHAPE, "rank 17");
    ASSERT_REFUSED(shape, LIST(2, -1), IVYC_ERROR_SHAPE, "negative");
    ASSERT_REFUSED(shape, LIST(INT64_MAX, 2), IVYC_ERROR_SHAPE, "overflows");
    ASSERT_REFUSED(strides, LIST(INT64_MAX, 1), IVYC_ERROR_SHAPE, "overflows");
    ASSERT_REFUSED(strides, LIST(INT64_MIN / 4, 1), IVYC_ERROR_SHAPE, "overflows");
    ASSERT_REFUSED(strides, LIST(INT64_MIN / 8, 1), IVYC_ERROR_SHAPE, "overflows");
    ASSERT_REFUSED(byte_offset, UINT64_MAX - 3, IVYC_ERROR_SHAPE, "overflows");
    ASSERT_REFUSED(byte_offset, 2, IVYC_ERROR_ARGUMENT, "not aligned");
    ASSERT_REFUSED(dtype.code, kDLComplex, IVYC_ERROR_DTYPE, "code 5");
    ASSERT_REFUSED(dtype.bits, 8, IVYC_ERROR_DTYPE, "8 bits");
    ASSERT_REFUSED(dtype.lanes, 4, IVYC_ERROR_DTYPE, "4 lanes");
    ASSERT_REFUSED(device.device_type, kDLMetal, IVYC_ERROR_UNSUPPORTED, "device type 8");
    ASSERT_NULL(ivyc_from_dlpack(NULL), IVYC_ERROR_ARGUMENT, "NULL");
    ASSERT_NULL(ivyc_from_dlpack(ivyc_to_dlpack(ivyc_slice(VECTOR(1), "3"))), IVYC_ERROR_INDEX,
                "slice: ");
    ck_assert_int_eq(loans_returned, 0);
}

TEST(a_scalar_goes_out_at_full_width) {
    ivyc_tensor *x = ivyc_from_dlpack(ivyc_to_dlpack(ivyc_scalar(0.1)));
    ASSERT_SHAPE(x, IVYC_RANK0);
    ASSERT_VALUES(x, 0.1);
}

LOOP_TEST(an_export_keeps_its_values_and_is_not_pooled, 2) {
    ivyc_scope scope = ivyc_scope_begin();
    ivyc_tensor *variable = ivyc_variable(ivyc_ones(IVYC_INTS(row ? 100000 : 4), IVYC_FLOAT32));
    ivyc_scope_end(scope);
    DLManagedTensor *export = ivyc_to_dlpack(variable);
    ASSERT_OK(ivyc_assign_slice(variable, ivyc_scalar(5), "0"));
    ck_assert(*(float *)export->dl_tensor.data == 1);
    size_t pooled = ivyc_pool_bytes();
    export->deleter(export);
    ck_assert_uint_eq(ivyc_pool_bytes(), pooled);

    uintptr_t seen_once = (uintptr_t)address_of(variable);
    ASSERT_OK(ivyc_assign_slice(variable, ivyc_scalar(6), "0"));
    ck_assert_uint_ne((uintptr_t)address_of(variable), seen_once);
    ivyc_free(variable);
}

static ivyc_status export_input(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)outputs, (void)user;
    return ivyc_to_dlpack(ivyc_neg(inputs[0])) ? IVYC_OK : ivyc_last_status();
}

TEST(some_tensors_have_no_memory_to_share) {
    ivyc_compiled *compiled = ivyc_compile_fn(export_input, NULL, 1, 0);
    ivyc_tensor *x = VECTOR(1);
    ASSERT_FAILS(ivyc_call(compiled, &x, NULL), IVYC_ERROR_ARGUMENT, "to_dlpack: a traced value");
    ivyc_compiled_free(compiled);
    ASSERT_NULL(ivyc_to_dlpack(IVYC_NONE), IVYC_ERROR_ARGUMENT, "IVYC_NONE");
    ASSERT_NULL(ivyc_to_dlpack(ivyc_to_backend(x, "device")), IVYC_ERROR_UNSUPPORTED,
                "'device' cannot share");
}

/* The specification's DLManagedTensorVersioned, written apart from the library's own copy. */
struct versioned {
    uint32_t major, minor;
    void *context;
    void (*deleter)(struct versioned *self);
    uint64_t flags;
    DLTensor tensor;
};
enum { READ_ONLY = 1, IS_COPIED = 2 };

static void return_versioned_loan(struct versioned *loan) {
    (void)loan;
    loans_returned++;
}

static struct versioned versioned_loan_of(void *data, ivyc_ints shape) {
    return (struct versioned){
        1, 0, NULL, return_versioned_loan, READ_ONLY, loan_of(data, shape, NULL).dl_tensor};
}

static ivyc_tensor *import(struct versioned *loan) {
    return ivyc_from_dlpack_versioned((struct DLManagedTensorVersioned *)loan);
}

static struct versioned *export_of(const ivyc_tensor *x, bool copy) {
    struct versioned *export = (struct versioned *)ivyc_to_dlpack_versioned(x, copy);
    ASSERT_FINE(export ? NULL : ivyc_last_error());
    return export;
}

TEST(only_another_major_version_is_refused) {
    struct versioned loan = versioned_loan_of(cells, IVYC_INTS(2));
    loan.major = 2;
    ASSERT_NULL(import(&loan), IVYC_ERROR_UNSUPPORTED,
                "DLPack 2.0; ask its producer for version 1");
    ASSERT_NULL(import(NULL), IVYC_ERROR_ARGUMENT, "the DLPack tensor is NULL");
    loan.major = 1;
    loan.minor = 99;
    ivyc_tensor *x = import(&loan);
    ASSERT_VALUES(x, 0, 1);
    ck_assert_int_eq(loans_returned, 0);
    ivyc_free(x);
    ck_assert_int_eq(loans_returned, 1);
}

static ivyc_status double_variable(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)outputs, (void)user;
    return ivyc_assign(inputs[0], ivyc_add(inputs[0], inputs[0]));
}

static ivyc_tensor *sum_of_squares(ivyc_tensor *const *xs, void *user) {
    (void)user;
    return ivyc_reduce_sum(ivyc_square(xs[0]), IVYC_ALL_AXES, false);
}

/* A write would end the test with SIGSEGV. Each row is one way in which a variable changes. */
LOOP_TEST(a_read_only_mapping_is_never_written, 3) {
    float *page =
        mmap(NULL, sizeof cells, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(page != MAP_FAILED);
    ck_assert_int_eq(mprotect(memcpy(page, cells, sizeof cells), sizeof cells, PROT_READ), 0);
    struct versioned loan = versioned_loan_of(page, IVYC_INTS(2));
    ivyc_tensor *x = import(&loan);
    ivyc_params *params = ivyc_params_new();
    ivyc_tensor *variable = ivyc_params_add(params, "x", x);
    ivyc_free(x);
    ck_assert_int_eq(loans_returned, 0);
    ivyc_compiled *compiled = ivyc_compile_fn(double_variable, NULL, 1, 0);
    ivyc_optimiser *optimiser = ivyc_sgd(params, 2, NULL);
    ASSERT_OK(row == 0   ? ivyc_assign_slice(variable, ivyc_scalar(9), "1")
              : row == 1 ? ivyc_call(compiled, &variable, NULL)
                         : ivyc_minimise(optimiser, sum_of_squares, NULL, NULL));
    ASSERT_VALUES(variable, 0, row == 0 ? 9 : row == 1 ? 2 : -3);
    ivyc_compiled_free(compiled);
    ivyc_optimiser_free(optimiser);
    ivyc_params_free(params);
    ck_assert_int_eq(loans_returned, 1);
    munmap(page, sizeof cells);
}

TEST(a_versioned_export_is_read_only_unless_it_is_a_copy) {
    ivyc_tensor *x = ivyc_flip(VECTOR(1, 2, 3), IVYC_ALL_AXES);
    struct versioned *shared = export_of(x, false), *copy = export_of(x, true),
                     *scalar = export_of(ivyc_scalar(0.1), true);
    ck_assert(shared->major == 1 && shared->flags == READ_ONLY && copy->flags == IS_COPIED);
    ck_assert(shared->tensor.data == address_of(x) && shared->tensor.strides[0] == -1);
    ck_assert_int_eq(copy->tensor.strides[0], 1);
    *(float *)copy->tensor.data = 7;
    ASSERT_VALUES(import(copy), 7, 2, 1);
    ASSERT_VALUES(import(shared), 3, 2, 1);
    ck_assert(*(double *)scalar->tensor.data == 0.1);
    scalar->deleter(scalar);
}

static ivyc_status make_contiguous(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)user;
    outputs[0] = ivyc_contiguous(inputs[0]);
    outputs[1] = ivyc_contiguous(ivyc_flip(inputs[0], IVYC_ALL_AXES));
    outputs[2] = ivyc_contiguous(ivyc_zeros_like(inputs[0]));
    return IVYC_OK;
}

static void assert_goes_out_row_major(const ivyc_tensor *x) {
    struct versioned *export = export_of(x, false);
    const DLTensor *seen = &export->tensor;
    int64_t stride = 1;
    for (int axis = seen->ndim - 1; axis >= 0; axis--) {
        ck_assert_int_eq(seen->strides[axis], stride);
        if (seen->shape[axis] > 0) stride *= seen->shape[axis];
    }
    export->deleter(export);
}

LOOP_TEST(what_is_contiguous_goes_out_row_major_eager_and_compiled, 2) {
    ivyc_tensor *whole = counting(IVYC_INTS(4, 6), IVYC_FLOAT32);
    ivyc_tensor *views[] = {whole,
                            ivyc_transpose(whole, IVYC_ALL_AXES),
                            ivyc_slice(whole, "::-1, 1::2"),
                            ivyc_slice(whole, "2:1:-1, None"),
                            ivyc_slice(whole, ":0, ::-1"),
                            ivyc_broadcast_to(VECTOR(1, 2), IVYC_INTS(3, 2))};
    ivyc_compiled *compiled = ivyc_compile_fn(make_contiguous, NULL, 1, 3);
    ivyc_compiled_set_eager(compiled, row);
    for (int i = 0; i < COUNT(views); i++) {
        ivyc_tensor *results[3];
        ASSERT_OK(ivyc_call(compiled, &views[i], results));
        ASSERT_SAME_BITS(results[0], views[i]);
        for (int j = 0; j < COUNT(results); j++) assert_goes_out_row_major(results[j]);
    }
    ivyc_compiled_free(compiled);
    ck_assert_ptr_eq(address_of(ivyc_contiguous(whole)), address_of(whole));
}
