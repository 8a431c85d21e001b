# A CUDA driver with no GPU behind it. docs/mock-cuda.md says what it can and cannot show.

file(GLOB cuda_include ${TORCHDX_MOCK_CUDA}/targets/*/include)
file(GLOB sources CONFIGURE_DEPENDS driver/*.cpp)
add_library(mock_driver SHARED ${sources})
set_target_properties(mock_driver PROPERTIES OUTPUT_NAME cuda SOVERSION 1 UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
target_include_directories(mock_driver SYSTEM PUBLIC ${cuda_include})
target_compile_features(mock_driver PUBLIC cxx_std_17)

add_library(mock_nvml SHARED nvml.cpp)
set_target_properties(mock_nvml PROPERTIES OUTPUT_NAME nvidia-ml SOVERSION 1)
target_link_libraries(mock_nvml PRIVATE mock_driver)

add_library(mock_operators SHARED operators/operators.cpp)
# By this name, watch counts the exceptions that stay inside it as LibTorch's own.
set_target_properties(mock_operators PROPERTIES OUTPUT_NAME torch_cuda_mock)
target_compile_options(mock_operators PRIVATE -O0)
target_link_libraries(mock_operators PRIVATE torch_cuda)
