/* CUDA's form of the dialect that backends/device/kernels/common.h describes. NVRTC's own headers
 * overload the math functions for float and double. */
#ifdef __CUDACC_RTC__

typedef signed char i8;
typedef unsigned char u8;
typedef short i16;
typedef unsigned short u16;
typedef int i32;
typedef unsigned u32;
typedef long i64;
typedef unsigned long u64;

#define INFINITY __int_as_float(0x7f800000)
#define NAN __int_as_float(0x7fc00000)

/* Without the 1, the assembler spills registers so that more groups fit on a multiprocessor. */
#define KERNEL extern "C" __global__ void __launch_bounds__(GROUP, 1)
#define INLINE static __device__ __forceinline__
#define GLOBAL
#define SHARED __shared__

/* Without this, each thread copies the parameters if the kernel takes their address. */
#if __CUDA_ARCH__ >= 700
#define PARAMETERS(type) const __grid_constant__ type p
#else
#define PARAMETERS(type) const type p
#endif

#define LANE ((int)threadIdx.x)
#define GROUP_NUMBER ((i64)blockIdx.x)
#define THREAD (GROUP_NUMBER * GROUP + LANE)
#define BARRIER() __syncthreads()

#define CLAIM(flag, value) (atomicCAS((u32 *)(flag), 0u, (u32)(value)) == 0u)
#define MULTIPLY_HIGH(a, b) ((u64)__umul64hi((a), (b)))
#define LEADING_ZEROS(a) __clzll((long long)(a))

#endif
