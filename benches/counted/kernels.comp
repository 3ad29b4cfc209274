// The benchmark kernels as one writes them in GLSL, whose floats are as free as those of `fast_math`. A macro
// chooses the kernel. Memories are storage buffers, sizes are push constants, and no index is checked.
#version 460
#extension GL_KHR_shader_subgroup_arithmetic : require

#if defined(KERNEL_matmul_tiled)
layout(local_size_x = 16, local_size_y = 16) in;
#elif defined(KERNEL_dot) || defined(KERNEL_fold_by_256) || defined(KERNEL_histogram)
layout(local_size_x = 256) in;
#else
layout(local_size_x = 64) in;
#endif

layout(push_constant) uniform Sizes { uint rows, columns, pitch, other_pitch, third_pitch; };

#define IN(n, T, name) layout(binding = n) restrict readonly buffer Buffer##n { T name[]; };
#define OUT(n, T, name) layout(binding = n) restrict buffer Buffer##n { T name[]; };
#define COLUMN gl_GlobalInvocationID.x
#define ROW gl_GlobalInvocationID.y
#define ME gl_LocalInvocationID.x

#if defined(KERNEL_triad)
OUT(0, double, a) IN(1, double, b) IN(2, double, c)
void main() {
  if (COLUMN < columns) a[COLUMN] = b[COLUMN] + 3.0lf * c[COLUMN];
}

#elif defined(KERNEL_dot)
OUT(0, double, partials) IN(1, double, a) IN(2, double, b)
shared double sums[8];
void main() {
  double sum = 0;
  for (uint i = COLUMN; i < columns; i += gl_NumWorkGroups.x * 256) sum += a[i] * b[i];
  sum = subgroupAdd(sum);
  if (subgroupElect()) sums[gl_SubgroupID] = sum;
  barrier();
  if (ME != 0) return;
  for (uint k = 1; k < gl_NumSubgroups; k++) sum += sums[k];
  partials[gl_WorkGroupID.x] = sum;
}

#elif defined(KERNEL_stencil)
OUT(0, float, next) IN(1, float, grid)
void main() {
  const uint r = ROW, c = COLUMN, at = r * pitch + c;
  if (r >= rows || c >= columns) return;
  if (r == 0 || c == 0 || r == 4095 || c == 4095) {
    next[r * other_pitch + c] = grid[at];
  } else {
    const float around = grid[at - pitch] + grid[at + pitch] + grid[at - 1] + grid[at + 1];
    next[r * other_pitch + c] = 0.5 * grid[at] + 0.125 * around;
  }
}

// It stands for each link of the chain, the longest of which it is.
#elif defined(KERNEL_five_kernels)
OUT(0, float, z) IN(1, float, t) IN(2, float, x)
void main() {
  if (COLUMN < columns) z[COLUMN] = 0.5 * t[COLUMN] + x[COLUMN];
}

#elif defined(KERNEL_fast_black_scholes)
OUT(0, float, call) OUT(1, float, put) IN(2, float, spot) IN(3, float, strike) IN(4, float, years)
float cdf(float x) {
  const float t = 1 / (1 + 0.2316419 * abs(x));
  const float sum = t * (0.31938154 + t * (-0.35656378 + t * (1.7814779 + t * (-1.8212559 + t * 1.3302745))));
  const float tail = 0.3989423 * exp(-0.5 * x * x) * sum;
  return x > 0 ? 1 - tail : tail;
}
void main() {
  if (COLUMN >= columns) return;
  const float s = spot[COLUMN], k = strike[COLUMN], t = years[COLUMN];
  const float spread = 0.3 * sqrt(t), discounted = k * exp(-0.02 * t);
  const float d1 = (log(s / k) + 0.065 * t) / spread, n1 = cdf(d1), n2 = cdf(d1 - spread);
  call[COLUMN] = s * n1 - discounted * n2;
  put[COLUMN] = discounted * (1 - n2) - s * (1 - n1);
}

#elif defined(KERNEL_mandelbrot)
OUT(0, uint, image)
void main() {
  if (ROW >= rows || COLUMN >= columns) return;
  const vec2 c = vec2(-2, -1.5) + vec2(COLUMN, ROW) * (3.0 / 1024);
  vec2 z = vec2(0);
  uint count = 0;
  for (; count < 256 && z.x * z.x + z.y * z.y <= 4; count++) z = vec2(z.x * z.x - z.y * z.y, 2 * z.x * z.y) + c;
  image[ROW * pitch + COLUMN] = count;
}

#elif defined(KERNEL_nbody)
OUT(0, float, ax) OUT(1, float, ay) OUT(2, float, az) IN(3, float, x) IN(4, float, y) IN(5, float, z) IN(6, float, mass)
void main() {
  if (COLUMN >= columns) return;
  const vec3 own = vec3(x[COLUMN], y[COLUMN], z[COLUMN]);
  vec3 sum = vec3(0);
  for (uint j = 0; j < 4096; j++) {
    const vec3 d = vec3(x[j], y[j], z[j]) - own;
    const float scale = inversesqrt(d.x * d.x + d.y * d.y + d.z * d.z + 0.01);
    sum += d * (mass[j] * scale * scale * scale);
  }
  ax[COLUMN] = sum.x;
  ay[COLUMN] = sum.y;
  az[COLUMN] = sum.z;
}

#elif defined(KERNEL_matmul_tiled)
OUT(0, float, product) IN(1, float, a) IN(2, float, b)
shared float a_tile[16][16], b_tile[16][16];
void main() {
  const uint r = gl_LocalInvocationID.y;
  float sum = 0;
  for (uint base = 0; base < 512; base += 16) {
    a_tile[r][ME] = a[ROW * pitch + base + ME];
    b_tile[r][ME] = b[(base + r) * other_pitch + COLUMN];
    barrier();
    for (uint k = 0; k < 16; k++) sum += a_tile[r][k] * b_tile[k][ME];
    barrier();
  }
  product[ROW * third_pitch + COLUMN] = sum;
}

#elif defined(KERNEL_fold_by_256)
OUT(0, float, sums) IN(1, float, terms)
shared float scratch[256];
void main() {
  scratch[ME] = terms[COLUMN];
  for (uint span = 128; span > 0; span /= 2) {
    barrier();
    if (ME < span) scratch[ME] += scratch[ME + span];
  }
  if (ME == 0) sums[gl_WorkGroupID.x] = scratch[0];
}

#elif defined(KERNEL_histogram)
OUT(0, uint, counts) IN(1, uint, data)
shared uint tally[256];
void main() {
  tally[ME] = 0;
  barrier();
  for (uint k = 0; k < 64; k++) atomicAdd(tally[data[gl_WorkGroupID.x * 256 * 64 + ME + k * 256] >> 24], 1);
  barrier();
  atomicAdd(counts[ME], tally[ME]);
}
#endif
