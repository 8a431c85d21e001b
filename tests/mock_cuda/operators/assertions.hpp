#pragma once

// What the CPU's kernels refuse with an exception, CUDA's refuse with an assertion on the device.

#include <string_view>

namespace torchdx::mock {

/// What the failing kernel prints; null if the CPU's refusal is of another kind.
inline const char* assertion_line(std::string_view op, std::string_view refusal) {
  struct Assertion {
    std::string_view op;
    std::string_view refusal;
    const char* line;
  };
#define FAILED(place, test) place ": block: [0,0,0], thread: [0,0,0] Assertion `" test "` failed."
  constexpr Assertion known[] = {
      {"index_select", "out of", FAILED("Indexing.cu: indexSelectSmallIndex", "srcIndex < srcSelectDimSize")},
      {"embedding_bag", "",
       FAILED("EmbeddingBag.cu: updateOutputKernel",
              "!has_invalid_index && \"Invalid input index in EmbeddingBag\"")},
      {"nll_loss", "out of", FAILED("Loss.cu: nll_loss_forward_kernel", "t >= 0 && t < n_classes")},
      {"binary_cross_entropy", "between 0 and 1",
       FAILED("Loss.cu: operator()", "input_val >= zero && input_val <= one")},
      {"_assert_async", "",
       FAILED("TensorCompare.cu: _assert_async_cuda_kernel",
              "probability tensor contains either `inf`, `nan` or element < 0")},
      {"multinomial", "probability", FAILED("MultinomialKernel.cu: sampleMultinomialOnce", "val >= zero")},
      {"index", "out of",
       FAILED("IndexKernel.cu: operator()",
              "-sizes[i] <= index && index < sizes[i] && \"index out of bounds\"")},
      {"", "out of",
       FAILED("ScatterGatherKernel.cu: operator()",
              "idx_dim >= 0 && idx_dim < index_size && \"scatter gather kernel index out of bounds\"")}};
#undef FAILED
  for (const Assertion& assertion : known) {
    if (op.find(assertion.op) != op.npos && refusal.find(assertion.refusal) != refusal.npos)
      return assertion.line;
  }
  return nullptr;
}

}  // namespace torchdx::mock
