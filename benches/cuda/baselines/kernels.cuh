// The baselines are plain CUDA C: 32-bit indices, restricted pointers, and no checks.
#pragma once

#define KERNEL extern "C" __global__ void
template <class T> using In = const T* __restrict__;
template <class T> using Out = T* __restrict__;

__device__ inline unsigned id_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline unsigned id_y() { return blockIdx.y * blockDim.y + threadIdx.y; }
