// The launcher's warps, against CUDA's programming guide. With an argument, it breaks a rule.
#include <cuda_runtime.h>

#include <string>

namespace {

int results[64];

void follows_the_rules(int) {
  const unsigned lane = threadIdx.x % 32, half = lane % 2 ? 0xaaaaaaaa : 0x55555555;
  int& result = results[threadIdx.x];
  result = __shfl_up_sync(~0u, lane, 3) == (lane < 3 ? lane : lane - 3);
  result += __shfl_sync(~0u, threadIdx.x, 33) == threadIdx.x - lane + 1;
  if (lane % 2) result += __shfl_xor_sync(half, lane, 2) == (lane ^ 2);
  result += __ballot_sync(half, lane < 8) == (half & 0xff);
  if (lane % 2 == 0) return void(result += 2);
  result += __ballot_sync(~0u, true) == half;  // Lanes that have ended are not waited for.
}

void breaks_a_rule(int rule) {
  if (rule == 1) __ballot_sync(1, true);
  if (rule == 2 && threadIdx.x < 16) __shfl_sync(0xffff, 0, 20);
  if (rule == 3 && threadIdx.x > 0) __ballot_sync(~0u, true);
  if (rule != 4 || threadIdx.x < 32) __syncthreads();
}

}  // namespace

int main(int count, char** arguments) {
  int rule = count > 1 ? std::stoi(arguments[1]) : 0;
  void* given[] = {&rule};
  cudaLaunchKernel(rule ? breaks_a_rule : follows_the_rules, 1, 64, given, 0, nullptr);
  for (const int result : results) {
    if (result != 5) return 1;
  }
}
