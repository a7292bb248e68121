cmake_minimum_required(VERSION 3.18)
project(strokewise LANGUAGES CXX)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
find_package(Python 3.11 REQUIRED COMPONENTS Interpreter Development.Module)
find_package(pybind11 CONFIG REQUIRED)

set(SOURCES
    csrc/edges.cpp
    csrc/figure.cpp
    csrc/fitter.cpp
    csrc/image.cpp
    csrc/painting.cpp
    csrc/palette.cpp
    csrc/rasterizer.cpp
    csrc/refit_add.cpp
    csrc/refit_over.cpp
    csrc/render.cpp
    csrc/room.cpp
    csrc/running_errors.cpp
    csrc/sweep.cpp
    csrc/windows.cpp
    csrc/signals/anchors.cpp
    csrc/signals/fitter.cpp
    csrc/python/batch.cpp
    csrc/python/figures.cpp
    csrc/python/module.cpp
    csrc/python/signals.cpp)

# Each instruction set is a module of its own. In one module, the linker could give the portable
# code a template that was compiled for AVX2.
function(add_kernels name)
  pybind11_add_module(${name} NO_EXTRAS ${SOURCES})
  target_compile_definitions(${name} PRIVATE STROKEWISE_MODULE=${name})
  # Without contraction into fused multiply-adds, every instruction set gives the same results.
  target_compile_options(${name} PRIVATE -Wall -Wextra -Wno-psabi -ffp-contract=off
                                         -fno-math-errno -fno-trapping-math ${ARGN})
endfunction()

add_kernels(_kernels_portable)
if(CMAKE_SYSTEM_PROCESSOR STREQUAL "x86_64")
  add_kernels(_kernels_avx2 -mavx2)
endif()
