# A script that runs the cylinder's example as `command`. It must not warn, its three figures must be
# near the published ones, and its picture and its series in `out` must be there.
file(REMOVE_RECURSE "${out}")
execute_process(COMMAND ${command} OUTPUT_VARIABLE output ERROR_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
if(output MATCHES "warning" OR NOT EXISTS "${out}/cylinder.vtk.series")
  message(FATAL_ERROR "The program warned, or wrote no series:\n${output}")
endif()
foreach(figure "drag;3.17;3.29" "lift;0.94;1.06" "number;0.295;0.305")
  list(POP_FRONT figure name least most)
  if(NOT output MATCHES "${name} is ([0-9.]+) " OR CMAKE_MATCH_1 LESS least OR CMAKE_MATCH_1 GREATER most)
    message(FATAL_ERROR "The ${name} is not in [${least}, ${most}]:\n${output}")
  endif()
endforeach()

include("${CMAKE_CURRENT_LIST_DIR}/check_figures.cmake")
