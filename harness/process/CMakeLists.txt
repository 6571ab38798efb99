add_library(oomfuzz_process STATIC descendants.cpp descriptor.cpp socket.cpp)
target_link_libraries(oomfuzz_process PUBLIC oomfuzz_model)
