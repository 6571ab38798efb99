# The wire: all that a program's process needs.
add_library(oomfuzz_messages STATIC messages.cpp text.cpp)
target_link_libraries(oomfuzz_messages PUBLIC oomfuzz_model PRIVATE nlohmann_json::nlohmann_json)

# The disk.
add_library(oomfuzz_files STATIC evidence.cpp files.cpp journal.cpp option_files.cpp report_file.cpp)
target_link_libraries(oomfuzz_files PUBLIC oomfuzz_model nlohmann_json::nlohmann_json)
