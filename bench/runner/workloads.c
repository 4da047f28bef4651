/* The table of workloads. */
#include "bench/runner/function_job.h"
#include "bench/workloads/ocean.h"

static const int64_t ocean_sizes[] = {4096, 16384, 65536, 262144, 1048576, 4194304, 0};
static const int64_t matrix_sides[] = {256, 1024, 4096, 0}, batches[] = {1, 16, 256, 0};
static const int64_t lengths[] = {1 << 24, 0};
static const int64_t problems[] = {10, 0}, rows[] = {64, 0}, steps[] = {2000, 0};
static const int64_t knots[] = {1, 50, 0}, horizon[] = {50, 0}, rollouts[] = {1024, 0};
static const int64_t poses[] = {1, 1000, 0}, wave_steps[] = {1000, 0};
static const int64_t rotations[] = {100000, 0}, field_sides[] = {128, 1000, 1024, 0},
                     one[] = {1, 0};

#define CONVERSION(name, ...)                                                                      \
    {#name, "the size is the number of rotations", rotations, prepare_function_job,                \
     &name##_workload},

const struct workload workloads[] = {
    {"minimise", "100 Adam steps on a scalar; the size is the number of problems", problems,
     prepare_minimise_job, NULL},
    {"regression", "2,000 steps of a linear model; the size is the batch", rows,
     prepare_regression_job, NULL},
    {"ordering", "two updates in a fixed order; the size is the number of steps", steps,
     prepare_ordering_job, NULL},
    {"eos", "seawater's equation of state", ocean_sizes, prepare_ocean_job, &eos_kernel},
    {"isoneutral", "mixing along density surfaces", ocean_sizes, prepare_ocean_job,
     &isoneutral_kernel},
    {"tke", "a step of turbulent kinetic energy", ocean_sizes, prepare_ocean_job, &tke_kernel},
    {"matmul", "a product of square matrices; the size is their side", matrix_sides,
     prepare_function_job, &matmul_workload},
    {"matmul-bf16", "the same in bfloat16", matrix_sides, prepare_bfloat16_job, &matmul_workload},
    {"stream", "a + 2 b; the size is their length", lengths, prepare_function_job,
     &stream_workload},
    {"conv2d", "ResNet-18's 3x3 layers; the size is the batch", batches, prepare_function_job,
     &conv2d_workload},
    {"conv2d-grad", "the same with both gradients", batches, prepare_function_job,
     &conv2d_gradients_workload},
    {"conv2d-grad-bf16", "that in bfloat16", batches, prepare_bfloat16_job,
     &conv2d_gradients_workload},
    {"cnn", "a training step of the Fashion-MNIST network; the size is the batch", rows,
     prepare_cnn_job, &(const bool){false}},
    {"cnn-bf16", "the same, computing in bfloat16", rows, prepare_cnn_job, &(const bool){true}},
    {"linearise", "the Jacobians of a quadrotor's step; the size is the number of knots", knots,
     prepare_function_job, &linearise_workload},
    {"riccati", "the backward pass of iLQR; the size is the number of knots", horizon,
     prepare_function_job, &riccati_workload},
    {"mppi", "50 steps of a quadrotor under noise; the size is the number of rollouts", rollouts,
     prepare_function_job, &mppi_workload},
    {"mppi-drawn", "the same, with the noise drawn in the call", rollouts, prepare_function_job,
     &mppi_drawn_workload},
    {"arm", "a Gauss-Newton step for seven joints; the size is the number of poses", poses,
     prepare_function_job, &arm_workload},
    {"wave", "a gradient through a wave on 128 x 128 cells; the size is the number of steps",
     wave_steps, prepare_function_job, &wave_workload},
    {"fft2", "a real 2-D Fourier transform and its inverse; the size is the side", field_sides,
     prepare_function_job, &fft2_workload},
    {"decode", "a token from SmolLM2; it needs --inputs", one, prepare_decode_job, NULL},
#ifdef WITH_ONNX
    {"resnet", "ResNet-18 from ONNX; it needs --inputs", one, prepare_onnx_job,
     &(const bool){false}},
    {"minilm", "MiniLM from ONNX; it needs --inputs", one, prepare_onnx_job, &(const bool){false}},
    {"fine-tune", "a step of AdamW on MiniLM; it needs --inputs", one, prepare_onnx_job,
     &(const bool){true}},
#endif
    EACH_CONVERSION(CONVERSION){0},
};
