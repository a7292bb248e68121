# What the tests run under sanitizers: the processor's kernels, and the GPU's on the host launcher.
set(MEMORY -fsanitize=address,undefined,float-cast-overflow -fno-sanitize-recover=all)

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
set_source_files_properties(${CUDA_DRIVERS} PROPERTIES COMPILE_OPTIONS -O0)

function(add_launched folder block_size)
  pybind11_add_module(${folder} NO_EXTRAS ${CUDA_KERNELS} ${CUDA_DRIVERS})
  target_include_directories(${folder} PRIVATE tests/native)
  target_compile_definitions(${folder} PRIVATE STROKEWISE_BLOCK_SIZE=${block_size})
  target_compile_options(${folder} PRIVATE ${FLAGS} -O1 ${ARGN})
  target_link_options(${folder} PRIVATE ${ARGN})
  set_target_properties(${folder} PROPERTIES LIBRARY_OUTPUT_DIRECTORY ${folder}
                                             OUTPUT_NAME _cuda)
endfunction()

# One thread a block is quick enough to compare errors. Four are enough to show a race.
add_launched(address 1 ${MEMORY})
add_launched(thread 4 -fsanitize=thread)
