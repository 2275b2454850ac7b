# A script that runs an example as `command`. It must not warn, the peak that it prints must be between
# `least` and `most`, and its figure in `out` must be drawn.
file(REMOVE_RECURSE "${out}")
execute_process(COMMAND ${command} OUTPUT_VARIABLE output ERROR_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
if(output MATCHES "warning" OR NOT output MATCHES "peak is ([0-9.]+) ")
  message(FATAL_ERROR "The program warned, or printed no peak:\n${output}")
endif()
if(NOT (CMAKE_MATCH_1 GREATER_EQUAL least AND CMAKE_MATCH_1 LESS_EQUAL most))
  message(FATAL_ERROR "The peak is ${CMAKE_MATCH_1}, which is not in [${least}, ${most}]")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/check_figures.cmake")
