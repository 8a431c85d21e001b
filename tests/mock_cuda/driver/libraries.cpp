// cuBLAS and cuFFT, whose routines are one launch each. Arguments that are not read are left undeclared, as
// the C calling convention allows. The workspaces are LibTorch's own allocations, and so are real.

#include "runtime.hpp"

namespace {

constexpr int cublas_not_initialized = 1;
constexpr int cublas_execution_failed = 13;
constexpr int cufft_execution_failed = 6;

thread_local cudaStream_t library_stream = nullptr;

int launch_or(int failure) { return torchdx::mock::launch(library_stream) == cudaSuccess ? 0 : failure; }

}  // namespace

#define SUCCEEDS(name) \
  int name() { return 0; }
#define BLAS_KERNEL(name) \
  int name() { return launch_or(cublas_execution_failed); }

extern "C" {

int cublasCreate_v2(void** handle) {
  if (torchdx::mock::in_context(torchdx::mock::refuse_in_capture) != cudaSuccess)
    return cublas_not_initialized;
  *handle = new char;
  return 0;
}

int cublasSetStream_v2(void* /*handle*/, cudaStream_t stream) {
  library_stream = stream;
  return 0;
}

int cublasLtMatmulAlgoGetHeuristic(void*, void*, void*, void*, void*, void*, void*, int, void*, int* found) {
  *found = 1;
  return 0;
}

SUCCEEDS(cublasDestroy_v2)
SUCCEEDS(cublasSetWorkspace_v2)
SUCCEEDS(cublasSetMathMode)
SUCCEEDS(cublasGetMathMode)
SUCCEEDS(cublasSetPointerMode_v2)
SUCCEEDS(cublasGetPointerMode_v2)
BLAS_KERNEL(cublasSgemm_v2)
BLAS_KERNEL(cublasDgemm_v2)
BLAS_KERNEL(cublasGemmEx)
BLAS_KERNEL(cublasSgemmEx)
BLAS_KERNEL(cublasSgemv_v2)
BLAS_KERNEL(cublasDgemv_v2)
BLAS_KERNEL(cublasSgemmStridedBatched)
BLAS_KERNEL(cublasDgemmStridedBatched)
BLAS_KERNEL(cublasGemmStridedBatchedEx)
BLAS_KERNEL(cublasSdot_v2)
BLAS_KERNEL(cublasDdot_v2)
BLAS_KERNEL(cublasDotEx)
BLAS_KERNEL(cublasLtMatmul)

int cufftSetStream(int /*plan*/, cudaStream_t stream) { return cublasSetStream_v2(nullptr, stream); }

int cufftXtMakePlanMany(int, int, void*, void*, long long, long long, int, void*, long long, long long, int,
                        long long, std::size_t* workspace_bytes) {
  *workspace_bytes = 0;
  return 0;
}

int cufftXtExec() { return launch_or(cufft_execution_failed); }

SUCCEEDS(cufftCreate)
SUCCEEDS(cufftDestroy)
SUCCEEDS(cufftSetAutoAllocation)
SUCCEEDS(cufftSetWorkArea)
}
