cmake_minimum_required(VERSION 3.26)
project(strokewise LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
include_directories(csrc)

set(LAYERS core shapes raster score propose optimise refit signals descend frames mesh pack plot trace)
list(TRANSFORM LAYERS REPLACE "(.+)" "csrc/\\1/*.cpp")
file(GLOB SOURCES CONFIGURE_DEPENDS ${LAYERS})
# The files of each of these are one unit, which halves the time to compile them.
foreach(layer descend frames mesh pack plot trace)
  file(GLOB UNIT csrc/${layer}/*.cpp)
  set_source_files_properties(${UNIT} PROPERTIES UNITY_GROUP ${layer})
endforeach()
file(GLOB BINDINGS CONFIGURE_DEPENDS csrc/bindings/*.cpp)
list(FILTER BINDINGS EXCLUDE REGEX "cuda_module.cpp$")
file(GLOB CUDA_KERNELS CONFIGURE_DEPENDS csrc/cuda/*.cu)
file(GLOB CUDA_DRIVERS CONFIGURE_DEPENDS csrc/cuda/*.cpp csrc/bindings/cuda_module.cpp)
set(FLAGS -Wall -Wextra -Wno-psabi -ffp-contract=fast -fno-math-errno -fno-trapping-math)
# bindings/module.cpp asks the processor for the same features.
set(AVX2 -mavx2 -mfma -mbmi -mbmi2)
set(AVX512 ${AVX2} -mavx512f -mavx512vl -mavx512dq -mavx512bw)

# Each instruction set is a library and a module of its own. In one module, the linker could give
# the portable code a template that was compiled for AVX2.
function(add_kernels name)
  add_library(kernels${name} STATIC ${SOURCES})
  target_compile_options(kernels${name} PUBLIC ${FLAGS} ${ARGN})
  set_target_properties(kernels${name} PROPERTIES POSITION_INDEPENDENT_CODE ON
                                                  CXX_VISIBILITY_PRESET hidden
                                                  UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
  target_precompile_headers(kernels${name} PRIVATE <array> <memory> <numeric> <span> <vector>
                            csrc/core/simd.hpp)
  pybind11_add_module(${name} NO_EXTRAS ${BINDINGS})
  target_link_libraries(${name} PRIVATE kernels${name})
  target_compile_definitions(${name} PRIVATE STROKEWISE_MODULE=${name})
  # The bindings are one unit, so that pybind11 is compiled once.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_BATCH_SIZE 0)
endfunction()

if(STROKEWISE_TEST_BUILDS)
  include(tests/native/builds.cmake)
  return()
endif()

add_kernels(_portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  add_kernels(_avx2 ${AVX2})
  add_kernels(_avx512 ${AVX512})
endif()

if(NOT DEFINED CMAKE_CUDA_ARCHITECTURES AND NOT DEFINED ENV{CUDAARCHS})
  set(CMAKE_CUDA_ARCHITECTURES 80-real 90) # Later GPUs compile the code for 90 when they load it.
endif()
include(CheckLanguage)
if(NOT "$ENV{STROKEWISE_CUDA}" STREQUAL "0")
  check_language(CUDA)
endif()
# Enabling the language compiles for our architectures, which an older nvcc fails on. So ask first.
if(CMAKE_CUDA_COMPILER)
  execute_process(COMMAND ${CMAKE_CUDA_COMPILER} --version OUTPUT_VARIABLE NVCC_BANNER)
endif()
if(NVCC_BANNER MATCHES "release ([0-9]+)" AND CMAKE_MATCH_1 GREATER_EQUAL 12)
  enable_language(CUDA)
  find_package(CUDAToolkit REQUIRED)
  # As one unit, since nvcc reads every header again for each architecture.
  list(TRANSFORM CUDA_KERNELS REPLACE "(.+)" "#include \"\\1\"\n" OUTPUT_VARIABLE INCLUDES)
  list(JOIN INCLUDES "" INCLUDES)
  file(CONFIGURE OUTPUT kernels.cu CONTENT "${INCLUDES}")
  pybind11_add_module(_cuda NO_EXTRAS ${CMAKE_BINARY_DIR}/kernels.cu ${CUDA_DRIVERS})
  set_target_properties(_cuda PROPERTIES CUDA_STANDARD 20)
  target_compile_options(
    _cuda PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${FLAGS}>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--Werror=cross-execution-space-call>")
  # The static runtime looks for the driver only when it is called, so the module loads without one.
  target_link_libraries(_cuda PRIVATE CUDA::cudart_static)
endif()
