# A script that runs an example as `command`. In the results.json that it leaves in `out`, the number
# at the list of keys `path` must be between `least` and `most`, and each figure must be drawn.
file(REMOVE_RECURSE "${out}")
execute_process(COMMAND ${command} COMMAND_ERROR_IS_FATAL ANY)

file(READ "${out}/results.json" results)
string(JSON cpu GET "${results}" hardware cpu) # a missing member is an error
string(JSON number GET "${results}" ${path})
if(NOT (number GREATER_EQUAL least AND number LESS_EQUAL most))
  message(FATAL_ERROR "The number at ${path} is '${number}', which is not in [${least}, ${most}]")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/check_figures.cmake")
