add_library(oomfuzz_process STATIC descendants.cpp descriptor.cpp fork_threads.cpp huge_pages.cpp
            inspection.cpp socket.cpp)
target_link_libraries(oomfuzz_process PUBLIC oomfuzz_model)
