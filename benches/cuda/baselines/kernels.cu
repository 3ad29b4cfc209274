// The kernels that are built only with `--fmad=false`, which is Rust's meaning of float arithmetic.
#include "kernels.cuh"

constexpr unsigned kBlock = 256, kWarps = kBlock / 32, kAll = 0xffffffff;

struct Plus {
  template <class T> __device__ T operator()(T a, T b) const { return a + b; }
};
struct Greater {
  __device__ float operator()(float a, float b) const { return fmaxf(a, b); }
};

// Both reductions give the result to every thread.
template <class T, class F> __device__ inline T over_warp(T value, F op) {
  for (unsigned step = 16; step > 0; step /= 2) value = op(value, __shfl_xor_sync(kAll, value, step));
  return value;
}

template <class T, class F> __device__ inline T over_block(T value, F op, T (&parts)[kWarps]) {
  value = over_warp(value, op);
  if (threadIdx.x % 32 == 0) parts[threadIdx.x / 32] = value;
  __syncthreads();
  value = parts[0];
  for (unsigned warp = 1; warp < kWarps; ++warp) value = op(value, parts[warp]);
  return value;
}

KERNEL increment(unsigned* counter) { *counter += 1; }

KERNEL sum_words(unsigned* total, In<unsigned> terms) {
  __shared__ unsigned parts[kWarps];
  const unsigned sum = over_block(terms[id_x()], Plus{}, parts);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

// The one kernel with a check. The first thread to fail records its index.
KERNEL checked_gather(Out<unsigned> out, In<unsigned> indices, unsigned n, unsigned* failure) {
  const unsigned index = indices[id_x()];
  if (index < n) {
    out[id_x()] = indices[index];
  } else if (failure[0] == 0 && atomicExch(&failure[0], 1) == 0) {
    failure[1] = index;
  }
}

KERNEL triad(Out<double> a, In<double> b, In<double> c) { a[id_x()] = b[id_x()] + 3.0 * c[id_x()]; }

KERNEL dot(double* total, In<double> a, In<double> b, unsigned n) {
  __shared__ double parts[kWarps];
  double sum = 0;
  for (unsigned i = id_x(); i < n; i += gridDim.x * blockDim.x) sum += a[i] * b[i];
  sum = over_block(sum, Plus{}, parts);
  if (threadIdx.x == 0) atomicAdd(total, sum);
}

KERNEL stencil(Out<float> out, In<float> in, unsigned n) {
  const unsigned r = id_y(), c = id_x(), at = r * n + c;
  if (r == 0 || c == 0 || r == n - 1 || c == n - 1) {
    out[at] = in[at];
  } else {
    out[at] = 0.5f * in[at] + 0.125f * (in[at - n] + in[at + n] + in[at - 1] + in[at + 1]);
  }
}

struct Particle {
  float4 position, velocity;
};

KERNEL struct_loads(Out<Particle> after, In<Particle> before, float dt) {
  const float4 p = before[id_x()].position, v = before[id_x()].velocity;
  after[id_x()] = {{p.x + dt * v.x, p.y + dt * v.y, p.z + dt * v.z, p.w + dt * v.w}, v};
}

KERNEL pixels(Out<uchar4> negative, In<uchar4> image) {
  const uchar4 pixel = image[id_x()];
  negative[id_x()] = make_uchar4(255 - pixel.x, 255 - pixel.y, 255 - pixel.z, 255 - pixel.w);
}

KERNEL float_atomics(float* sums, In<unsigned> bins, In<float> terms) {
  atomicAdd(&sums[bins[id_x()]], terms[id_x()]);
}

KERNEL black_scholes(Out<float> call, In<float> spot, In<float> strike, In<float> years) {
  constexpr float kRate = 0.02f, kVolatility = 0.3f;
  const float s = spot[id_x()], k = strike[id_x()], t = years[id_x()];
  const float spread = kVolatility * sqrtf(t);
  const float d1 = (logf(s / k) + (kRate + 0.5f * kVolatility * kVolatility) * t) / spread;
  call[id_x()] = s * normal_cdf(d1) - k * expf(-kRate * t) * normal_cdf(d1 - spread);
}

KERNEL mandelbrot(Out<unsigned> image, unsigned n, float step) {
  const float cx = -2.0f + static_cast<float>(id_x()) * step, cy = -1.5f + static_cast<float>(id_y()) * step;
  float x = 0.0f, y = 0.0f;
  unsigned count = 0;
  for (; count < 256 && x * x + y * y <= 4.0f; ++count) {
    const float next_x = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next_x;
  }
  image[id_y() * n + id_x()] = count;
}

KERNEL matmul_tiled(Out<float> product, In<float> a, In<float> b, unsigned n) {
  tiled_product(product, a, b, n);
}

KERNEL histogram(unsigned* counts, In<unsigned> words) {
  constexpr unsigned kPerThread = 16;
  __shared__ unsigned tally[kBlock];
  const unsigned me = threadIdx.x, base = blockIdx.x * kBlock * kPerThread + me;
  tally[me] = 0;
  __syncthreads();
  for (unsigned k = 0; k < kPerThread; ++k) atomicAdd(&tally[words[base + k * kBlock] >> 24], 1);
  __syncthreads();
  atomicAdd(&counts[me], tally[me]);
}

KERNEL warp_reduce(Out<float> y, In<float> x) { y[id_x()] = over_warp(x[id_x()], Plus{}); }

KERNEL group_reduce(Out<float> y, In<float> x) {
  __shared__ float parts[kWarps];
  y[id_x()] = over_block(x[id_x()], Plus{}, parts);
}

KERNEL group_scan(Out<float> y, In<float> x) {
  __shared__ float totals[kWarps];
  const unsigned lane = threadIdx.x % 32, warp = threadIdx.x / 32;
  float sum = x[id_x()];
  for (unsigned step = 1; step < 32; step *= 2) {
    const float before = __shfl_up_sync(kAll, sum, step);
    if (lane >= step) sum += before;
  }
  if (lane == 31) totals[warp] = sum;
  __syncthreads();
  for (unsigned earlier = 0; earlier < kWarps - 1; ++earlier)
    if (earlier < warp) sum += totals[earlier];
  y[id_x()] = sum;
}

KERNEL softmax(Out<float> shares, In<float> scores, unsigned n) {
  __shared__ float tops[kWarps], sums[kWarps];
  const unsigned row = blockIdx.x * n;
  float top = -INFINITY, sum = 0.0f;
  for (unsigned c = threadIdx.x; c < n; c += kBlock) top = fmaxf(top, scores[row + c]);
  top = over_block(top, Greater{}, tops);
  for (unsigned c = threadIdx.x; c < n; c += kBlock) sum += expf(scores[row + c] - top);
  const float inverse = 1.0f / over_block(sum, Plus{}, sums);
  for (unsigned c = threadIdx.x; c < n; c += kBlock) shares[row + c] = expf(scores[row + c] - top) * inverse;
}
