/* DLPack on the host. */
#include "tests/interop/loan.h"
#include "tests/support.h"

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
