foreach(room model process records truth probes agent worker sweep cli)
  add_subdirectory(${room})
endforeach()
