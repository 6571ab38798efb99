# The C++ libraries: the system's copy where there is one, else a pinned release.
include(FetchContent)

# For a machine with no network: scripts/gpu-tests.
set(OOMFUZZ_HEADERS "" CACHE PATH "A folder with the headers of CLI11, nlohmann/json and fmt")
if(OOMFUZZ_HEADERS)
  foreach(library CLI11::CLI11 nlohmann_json::nlohmann_json fmt::fmt)
    add_library(${library} INTERFACE IMPORTED)
    target_include_directories(${library} INTERFACE ${OOMFUZZ_HEADERS})
  endforeach()
  target_compile_definitions(fmt::fmt INTERFACE FMT_HEADER_ONLY)
  return()
endif()

function(oomfuzz_require package version debian repository tag)
  find_package(${package} ${version} CONFIG QUIET GLOBAL)
  if(${package}_FOUND)
    return()
  endif()
  message(STATUS "${package} ${version} or later is not installed: fetching ${tag}. "
                 "If that fails, install it (Debian and Ubuntu: apt-get install ${debian}).")
  FetchContent_Declare(${package} GIT_REPOSITORY https://github.com/${repository}.git
                                  GIT_TAG ${tag} GIT_SHALLOW ON)
  FetchContent_MakeAvailable(${package})
endfunction()

oomfuzz_require(CLI11 2.1 libcli11-dev CLIUtils/CLI11 v2.4.2)
oomfuzz_require(nlohmann_json 3.10 nlohmann-json3-dev nlohmann/json v3.11.3)
# PyTorch ships headers of another fmt, so only targets that do not link LibTorch may use this.
oomfuzz_require(fmt 8 libfmt-dev fmtlib/fmt 10.2.1)
if(OOMFUZZ_TESTS)
  set(INSTALL_GTEST OFF)
  oomfuzz_require(GTest 1.11 "libgtest-dev libgmock-dev" google/googletest v1.15.2)
endif()
