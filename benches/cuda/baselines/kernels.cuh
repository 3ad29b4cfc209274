// What the baselines share with ../kernels.cu. All are plain CUDA C: 32-bit indices, restricted pointers, and no checks.
#pragma once

#define KERNEL extern "C" __global__ void
template <class T> using In = const T* __restrict__;
template <class T> using Out = T* __restrict__;

__device__ inline unsigned id_x() { return blockIdx.x * blockDim.x + threadIdx.x; }
__device__ inline unsigned id_y() { return blockIdx.y * blockDim.y + threadIdx.y; }

// Abramowitz and Stegun's formula 26.2.17.
__device__ inline float normal_cdf(float x) {
  const float t = 1.0f / (1.0f + 0.2316419f * fabsf(x));
  const float series =
      t * (0.31938153f +
           t * (-0.356563782f + t * (1.781477937f + t * (-1.821255978f + t * 1.330274429f))));
  const float tail = 0.39894228f * expf(-0.5f * x * x) * series;
  return x > 0.0f ? 1.0f - tail : tail;
}

// One element of the product of two matrices of side `n`, by blocks of 16 by 16 threads.
__device__ inline void tiled_product(Out<float> product, In<float> a, In<float> b, unsigned n) {
  constexpr unsigned kTile = 16;
  __shared__ float a_tile[kTile][kTile], b_tile[kTile][kTile];
  const unsigned row = id_y(), column = id_x(), r = threadIdx.y, c = threadIdx.x;
  float sum = 0.0f;
  for (unsigned base = 0; base < n; base += kTile) {
    a_tile[r][c] = a[row * n + base + c];
    b_tile[r][c] = b[(base + r) * n + column];
    __syncthreads();
    for (unsigned k = 0; k < kTile; ++k) sum += a_tile[r][k] * b_tile[k][c];
    __syncthreads();
  }
  product[row * n + column] = sum;
}
