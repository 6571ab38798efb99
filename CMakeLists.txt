cmake_minimum_required(VERSION 3.24)
file(STRINGS python/oomfuzz/__init__.py version REGEX "^__version__")
string(REGEX MATCH "[0-9.]+" version "${version}")
project(oomfuzz VERSION ${version} LANGUAGES CXX)

if(NOT CMAKE_SYSTEM_NAME STREQUAL "Linux")
  message(FATAL_ERROR "oomfuzz needs Linux: it relies on fork, LD_PRELOAD and /proc.")
endif()

option(OOMFUZZ_CUDA "Build the cuda and vgpu devices if PyTorch is a CUDA build" ON)
option(OOMFUZZ_TESTS "Build the tests" ON)

set(CMAKE_CXX_STANDARD 20)
set(CMAKE_CXX_STANDARD_REQUIRED ON)
set(CMAKE_CXX_EXTENSIONS OFF)
set(CMAKE_CXX_SCAN_FOR_MODULES OFF)
set(CMAKE_POSITION_INDEPENDENT_CODE ON)
set(CMAKE_CXX_VISIBILITY_PRESET hidden)
set(CMAKE_EXPORT_COMPILE_COMMANDS ON)
if(NOT CMAKE_BUILD_TYPE AND NOT CMAKE_CXX_FLAGS)
  # -O2 takes long to compile, so it is for the code that runs at each allocation.
  add_compile_options(-O1)
  set(OOMFUZZ_HOT_OPTIONS -O2)
endif()

set(OOMFUZZ_SANITIZE "" CACHE STRING "As for -fsanitize=; see scripts/sanitize")
if(OOMFUZZ_SANITIZE)
  add_compile_options(-fsanitize=${OOMFUZZ_SANITIZE} -fno-sanitize-recover=all)
  add_compile_definitions(OOMFUZZ_SANITIZED)
  add_link_options(-fsanitize=${OOMFUZZ_SANITIZE})
endif()

find_program(CCACHE ccache)
if(CCACHE AND NOT CMAKE_CXX_COMPILER_LAUNCHER)
  # With a base directory, another checkout of the same source hits the cache too.
  set(CMAKE_CXX_COMPILER_LAUNCHER
      ${CMAKE_COMMAND} -E env CCACHE_BASEDIR=${PROJECT_SOURCE_DIR} ${CCACHE})
endif()

find_package(Threads REQUIRED)
include(cmake/PyTorch.cmake)
include(cmake/Libraries.cmake)

# The command finds the rest relative to itself: see harness/environment/installation.h.
set(OOMFUZZ_LIB_DIR ${PROJECT_BINARY_DIR}/lib/oomfuzz)
set(OOMFUZZ_SHARE_DIR ${PROJECT_BINARY_DIR}/share/oomfuzz)
# Installed, the parts find each other and the libraries that they were linked with.
# CMAKE_INSTALL_RPATH_USE_LINK_PATH would leave out a .venv inside the checkout.
set(CMAKE_INSTALL_RPATH $ORIGIN)
if(OOMFUZZ_HAS_TORCH)
  list(APPEND CMAKE_INSTALL_RPATH ${torch_libraries}/lib ${cuda_folder})
endif()

include_directories(${PROJECT_SOURCE_DIR})
# GCC warns of uninitialised std::optional members in every aggregate that is brace-initialised.
add_compile_options(-Wall -Wextra -Wno-missing-field-initializers
                    $<$<CXX_COMPILER_ID:GNU>:-Wno-maybe-uninitialized>)

include(cmake/TorchLibrary.cmake)
foreach(folder model system copies injectors agent oracles reports harness)
  add_subdirectory(${folder})
endforeach()
if(OOMFUZZ_HAS_TORCH)
  add_subdirectory(cpp)
  add_subdirectory(bench)
endif()
if(OOMFUZZ_HAS_CUDA)
  add_subdirectory(vgpu)
  add_subdirectory(scenarios)
endif()
include(cmake/Install.cmake)
if(OOMFUZZ_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
