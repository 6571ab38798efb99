foreach(room model process records truth agent worker sweep cli)
  add_subdirectory(${room})
endforeach()
