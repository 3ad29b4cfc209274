// The kernels of kernels.rs in plain CUDA C, with 32-bit indices and no checks but the range's.
// Those named `fast_` are built with `--use_fast_math`, and the others with `--fmad=false`.

#define KERNEL extern "C" __global__ void
template <class T> using In = const T* __restrict__;
template <class T> using Out = T* __restrict__;

#define ITEM(i)                                             \
  const unsigned i = blockIdx.x * blockDim.x + threadIdx.x; \
  if (i >= n) return

struct Body {
  float4 position, velocity;
};

KERNEL structs(unsigned n, Out<Body> bodies, float step) {
  ITEM(i);
  const float4 p = bodies[i].position, v = bodies[i].velocity;
  const float4 moved = {v.x * step, v.y * step, v.z * step, v.w * step};
  bodies[i] = {{p.x + moved.x, p.y + moved.y, p.z + moved.z, p.w + moved.w}, moved};
}

KERNEL pixels(unsigned n, Out<uchar4> negative, In<uchar4> image) {
  ITEM(i);
  const uchar4 c = image[i];
  negative[i] = make_uchar4(255 - c.x, 255 - c.y, 255 - c.z, 255 - c.w);
}

KERNEL count(unsigned n, In<float> x, unsigned* total) {
  ITEM(i);
  if (x[i] > 1.0f) atomicAdd(total, 1u);
}

KERNEL weigh(unsigned n, float* z, In<unsigned> indices, In<float> x) {
  ITEM(i);
  atomicAdd(&z[indices[i]], x[i]);
}

KERNEL sin_exp(unsigned n, Out<float> y, In<float> x) {
  ITEM(i);
  y[i] = sinf(x[i]) * expf(-x[i]);
}

KERNEL fast_sin_exp(unsigned n, Out<float> y, In<float> x) {
  ITEM(i);
  y[i] = sinf(x[i]) * expf(-x[i]);
}

KERNEL fast_nbody(unsigned n, In<float4> positions, Out<float4> forces) {
  ITEM(i);
  const float4 me = positions[i];
  float4 force = {0, 0, 0, 0};
  for (unsigned j = 0; j < n; j++) {
    const float4 other = positions[j];
    const float dx = other.x - me.x, dy = other.y - me.y, dz = other.z - me.z;
    const float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    const float scale = other.w * inverse * inverse * inverse;
    force.x += dx * scale;
    force.y += dy * scale;
    force.z += dz * scale;
  }
  forces[i] = force;
}

KERNEL private_array(unsigned n, In<unsigned> indices, In<float> x, Out<float> y) {
  ITEM(i);
  float bins[256] = {};
  for (unsigned j = 0; j < i; j++) bins[indices[j] % 256] += x[j];
  y[i] = bins[indices[i] % 256];
}
