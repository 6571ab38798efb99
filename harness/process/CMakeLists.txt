add_library(oomfuzz_process STATIC descendants.cpp descriptor.cpp fork_threads.cpp huge_pages.cpp
            inspection.cpp mounts.cpp private_files.cpp scratch_folder.cpp socket.cpp)
target_link_libraries(oomfuzz_process PUBLIC oomfuzz_model)
