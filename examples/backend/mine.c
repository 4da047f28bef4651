/* A backend that multiplies float32 matrices, and leaves everything else to ref.
 *
 *   cc -O2 -shared -fPIC $(pkg-config --cflags ivyc) mine.c -o libivyc_mine.so
 *   ivyc verify "$PWD/libivyc_mine.so"
 */
#include <ivyc/backend.h>

/* The first element of matrix number `index`, counting over the batch axes in row-major order. */
static float *matrix_at(const ivyc_view *view, int64_t index) {
    float *first = ivyc_view_data(view);
    for (int axis = view->rank - 3; axis >= 0; axis--) {
        first += index % view->shape[axis] * view->strides[axis];
        index /= view->shape[axis];
    }
    return first;
}

static ivyc_status matmul(void *context, const ivyc_view *const *in, const ivyc_view *const *out,
                          const ivyc_settings *settings) {
    (void)context;
    (void)settings;
    if (out[0]->dtype != IVYC_FLOAT32) return IVYC_ERROR_UNSUPPORTED;

    /* The core has checked the shapes, and none is empty. Inputs may have any strides. */
    int row_axis = out[0]->rank - 2;
    int64_t rows = out[0]->shape[row_axis], columns = out[0]->shape[row_axis + 1];
    int64_t inner = in[1]->shape[row_axis];
    const int64_t *a_strides = in[0]->strides + row_axis, *b_strides = in[1]->strides + row_axis;

    float *next = ivyc_view_data(out[0]); /* the output is dense */
    for (int64_t index = 0; index < out[0]->count / (rows * columns); index++) {
        const float *a = matrix_at(in[0], index), *b = matrix_at(in[1], index);
        for (int64_t i = 0; i < rows; i++)
            for (int64_t j = 0; j < columns; j++) {
                double sum = 0;
                for (int64_t k = 0; k < inner; k++)
                    sum += (double)a[i * a_strides[0] + k * a_strides[1]] *
                           b[k * b_strides[0] + j * b_strides[1]];
                *next++ = (float)sum;
            }
    }
    return IVYC_OK;
}

const ivyc_backend *ivyc_backend_open(const ivyc_host *host, const char *option) {
    static const ivyc_general_slots general = {.size = sizeof general, .matmul = matmul};
    static const ivyc_backend backend = {
        .abi_version = IVYC_ABI_VERSION,
        .size = sizeof backend,
        .name = "mine",
        .device = "cpu",
        .general = &general,
    };
    if (!*option) return &backend;
    host->fail(IVYC_ERROR_BACKEND, "it takes no option, but was given '%s'", option);
    return NULL;
}
