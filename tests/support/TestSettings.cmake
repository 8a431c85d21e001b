# What the tests and examples share: their flags, the precompiled header and their environment.

set(TORCHDX_TEST_PYTHON "" CACHE FILEPATH "A Python with torch, safetensors, tensorboard, torchinfo and transformers; tests that need it skip without")

# Tests keep their assertions and line numbers in any build type, and compile several times faster unoptimised.
set(unoptimised -O0 -g1 -UNDEBUG CACHE INTERNAL "")

# What Python writes for the tests and the example of a port.
set(port_files ${PROJECT_BINARY_DIR}/port-files CACHE INTERNAL "")
file(MAKE_DIRECTORY ${port_files})

set(test_environment TORCHDX_PORT_FILES=${port_files}
  TORCHDX_SOURCE_DIR=${PROJECT_SOURCE_DIR} TORCHDX_PROGRAM=${PROJECT_BINARY_DIR}/bin/torchdx
  TORCHDX_TEST_PYTHON=${TORCHDX_TEST_PYTHON} CXX=${CMAKE_CXX_COMPILER} CMAKE=${CMAKE_COMMAND} OMP_NUM_THREADS=1)

add_library(own_faults OBJECT support/own_faults.cpp)
target_link_libraries(own_faults PRIVATE torchdx::core)

if(NOT TORCHDX_WITH_LIBTORCH)
  return()
endif()

if(TARGET torch_cuda)
  set(has_cuda ON CACHE INTERNAL "")
  # A test that fills the GPU runs alone, but on the mock, where each has GPUs of its own.
  string(COMPARE EQUAL "${TORCHDX_MOCK_CUDA}" "" shares_gpu)
  set(shares_gpu ${shares_gpu} CACHE INTERNAL "")
endif()

if(Torch_VERSION VERSION_GREATER_EQUAL 2.13)
  set(torch_cxxflags -std=c++20)
else()
  set(torch_cxxflags -std=c++17)
endif()
# conda-forge's TORCH_INCLUDE_DIRS lacks the main folder.
foreach(folder ${TORCH_INSTALL_PREFIX}/include ${TORCH_INCLUDE_DIRS})
  if(NOT folder STREQUAL /usr/include)
    string(APPEND torch_cxxflags " -isystem ${folder}")
  endif()
endforeach()
get_filename_component(torch_libdir ${TORCH_LIBRARY} DIRECTORY)
list(APPEND test_environment "TORCH_CXXFLAGS=${torch_cxxflags} ${TORCH_CXX_FLAGS}" TORCH_LIBDIR=${torch_libdir}
  "TORCH_LDFLAGS=-L${torch_libdir} -Wl,-rpath,${torch_libdir}")

find_package(Threads REQUIRED)
file(CONFIGURE OUTPUT empty.cpp CONTENT "")
add_library(libtorch_pch OBJECT ${CMAKE_CURRENT_BINARY_DIR}/empty.cpp)
target_link_libraries(libtorch_pch PUBLIC torchdx::torchdx Threads::Threads)
target_compile_options(libtorch_pch PUBLIC ${unoptimised})
target_precompile_headers(libtorch_pch PRIVATE support/libtorch_pch.hpp)
target_compile_definitions(libtorch_pch PUBLIC TORCHDX_COMPILED)

# The tests and examples link torchdx::compiled. The consumers, plugins and benchmarks use the headers alone.
set_target_properties(torchdx_compiled PROPERTIES POSITION_INDEPENDENT_CODE OFF)
target_link_libraries(torchdx_compiled PRIVATE libtorch_pch)
target_precompile_headers(torchdx_compiled REUSE_FROM libtorch_pch)
# A callback may run after static objects have been destroyed.
target_compile_options(torchdx_compiled PRIVATE $<$<CXX_COMPILER_ID:Clang>:-Wexit-time-destructors>)

function(use_libtorch target)
  target_link_libraries(${target} PRIVATE libtorch_pch torchdx::compiled own_faults)
  target_precompile_headers(${target} REUSE_FROM libtorch_pch)
endfunction()
