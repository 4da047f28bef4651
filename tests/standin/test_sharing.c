/* DLPack on the stand-in's cards. These tests play the other library, with a stream of its own. */
#include "tests/interop/loan.h"
#include "tests/standin/compare.h"

#include <cuda.h>
#include <stdlib.h>

static const float cells[] = {0, 1, 2, 3, 4, 5, 6, 7};
static CUstream stream;

static void enter_card(int number) {
    CUdevice device;
    CUcontext context;
    test_backend = "cuda on the stand-in";
    ck_assert(!cuInit(0) && !cuDeviceGet(&device, number) &&
              !cuDevicePrimaryCtxRetain(&context, device) && !cuCtxPushCurrent(context) &&
              !cuStreamCreate(&stream, CU_STREAM_NON_BLOCKING));
}

/* Frees the memory, so that the stand-in aborts if queued work then uses it. */
static void free_loan(DLManagedTensor *loan) {
    ck_assert(!cuMemFree((CUdeviceptr)loan->dl_tensor.data));
    loans_returned++;
}

/* The copy is still queued when this returns. */
static DLManagedTensor loan_on_card(int number, const void *data, size_t bytes, ivyc_ints shape,
                                    const int64_t *strides) {
    CUdeviceptr address;
    ck_assert(!cuMemAlloc(&address, bytes) && !cuMemcpyHtoDAsync(address, data, bytes, stream));
    /* NOLINTNEXTLINE(performance-no-int-to-ptr) */
    DLManagedTensor loan = loan_of((void *)address, shape, strides);
    loan.dl_tensor.device = (DLDevice){kDLCUDA, number};
    loan.deleter = free_loan;
    return loan;
}

LOOP_TEST(an_import_waits_for_its_producer_and_its_deleter_for_the_queue, 2) {
    setenv("STANDIN_CARDS", "2", 1);
    enter_card(row);
    DLManagedTensor loan = loan_on_card(row, cells, sizeof cells, IVYC_INTS(2, 2), STRIDES(-3, 1));
    loan.dl_tensor.byte_offset = 5 * sizeof(float);
    ivyc_tensor *x = ivyc_from_dlpack(&loan);
    ck_assert_str_eq(ivyc_get_device(x), row ? "cuda:1" : "cuda:0");
    DLManagedTensor *export = ivyc_to_dlpack(x);
    ck_assert_ptr_eq(export->dl_tensor.data, (float *)loan.dl_tensor.data + 5);
    ck_assert(export->dl_tensor.device.device_type == kDLCUDA &&
              export->dl_tensor.device.device_id == row);
    export->deleter(export);
    ivyc_tensor *product = ivyc_matmul(x, x), *sum = ivyc_add(x, x);
    ivyc_free(x);
    ck_assert_int_eq(loans_returned, 1);
    ASSERT_VALUES(product, 37, 48, 16, 21);
    ASSERT_VALUES(sum, 10, 12, 4, 6);
}

TEST(a_convolution_takes_an_address_that_cudnn_would_not) {
    enter_card(0);
    DLManagedTensor loan = loan_on_card(0, cells, sizeof cells, IVYC_INTS(1, 4, 1), NULL);
    loan.dl_tensor.byte_offset = sizeof(float);
    ivyc_tensor *x = ivyc_from_dlpack(&loan), *filters = on_standin(F32(IVYC_INTS(2, 1, 1), 1, 1));
    ivyc_tensor *y = ivyc_conv1d(x, filters, NULL);
    ivyc_free(x);
    ASSERT_VALUES(y, 3, 5, 7);
}

static ivyc_status add_to_variable(ivyc_tensor *const *inputs, ivyc_tensor **outputs, void *user) {
    (void)outputs;
    return ivyc_assign(user, ivyc_add(user, inputs[0]));
}

