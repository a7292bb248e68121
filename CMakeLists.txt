cmake_minimum_required(VERSION 3.26)
project(strokewise LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)
include_directories(csrc)

set(SOURCES
    csrc/raster/edges.cpp
    csrc/shapes/user_basis.cpp
    csrc/optimise/fitter.cpp
    csrc/core/image.cpp
    csrc/score/painting.cpp
    csrc/core/palette.cpp
    csrc/raster/rasterizer.cpp
    csrc/refit/add.cpp
    csrc/refit/over.cpp
    csrc/raster/render.cpp
    csrc/score/region.cpp
    csrc/raster/running_errors.cpp
    csrc/optimise/sweep.cpp
    csrc/propose/windows.cpp
    csrc/signals/anchors.cpp
    csrc/signals/fitter.cpp
    csrc/signals/series.cpp)
set(BINDINGS
    csrc/bindings/batch.cpp
    csrc/bindings/user_bases.cpp
    csrc/bindings/module.cpp
    csrc/bindings/series.cpp
    csrc/bindings/signals.cpp)
set_source_files_properties(${BINDINGS} PROPERTIES UNITY_GROUP bindings)

set(CUDA_KERNELS
    csrc/cuda/image.cu
    csrc/cuda/products.cu
    csrc/cuda/render.cu
    csrc/cuda/steps.cu
    csrc/cuda/windows.cu)
set(CUDA_DRIVERS csrc/cuda/batch.cpp csrc/bindings/cuda_module.cpp csrc/cuda/refit_add.cpp)
# Without contraction into fused multiply-adds, every instruction set gives the same results.
set(FLAGS -Wall -Wextra -Wno-psabi -ffp-contract=off -fno-math-errno -fno-trapping-math)

# Each instruction set is a module of its own. In one module, the linker could give the portable
# code a template that was compiled for AVX2.
function(add_kernels name)
  pybind11_add_module(${name} NO_EXTRAS ${SOURCES} ${BINDINGS})
  target_compile_definitions(${name} PRIVATE STROKEWISE_MODULE=${name})
  target_compile_options(${name} PRIVATE ${FLAGS} ${ARGN})
  # The bindings are one unit, so that pybind11 is compiled once.
  set_target_properties(${name} PROPERTIES UNITY_BUILD ON UNITY_BUILD_MODE GROUP)
endfunction()

if(STROKEWISE_TEST_BUILDS)
  include(tests/native/builds.cmake)
  return()
endif()

add_kernels(_portable)
if(CMAKE_SYSTEM_PROCESSOR MATCHES "^(x86_64|AMD64)$")
  add_kernels(_avx2 -mavx2)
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
  pybind11_add_module(_cuda NO_EXTRAS ${CUDA_KERNELS} ${CUDA_DRIVERS})
  set_target_properties(_cuda PROPERTIES CUDA_STANDARD 20)
  target_compile_options(
    _cuda PRIVATE "$<$<COMPILE_LANGUAGE:CXX>:${FLAGS}>"
    "$<$<COMPILE_LANGUAGE:CUDA>:--expt-relaxed-constexpr;--fmad=false;--Werror=cross-execution-space-call>")
  # The static runtime looks for the driver only when it is called, so the module loads without one.
  target_link_libraries(_cuda PRIVATE CUDA::cudart_static)
endif()
