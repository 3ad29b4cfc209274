// The kernels that are built twice: with `--fmad=false`, and with `--use_fast_math`.
#include "kernels.cuh"

KERNEL nbody(Out<float4> pulls, In<float4> bodies, unsigned n) {
  const float4 own = bodies[id_x()];
  float4 sum = {};
  for (unsigned j = 0; j < n; ++j) {
    const float4 other = bodies[j];
    const float dx = other.x - own.x, dy = other.y - own.y, dz = other.z - own.z;
    const float inverse = 1.0f / sqrtf(dx * dx + dy * dy + dz * dz + 0.01f);
    const float pull = other.w * inverse * inverse * inverse;
    sum = {sum.x + dx * pull, sum.y + dy * pull, sum.z + dz * pull, 0.0f};
  }
  pulls[id_x()] = sum;
}

KERNEL sin_exp(Out<float> y, In<float> x) { y[id_x()] = sinf(x[id_x()]) * expf(-x[id_x()]); }