TEST(a_compiled_update_leaves_an_import_alone) {
    enter_card(0);
    ASSERT_OK(ivyc_set_backend("cuda:tf32"));
    DLManagedTensor loan = loan_on_card(0, cells, sizeof cells, IVYC_INTS(3), NULL);
    loan.dl_tensor.byte_offset = sizeof(float);
    loan.deleter = return_loan;
    ivyc_tensor *x = ivyc_from_dlpack(&loan), *variable = ivyc_variable(x), *step = VECTOR(1, 1, 1);
    ivyc_free(x);
    ivyc_compiled *compiled = ivyc_compile_fn(add_to_variable, variable, 1, 0);
    for (int i = 0; i < 4; i++) ASSERT_OK(ivyc_call(compiled, &step, NULL));
    ck_assert_int_eq(loans_returned, 1);
    x = ivyc_from_dlpack(&loan);
    ASSERT_OK(ivyc_call(compiled, &x, NULL));
    ASSERT_VALUES(variable, 6, 8, 10);
    ivyc_free(x);
    ivyc_compiled_free(compiled);
    ivyc_free(variable);
}

TEST(an_export_is_ready_and_is_freed_rather_than_pooled) {
    enter_card(0);
    ivyc_tensor *x = on_standin(VECTOR(1, 2)), *sum = ivyc_add(x, x);
    DLManagedTensor *export = ivyc_to_dlpack(sum);
    ivyc_free(sum);
    float seen[2];
    ck_assert(!cuMemcpyDtoHAsync(seen, (CUdeviceptr) export->dl_tensor.data, sizeof seen, stream) &&
              !cuStreamSynchronize(stream));
    ck_assert(seen[0] == 2 && seen[1] == 4);
    long frees = standin_calls("cuMemFree");
    export->deleter(export);
    ck_assert_int_eq(standin_calls("cuMemFree"), frees + 1);
}

TEST(a_spoiled_value_is_not_exported) {
    ivyc_tensor *x = on_standin(VECTOR(1, 2)), *place = on_standin(VECTOR_OF(IVYC_INT64, 7));
    ivyc_tensor *spoiled = ivyc_gather_nd(x, place);
    ck_assert_ptr_nonnull(spoiled);
    ck_assert_ptr_null(ivyc_to_dlpack(spoiled));
    ASSERT_ERROR(IVYC_ERROR_INDEX, "to_dlpack: in an earlier gather, index 7");
}

TEST(an_empty_tensor_goes_out_and_back) {
    ivyc_tensor *x = on_standin(ivyc_zeros(IVYC_INTS(0, 2), IVYC_FLOAT32));
    ivyc_tensor *back = ivyc_from_dlpack(ivyc_to_dlpack(x));
    ASSERT_SHAPE(ivyc_add(back, x), IVYC_INTS(0, 2));
}

TEST(bad_memory_stays_the_callers) {
    setenv("STANDIN_CARDS", "2", 1);
    enter_card(0);
    static const uint8_t bytes[] = {0, 1, 2};
    DLManagedTensor loan = loan_on_card(0, bytes, sizeof bytes, IVYC_INTS(3), NULL);
    ASSERT_NULL(ivyc_from_dlpack(&loan), IVYC_ERROR_ARGUMENT, "run past their allocation");
    loan.dl_tensor.dtype = (DLDataType){DLPACK_BOOL, 8, 1};
    ASSERT_NULL(ivyc_from_dlpack(&loan), IVYC_ERROR_DTYPE, "the byte 2");
    loan.dl_tensor.device.device_id = 1;
    ASSERT_NULL(ivyc_from_dlpack(&loan), IVYC_ERROR_ARGUMENT, "not in the memory of cuda:1");
    loan.dl_tensor.device.device_id = 2;
    ASSERT_NULL(ivyc_from_dlpack(&loan), IVYC_ERROR_BACKEND, "there is no card 2");
    loan.dl_tensor.device.device_id = 0;
    loan.dl_tensor.data = (void *)bytes;
    ASSERT_NULL(ivyc_from_dlpack(&loan), IVYC_ERROR_ARGUMENT, "not in the memory of cuda:0");
    ck_assert_int_eq(loans_returned, 0);
}
