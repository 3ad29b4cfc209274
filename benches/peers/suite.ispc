// Kernels of the wider set in ISPC's natural form, which has no work-groups: a gang takes one row.

export void layer_norm_row(uniform const float x[], uniform const float gain[], uniform float y[], uniform int n) {
  float part = 0, squares = 0;
  foreach (c = 0 ... n) part += x[c];
  uniform float mean = reduce_add(part) / n;
  foreach (c = 0 ... n) squares += (x[c] - mean) * (x[c] - mean);
  uniform float scale = 1 / sqrt(reduce_add(squares) / n + 1e-5f);
  foreach (c = 0 ... n) y[c] = (x[c] - mean) * scale * gain[c];
}

export void softmax_row(uniform const float x[], uniform float y[], uniform int n) {
  float part = -3e38f, sum = 0;
  foreach (c = 0 ... n) part = max(part, x[c]);
  uniform float most = reduce_max(part);
  foreach (c = 0 ... n) {
    float power = exp(x[c] - most);
    y[c] = power;
    sum += power;
  }
  uniform float scale = 1 / reduce_add(sum);
  foreach (c = 0 ... n) y[c] *= scale;
}

export void sums_of_32(uniform const float x[], uniform float sums[], uniform int count) {
  for (uniform int i = 0; i < count; ++i) {
    float part = 0;
    foreach (k = 0 ... 32) part += x[32 * i + k];
    sums[i] = reduce_add(part);
  }
}

export void heat_plane(uniform const float old[], uniform float next[], uniform int n, uniform int z) {
  foreach (y = 1 ... n - 1, x = 1 ... n - 1) {
    int i = (z * n + y) * n + x;
    float around = old[i - n * n] + old[i + n * n] + old[i - n] + old[i + n] + old[i - 1] + old[i + 1];
    next[i] = 0.25f * old[i] + 0.125f * around;
  }
}
