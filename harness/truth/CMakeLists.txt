add_library(oomfuzz_truth STATIC autograd_node.cpp leaf_order.cpp origins.cpp step_counter.cpp
            tracker.cpp)
target_link_libraries(oomfuzz_truth PUBLIC oomfuzz_model oomfuzz::torch)

add_library(oomfuzz_truth_python STATIC
            python/call_watch.cpp python/frames.cpp python/lines.cpp python/models.cpp
            python/stack_reader.cpp)
target_link_libraries(oomfuzz_truth_python PUBLIC oomfuzz_truth oomfuzz::pybind11)
