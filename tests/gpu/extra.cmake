file(GLOB detector_tests CONFIGURE_DEPENDS detectors/gpu/*_tests.cpp)
target_sources(gpu_tests PRIVATE ${detector_tests})

if(NOT has_cuda)
  return()
endif()

set(proved ${gpu_entries})
foreach(file IN LISTS detector_tests)
  string(REGEX REPLACE ".*/(.*)_tests.cpp" "\\1" id ${file})
  list(APPEND proved ${id})
endforeach()
if(TORCHDX_MOCK_CUDA)
  list(REMOVE_ITEM proved rnn-backward-in-eval) # cuDNN's own error, and the mock has no cuDNN.
endif()
add_test(NAME gpu_proofs COMMAND torchdx_proofs run ${PROJECT_SOURCE_DIR}/kb/errors $<TARGET_FILE_DIR:gpu_tests>
  $<TARGET_FILE:kb_snippets> ${CMAKE_CURRENT_BINARY_DIR}/gpu ${proved})
set_tests_properties(gpu gpu_proofs PROPERTIES RUN_SERIAL ${shares_gpu} FAIL_REGULAR_EXPRESSION "no GPU|Status: FAILURE")

set_tests_properties(gpu PROPERTIES FIXTURES_REQUIRED port_files)

# It has only the CPU's libraries until it loads the rest.
add_executable(late_cuda gpu/late_cuda.cpp)
add_dependencies(late_cuda torchdx_compiled)
target_compile_options(late_cuda PRIVATE ${unoptimised})
target_include_directories(late_cuda SYSTEM PRIVATE ${TORCH_INCLUDE_DIRS})
target_link_libraries(late_cuda PRIVATE $<TARGET_FILE:torchdx_compiled> torchdx::core $<TARGET_NAME_IF_EXISTS:mock_driver> torch_cpu)
target_compile_definitions(late_cuda PRIVATE TORCHDX_COMPILED
  CUDA_LIBRARY="$<TARGET_FILE:$<IF:$<TARGET_EXISTS:mock_operators>,mock_operators,torch_cuda>>")
add_dependencies(gpu_tests late_cuda)

add_custom_target(gpu_programs)
add_dependencies(gpu_programs gpu_tests kb_snippets torchdx_proofs examples)
