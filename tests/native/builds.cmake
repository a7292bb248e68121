# What the tests run under sanitizers: the processor's kernels, and the GPU's on the host launcher.
# Calling each check, and not inlining it, takes a fifth less time to compile.
set(MEMORY -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all
           --param=asan-instrumentation-with-call-threshold=0)

function(add_sanitized name)
  add_kernels(${name} -Og ${MEMORY} ${ARGN})
  target_link_options(${name} PRIVATE ${MEMORY})
  set_target_properties(${name} PROPERTIES LIBRARY_OUTPUT_DIRECTORY cpu)
  add_executable(test${name} tests/native/kernels_test.cpp)
  target_link_libraries(test${name} PRIVATE kernels${name} ${MEMORY})
endfunction()

add_sanitized(_portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  add_sanitized(_avx2 ${AVX2})
  add_sanitized(_avx512 ${AVX512})
endif()

set_source_files_properties(${CUDA_KERNELS} PROPERTIES LANGUAGE CXX)

# The drivers are slow to compile, so the builds share them.
add_library(drivers OBJECT ${CUDA_DRIVERS})
target_link_libraries(drivers PUBLIC pybind11::module)
target_include_directories(drivers PUBLIC tests/native)
target_compile_options(drivers PUBLIC ${FLAGS})
set_target_properties(drivers PROPERTIES POSITION_INDEPENDENT_CODE ON CXX_VISIBILITY_PRESET hidden)

function(add_launched folder)
  pybind11_add_module(${folder} NO_EXTRAS ${CUDA_KERNELS} tests/native/launcher.cpp)
  target_link_libraries(${folder} PRIVATE drivers)
  target_compile_options(${folder} PRIVATE ${ARGN})
  target_link_options(${folder} PRIVATE ${ARGN})
  # As one unit, the headers that hold every basis are compiled once.
  set_source_files_properties(tests/native/launcher.cpp PROPERTIES SKIP_UNITY_BUILD_INCLUSION ON
                                                                   COMPILE_OPTIONS -O2)
  set_target_properties(${folder} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder} OUTPUT_NAME _cuda
                                             UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

# The plain one is quick enough to compare errors. ASan cannot follow the fibers' stacks.
add_launched(plain -O2)
add_launched(address -Og ${MEMORY} --param=asan-stack=0)
add_launched(thread -Og -fsanitize=thread)

add_executable(launcher_test tests/native/launcher_test.cpp tests/native/launcher.cpp)
target_include_directories(launcher_test PRIVATE tests/native)
