// The triad of kernels.rs in plain OpenCL C. It is in single precision, as Iris Xe has no other.
#pragma OPENCL FP_CONTRACT OFF

kernel void triad(uint n, global float* restrict x, global const float* restrict y,
                  global const float* restrict z, float step) {
  const uint i = get_global_id(0);
  if (i < n) x[i] = y[i] + step * z[i];
}
