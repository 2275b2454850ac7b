# Each folder of tests/released holds programs written against one release, and files that it stored.
# They must go on working as they are, so they get none of this project's warnings or lint, and a
# checksum guards each file.
set(frozen "${CMAKE_CURRENT_SOURCE_DIR}/released")
set(scratch "${CMAKE_CURRENT_BINARY_DIR}/released_scratch")
add_custom_target(released)
add_dependencies(checked released)

# add_frozen_test(<name> <source> <argument>...)
function(add_frozen_test name source)
  add_executable(released_${name} "${frozen}/${source}")
  add_dependencies(released released_${name})
  target_link_libraries(released_${name} PRIVATE pinnjet::compiled
                        $<TARGET_NAME_IF_EXISTS:pinnjet::analysis>)
  target_compile_options(released_${name} PRIVATE -O0)
  set_target_properties(released_${name} PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
  add_test(NAME released_${name} COMMAND released_${name} ${ARGN})
  set_tests_properties(released_${name} PROPERTIES LABELS released TIMEOUT 600)
endfunction()

add_frozen_test(stored 0.1.0/stored.cpp check "${frozen}/0.1.0/stored" "${scratch}/stored")
add_frozen_test(boxes 0.2.0/stored.cpp check "${frozen}/0.2.0/stored" "${scratch}/boxes")
add_frozen_test(materials 0.3.0/stored.cpp check "${frozen}/0.3.0/stored" "${scratch}/materials")

if(TARGET pinnjet::analysis)
  add_frozen_test(manual 0.1.0/manual.cpp "${scratch}/manual")
endif()

# The host compiler reads the GPU's names, with Thrust's OpenMP system. There is nothing to run.
add_library(released_devices OBJECT "${frozen}/0.1.0/devices.cpp")
add_dependencies(released released_devices)
target_link_libraries(released_devices PRIVATE pinnjet::pinnjet
                                               $<TARGET_NAME_IF_EXISTS:pinnjet::mpi>)
target_compile_options(released_devices PRIVATE -O0)
set_target_properties(released_devices PROPERTIES EXPORT_COMPILE_COMMANDS OFF)
if(TARGET emulated_cuda)
  target_link_libraries(released_devices PRIVATE emulated_cuda)
  target_compile_definitions(released_devices PRIVATE RELEASED_WITH_CUDA)
endif()

foreach(release 0.1.0 0.2.0 0.3.0)
  add_test(NAME released_unchanged_${release}
           COMMAND "${CMAKE_COMMAND}" "-Dfolder=${frozen}/${release}" -P
                   "${CMAKE_CURRENT_LIST_DIR}/unchanged.cmake")
  set_tests_properties(released_unchanged_${release} PROPERTIES LABELS released)
endforeach()
