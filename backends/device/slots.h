/* The slots that all GPU backends share. backend.h says what each does. */
#ifndef BACKENDS_DEVICE_SLOTS_H
#define BACKENDS_DEVICE_SLOTS_H

#include "backends/device/device.h"

device_slot device_copy, device_elementwise, device_reduce, device_matmul, device_iota,
    device_concatenate, device_gather, device_scatter, device_scan, device_recurrence,
    device_arg_reduce, device_sort, device_mean;

device_slot device_skew_symmetric, device_svd, device_eigh, device_qr, device_cholesky,
    device_solve, device_det, device_solve_tridiagonal;

device_slot device_bilinear_resample;

device_slot device_conv, device_conv_input, device_conv_filters, device_max_pool;

device_slot device_descend, device_adam;

device_slot device_uniform, device_integers;

#endif
