// The benchmark kernels in plain CUDA C: 32-bit indices, sizes known to the compiler, and no checks.
// Build with `--fmad=false`, which is Rust's meaning of float arithmetic.
#include "baselines/kernels.cuh"
#include "workloads.h"

KERNEL increment(unsigned* counter) { *counter += 1; }

KERNEL triad(Out<double> a, In<double> b, In<double> c) { a[id_x()] = b[id_x()] + 3.0 * c[id_x()]; }

// Every thread of the block gives a value, and thread 0 gets their sum.
template <class T> __device__ inline T block_sum(T value) {
  __shared__ T scratch[kBlock];
  const unsigned me = threadIdx.x;
  scratch[me] = value;
  for (unsigned half = kBlock / 2; half > 0; half /= 2) {
    __syncthreads();
    if (me < half) scratch[me] += scratch[me + half];
  }
  return me == 0 ? scratch[0] : T{};
}

KERNEL dot(double* total, In<double> a, In<double> b) {
  double sum = 0;
  for (unsigned i = id_x(); i < kStream; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
  sum = block_sum(sum);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

KERNEL stencil(Out<float> out, In<float> in) {
  const unsigned r = id_y(), c = id_x(), at = r * kGrid + c;
  if (r == 0 || c == 0 || r == kGrid - 1 || c == kGrid - 1) {
    out[at] = in[at];
  } else {
    out[at] = 0.5f * in[at] + 0.125f * (in[at - kGrid] + in[at + kGrid] + in[at - 1] + in[at + 1]);
  }
}

KERNEL black_scholes(Out<float> call, Out<float> put, In<float> spot, In<float> strike,
                     In<float> years) {
  const unsigned i = id_x();
  const float s = spot[i], k = strike[i], t = years[i];
  const float spread = kVolatility * sqrtf(t);
  const float d1 = (logf(s / k) + (kRate + 0.5f * kVolatility * kVolatility) * t) / spread;
  const float n1 = normal_cdf(d1), n2 = normal_cdf(d1 - spread);
  const float discounted = k * expf(-kRate * t);
  call[i] = s * n1 - discounted * n2;
  put[i] = discounted * (1.0f - n2) - s * (1.0f - n1);
}

KERNEL mandelbrot(Out<unsigned> image) {
  image[id_y() * kImage + id_x()] = escape_count(id_y(), id_x());
}

KERNEL nbody(Out<float> ax, Out<float> ay, Out<float> az, In<float> x, In<float> y, In<float> z,
             In<float> mass) {
  const unsigned i = id_x();
  const float xi = x[i], yi = y[i], zi = z[i];
  float sx = 0.0f, sy = 0.0f, sz = 0.0f;
  for (unsigned j = 0; j < kBodies; ++j) {
    const float dx = x[j] - xi, dy = y[j] - yi, dz = z[j] - zi;
    const float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + kSoftening);
    const float pull = mass[j] * inverse * inverse * inverse;
    sx += dx * pull;
    sy += dy * pull;
    sz += dz * pull;
  }
  ax[i] = sx;
  ay[i] = sy;
  az[i] = sz;
}

KERNEL matmul_tiled(Out<float> c, In<float> a, In<float> b) { tiled_product(c, a, b, kMatrix); }

KERNEL reduce_tree(Out<float> out, In<float> in) {
  const float sum = block_sum(in[id_x()]);
  if (threadIdx.x == 0) out[blockIdx.x] = sum;
}

KERNEL histogram(unsigned* counts, In<unsigned> data) {
  __shared__ unsigned tally[kBlock];
  const unsigned me = threadIdx.x, base = blockIdx.x * kBlock * kWordsPerThread + me;
  tally[me] = 0;
  __syncthreads();
  for (unsigned k = 0; k < kWordsPerThread; ++k) atomicAdd(&tally[data[base + k * kBlock] >> 24], 1);
  __syncthreads();
  atomicAdd(&counts[me], tally[me]);
}

KERNEL chain_add(Out<float> out, In<float> a, In<float> b) { out[id_x()] = a[id_x()] + b[id_x()]; }
KERNEL chain_mul(Out<float> out, In<float> a, In<float> b) { out[id_x()] = a[id_x()] * b[id_x()]; }
KERNEL chain_sub(Out<float> out, In<float> a, In<float> b) { out[id_x()] = a[id_x()] - b[id_x()]; }
KERNEL chain_square(Out<float> out, In<float> a) { out[id_x()] = a[id_x()] * a[id_x()]; }
KERNEL chain_blend(Out<float> out, In<float> a, In<float> b) {
  out[id_x()] = 0.5f * a[id_x()] + b[id_x()];
}
