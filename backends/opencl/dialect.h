/* The dialect of backends/device/kernels/common.h, in OpenCL C 1.2. */
#ifdef __OPENCL_VERSION__
#pragma OPENCL FP_CONTRACT OFF
#ifdef cl_khr_fp64
#pragma OPENCL EXTENSION cl_khr_fp64 : enable
#endif
typedef char i8;
typedef short i16;
typedef int i32;
typedef long i64;
typedef uchar u8;
typedef ushort u16;
typedef uint u32;
typedef ulong u64;
#define KERNEL __kernel __attribute__((reqd_work_group_size(GROUP, 1, 1))) void
#define INLINE static inline __attribute__((always_inline))
#define GLOBAL __global
#define SHARED __local
#define PARAMETERS(type) const type p
#define THREAD ((i64)get_global_id(0))
#define LANE ((int)get_local_id(0))
#define GROUP_NUMBER ((i64)get_group_id(0))
#define BARRIER() barrier(CLK_LOCAL_MEM_FENCE)
#define CLAIM(flag, value) (atomic_cmpxchg((volatile __global u32 *)(flag), 0, value) == 0)
#define MULTIPLY_HIGH(a, b) mul_hi((u64)(a), (u64)(b))
#define LEADING_ZEROS(a) clz((u64)(a))
#endif
