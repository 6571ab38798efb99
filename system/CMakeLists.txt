add_library(oomfuzz_system STATIC command.cpp copy_sandbox.cpp descendants.cpp descriptor.cpp
            direct_call.cpp downloads.cpp fork_threads.cpp guards.cpp
            huge_pages.cpp inspection.cpp interruption.cpp kernel_files.cpp mounts.cpp open_files.cpp
            overlay.cpp renewal.cpp sandbox.cpp scratch_folder.cpp share.cpp snapshot.cpp socket.cpp
            standstill.cpp)
target_link_libraries(oomfuzz_system PRIVATE ${CMAKE_DL_LIBS} Threads::Threads)
