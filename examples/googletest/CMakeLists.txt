cmake_minimum_required(VERSION 3.24)
project(retry_test LANGUAGES CXX)

find_package(oomfuzz REQUIRED)
find_package(GTest REQUIRED)

add_executable(retry_test retry_test.cpp)
target_link_libraries(retry_test PRIVATE oomfuzz::oomfuzz GTest::gtest_main)

enable_testing()
add_test(NAME on_cpu COMMAND retry_test)
if(oomfuzz_VGPU_ENVIRONMENT)
  add_test(NAME on_vgpu COMMAND retry_test)
  set_tests_properties(on_vgpu PROPERTIES ENVIRONMENT "${oomfuzz_VGPU_ENVIRONMENT}")
endif()
