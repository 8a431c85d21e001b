# Each file is a program, example_<name>, which the tests run.

add_custom_target(examples)
file(GLOB sources CONFIGURE_DEPENDS *.cpp)
foreach(source IN LISTS sources)
  get_filename_component(name ${source} NAME_WE)
  add_executable(example_${name} ${source})
  use_libtorch(example_${name})
  add_dependencies(examples example_${name})
  add_test(NAME example_${name} COMMAND example_${name})
  set_tests_properties(example_${name} PROPERTIES ENVIRONMENT OMP_NUM_THREADS=1 TIMEOUT 300 SKIP_RETURN_CODE 77
    FAIL_REGULAR_EXPRESSION "torchdx swallowed")
endforeach()

set_tests_properties(example_demo PROPERTIES PASS_REGULAR_EXPRESSION "classifier.fc1 takes 10816 .*demo.cpp:[0-9]+")
set_tests_properties(example_diagnostics PROPERTIES PASS_REGULAR_EXPRESSION "sqrt made NaN .*then: ")
set_tests_properties(example_minilm PROPERTIES WORKING_DIRECTORY ${port_files} FIXTURES_REQUIRED port_files)
if(has_cuda)
  set_tests_properties(example_gpu_assert PROPERTIES PASS_REGULAR_EXPRESSION "words has 50 rows but was given index 50")
  set_tests_properties(example_gpu_memory PROPERTIES RUN_SERIAL ${shares_gpu}
    PASS_REGULAR_EXPRESSION "memory-keeps-growing.*cuda-out-of-memory")
endif()
