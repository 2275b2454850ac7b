# The target `headers` compiles each header that a program may include, alone. Those are the headers
# at the top of include/pinnjet, and the others that the manual names. It is not built by default.
set(root "${PROJECT_SOURCE_DIR}/include")
file(GLOB headers RELATIVE "${root}" CONFIGURE_DEPENDS "${root}/pinnjet/*.hpp")
file(GLOB pages "${PROJECT_SOURCE_DIR}/docs/*.md")
foreach(page IN LISTS pages)
  file(READ "${page}" text)
  string(REGEX MATCHALL "pinnjet/[a-z_/]+\\.hpp" named "${text}")
  list(APPEND headers ${named})
endforeach()
list(REMOVE_DUPLICATES headers)
list(FILTER headers EXCLUDE REGEX "/cuda\\.hpp$") # which tests/cuda compiles, as nvcc is slow
if(NOT TARGET pinnjet::analysis)
  list(REMOVE_ITEM headers pinnjet/analysis.hpp)
endif()

set(sources "")
foreach(header IN LISTS headers)
  pinnjet_including(source "headers/${header}.cpp" "${header}")
  list(APPEND sources "${source}")
endforeach()

# With nothing instantiated there is no code to generate, so this costs what -fsyntax-only would.
add_library(headers OBJECT EXCLUDE_FROM_ALL ${sources})
target_link_libraries(headers PRIVATE pinnjet_own pinnjet::io
                                      $<TARGET_NAME_IF_EXISTS:pinnjet::analysis>
                                      $<TARGET_NAME_IF_EXISTS:pinnjet::mpi>)
set_target_properties(headers PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
