// The sizes and constants of kernels.cu, which are those of the SYCL peer.
#pragma once

constexpr unsigned kBlock = 256;
constexpr unsigned kStream = 1u << 25;  // triad and dot
constexpr unsigned kGrid = 4096;        // stencil
constexpr unsigned kOptions = 1u << 22;
constexpr unsigned kImage = 1024;
constexpr unsigned kBodies = 4096;
constexpr unsigned kMatrix = 512;
constexpr unsigned kLong = 1u << 24;  // reduce_tree, histogram and chain5
constexpr unsigned kWordsPerThread = 64;

constexpr float kRate = 0.02f, kVolatility = 0.3f, kSoftening = 0.01f;

__device__ inline unsigned escape_count(unsigned row, unsigned column) {
  const float cx = -2.0f + static_cast<float>(column) * (3.0f / 1024.0f);
  const float cy = -1.5f + static_cast<float>(row) * (3.0f / 1024.0f);
  float x = 0.0f, y = 0.0f;
  unsigned count = 0;
  while (count < 256 && x * x + y * y <= 4.0f) {
    const float next_x = x * x - y * y + cx;
    y = 2.0f * x * y + cy;
    x = next_x;
    ++count;
  }
  return count;
}
