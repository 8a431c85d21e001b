# Each folder is one area, and one executable of all its *_tests.cpp. An area's extra.cmake, if it has one, adds
# what else the target <area>_tests needs.

include(support/TestSettings.cmake)
if(TORCHDX_MOCK_CUDA)
  add_subdirectory(mock_cuda)
endif()

# The entries that only a GPU can prove.
file(GLOB_RECURSE entry_files CONFIGURE_DEPENDS ${PROJECT_SOURCE_DIR}/kb/errors/*.toml)
foreach(file IN LISTS entry_files)
  file(STRINGS ${file} kind REGEX "^kind = .needs-gpu.")
  if(kind)
    get_filename_component(id ${file} NAME_WE)
    list(APPEND gpu_entries ${id})
  endif()
endforeach()

# Found by its header, so that a copy in CMAKE_INCLUDE_PATH will do on a machine with no network.
find_path(DOCTEST_INCLUDE_DIR doctest/doctest.h REQUIRED)
add_library(test_main OBJECT support/main.cpp)
target_link_libraries(test_main PUBLIC torchdx::core)
target_include_directories(test_main SYSTEM PUBLIC ${DOCTEST_INCLUDE_DIR})
target_include_directories(test_main PUBLIC .)
target_compile_options(test_main PUBLIC ${unoptimised})

function(add_test_area area)
  file(GLOB_RECURSE sources CONFIGURE_DEPENDS ${area}/*_tests.cpp)
  if(area STREQUAL detectors)
    list(FILTER sources EXCLUDE REGEX /detectors/gpu/)
  endif()
  add_executable(${area}_tests ${sources})
  set_target_properties(${area}_tests PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
  target_link_libraries(${area}_tests PRIVATE test_main own_faults)
  if(ARGN STREQUAL LIBTORCH)
    use_libtorch(${area}_tests)
  endif()
  add_test(NAME ${area} COMMAND ${area}_tests)
  set_tests_properties(${area} PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 900)
  include(${area}/extra.cmake OPTIONAL)
endfunction()

if(TORCHDX_BUILD_TOOLS)
  add_test_area(core)
  add_test_area(cli)
  include(fuzz/Fuzz.cmake)
endif()

if(TORCHDX_WITH_LIBTORCH)
  foreach(area kb trace check train memory detectors diagnostics env port harm gpu)
    add_test_area(${area} LIBTORCH)
  endforeach()
  if(TORCHDX_HAS_WATCH AND (TORCHDX_BUILD_TOOLS OR has_cuda))
    add_test_area(watch)
  endif()
  # A sanitizer would stop its bugs before watch sees them.
  if(TORCHDX_HAS_WATCH AND TORCHDX_BUILD_TOOLS AND NOT TORCHDX_SANITIZE)
    include(tutorial/Tutorial.cmake)
  endif()
  include(package/Package.cmake)

  # Judges every entry's proof: its snippets, or the test case that it names.
  add_test(NAME proofs COMMAND torchdx_proofs run ${PROJECT_SOURCE_DIR}/kb/errors $<TARGET_FILE_DIR:kb_tests>
    $<TARGET_FILE:kb_snippets> ${CMAKE_CURRENT_BINARY_DIR})
  set_tests_properties(proofs PROPERTIES ENVIRONMENT "${test_environment}" TIMEOUT 900 FIXTURES_REQUIRED port_files)
endif()

include(bench/Bench.cmake)
