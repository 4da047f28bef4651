/* Convolutions as products. The windows of a tile of output cells are laid out as the rows of a
 * matrix, small enough to stay in the cache, which GEMM multiplies with the filters. */
#include "backends/openblas/openblas.h"

#include <limits.h>
#include <string.h>

enum { TILE_BYTES = 256 << 10, FEWEST_TILE_ROWS = 128 };

enum role { X, FILTERS, Y };

struct convolution {
    const ivyc_view *views[3];
    enum role result;
    const ivyc_settings *window;
    char *data[3]; /* dense */
    int64_t taps, in_group, out_group;
    int64_t *met; /* for each row of a tile and each tap: the cell of x that it meets, or -1 */
    /* For a depthwise convolution. A filter's gradient, or a large window, sums many terms, so it
     * is wide.
     */
    void *padding;
    double *sums;
};

/* An output cell. */
struct cursor {
    int64_t image, place[3];
};

/* Fills `met` for the next `rows` output cells. */
static void find_cells(const struct convolution *conv, struct cursor *cursor, int64_t rows) {
    const int64_t *lengths = conv->views[X]->shape + 1, *kernel = conv->views[FILTERS]->shape;
    const ivyc_settings window = *conv->window;
    int64_t *met = conv->met;
    for (int64_t row = 0; row < rows; row++) {
        for (int64_t i = 0; i < kernel[0]; i++) {
            int64_t depth = window_cell(&window, 0, cursor->place[0], i, lengths[0]);
            for (int64_t j = 0; j < kernel[1]; j++) {
                int64_t height = window_cell(&window, 1, cursor->place[1], j, lengths[1]);
                int64_t line =
                    ((cursor->image * lengths[0] + depth) * lengths[1] + height) * lengths[2];
                for (int64_t k = 0; k < kernel[2]; k++) {
                    int64_t width = window_cell(&window, 2, cursor->place[2], k, lengths[2]);
                    *met++ = (depth | height | width) < 0 ? -1 : line + width;
                }
            }
        }
        if (!next_place(cursor->place, conv->views[Y]->shape + 1)) cursor->image++;
    }
}

#define T float
#define TYPED(name) name##_f32
#include "backends/openblas/convolution_typed.h"
#define T double
#define TYPED(name) name##_f64
#include "backends/openblas/convolution_typed.h"

static ivyc_status run_tiles(struct convolution *conv) {
    const ivyc_view *y = conv->views[Y], *result = conv->views[conv->result];
    int64_t cells = y->count / y->shape[4],
            row_bytes = conv->taps * (conv->in_group * y->item_size + (int64_t)sizeof *conv->met);
    int64_t tile = smaller(cells, TILE_BYTES / row_bytes > FEWEST_TILE_ROWS ? TILE_BYTES / row_bytes
                                                                            : FEWEST_TILE_ROWS);
    if (!(conv->met = host->allocate((size_t)(tile * row_bytes)))) return IVYC_ERROR_MEMORY;
    void *windows = conv->met + tile * conv->taps;
    bool depthwise = conv->padding != NULL;
    if (conv->result != Y)
        memset(conv->data[conv->result], 0, (size_t)(result->count * result->item_size));

    struct cursor cursor = {0};
    for (int64_t first = 0; first < cells; first += tile) {
        int64_t rows = smaller(tile, cells - first);
        find_cells(conv, &cursor, rows);
        if (depthwise)
            (y->dtype == IVYC_FLOAT32 ? depthwise_tile_f32 : depthwise_tile_f64)(conv, first, rows);
        else
            (y->dtype == IVYC_FLOAT32 ? product_tile_f32 : product_tile_f64)(conv, first, rows,
                                                                             windows);
    }
    host->release(conv->met);
    return IVYC_OK;
}

static ivyc_status run_depthwise(struct convolution *conv) {
    const ivyc_view *filters = conv->views[FILTERS];
    size_t bytes = (size_t)(filters->count + filters->shape[4]) * sizeof(double);
    if (!(conv->sums = host->allocate(bytes))) return IVYC_ERROR_MEMORY;
    memset(conv->sums, 0, bytes);
    conv->padding = conv->sums + filters->count;
    ivyc_status status = run_tiles(conv);
    if (conv->result == FILTERS)
        loops.elementwise->casts[IVYC_FLOAT64][filters->dtype](filters->count, conv->data[FILTERS],
                                                               conv->sums, NULL, NULL);
    host->release(conv->sums);
    return status;
}

static ivyc_status convolve(struct convolution conv) {
    const int64_t *filters = conv.views[FILTERS]->shape;
    conv.taps = filters[0] * filters[1] * filters[2];
    conv.in_group = filters[3];
    conv.out_group = filters[4] / conv.window->groups;
    if (conv.taps * conv.in_group > INT_MAX || filters[4] > INT_MAX) return IVYC_ERROR_UNSUPPORTED;
    void *scratch[3];
    bool packed = true;
    for (int role = X; role <= Y; role++)
        packed &= (conv.data[role] = (char *)dense_data(conv.views[role], &scratch[role])) != NULL;
    ivyc_status status = !packed                                     ? IVYC_ERROR_MEMORY
                         : conv.in_group == 1 && conv.out_group == 1 ? run_depthwise(&conv)
                                                                     : run_tiles(&conv);
    for (int role = X; role <= Y; role++) host->release(scratch[role]);
    return status;
}

SLOT(openblas_conv) {
    return convolve((struct convolution){.views = {in[0], in[1], out[0]}, Y, settings});
}

SLOT(openblas_conv_input) {
    return convolve((struct convolution){.views = {out[0], in[1], in[0]}, X, settings});
}

SLOT(openblas_conv_filters) {
    return convolve((struct convolution){.views = {in[0], out[0], in[1]}, FILTERS, settings});
}
