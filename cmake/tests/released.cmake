# Each folder of tests/released holds programs written against one release, and files that it stored.
# They must go on working as they are, so they get none of this project's warnings or lint, and a
# checksum guards each file.
set(frozen "${CMAKE_CURRENT_SOURCE_DIR}/released/0.1.0")
set(scratch "${CMAKE_CURRENT_BINARY_DIR}/released_scratch")
add_custom_target(released)
add_dependencies(checked released)

# add_frozen_test(<name of the source> <argument>...)
function(add_frozen_test name)
  add_executable(released_${name} "${frozen}/${name}.cpp")
  add_dependencies(released released_${name})
  target_link_libraries(released_${name} PRIVATE pinnjet::io
                        $<TARGET_NAME_IF_EXISTS:pinnjet::analysis>)
  target_compile_options(released_${name} PRIVATE -O0)
  set_target_properties(released_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME released_${name} COMMAND released_${name} ${ARGN})
  set_tests_properties(released_${name} PROPERTIES LABELS released TIMEOUT 600)
endfunction()

add_frozen_test(stored check "${frozen}/stored" "${scratch}/stored")
target_link_libraries(released_stored PRIVATE pinnjet::compiled) # the other two are headers only
if(TARGET pinnjet::analysis)
  add_frozen_test(manual "${scratch}/manual")
endif()

# The host compiler reads the GPU's names, with Thrust's OpenMP system. There is nothing to run.
add_library(released_devices OBJECT "${frozen}/devices.cpp")
add_dependencies(released released_devices)
target_link_libraries(released_devices PRIVATE pinnjet::pinnjet
                                               $<TARGET_NAME_IF_EXISTS:pinnjet::mpi>)
target_compile_options(released_devices PRIVATE -O0)
set_target_properties(released_devices PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
if(TARGET emulated_cuda)
  target_link_libraries(released_devices PRIVATE emulated_cuda)
  target_compile_definitions(released_devices PRIVATE RELEASED_WITH_CUDA)
endif()

add_test(NAME released_unchanged COMMAND "${CMAKE_COMMAND}" "-Dfolder=${frozen}" -P
                                         "${CMAKE_CURRENT_LIST_DIR}/unchanged.cmake")
set_tests_properties(released_unchanged PROPERTIES LABELS released)
