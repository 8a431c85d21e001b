# Where LibTorch is found, defines torchdx::torchdx, the core with LibTorch, and torchdx::compiled, the same with its
# tables and heavy bodies compiled once. Both the source tree and the installed package include this, so that the
# package is tied to no LibTorch.

if(NOT TARGET torch)
  find_package(Torch QUIET)
endif()

if(TARGET torch AND NOT TARGET torchdx::torchdx)
  add_library(torchdx::torchdx INTERFACE IMPORTED GLOBAL)
  target_link_libraries(torchdx::torchdx INTERFACE torchdx::core ${TORCH_LIBRARIES})
  if(Torch_VERSION VERSION_GREATER_EQUAL 2.13)
    target_compile_features(torchdx::torchdx INTERFACE cxx_std_20)
  endif()

  get_target_property(torchdx_sources torchdx::core TORCHDX_COMPILED_SOURCES)
  add_library(torchdx_compiled STATIC EXCLUDE_FROM_ALL ${torchdx_sources}/core.cpp ${torchdx_sources}/tools.cpp)
  add_library(torchdx::compiled ALIAS torchdx_compiled)
  set_target_properties(torchdx_compiled PROPERTIES POSITION_INDEPENDENT_CODE ON)
  if(NOT MSVC AND NOT TORCHDX_SANITIZE)
    # No report names these lines, and GNU addr2line would take seconds over them at each lookup.
    set_source_files_properties(${torchdx_sources}/core.cpp ${torchdx_sources}/tools.cpp PROPERTIES COMPILE_OPTIONS -g0)
  endif()
  target_compile_definitions(torchdx_compiled PUBLIC TORCHDX_COMPILED)
  target_link_libraries(torchdx_compiled PUBLIC torchdx::torchdx)
endif()
