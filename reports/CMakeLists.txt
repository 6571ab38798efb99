add_library(oomfuzz_reports STATIC board.cpp dry_run.cpp example.cpp exit_status.cpp
            progress_bar.cpp terminal.cpp text.cpp)
target_link_libraries(oomfuzz_reports PUBLIC oomfuzz_model PRIVATE fmt::fmt)
