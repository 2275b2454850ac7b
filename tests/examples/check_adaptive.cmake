# A script that runs the README's program as `command`. It must not warn, its estimate must be below
# 1e-8, and the u(x, 1) that it prints must be the Cole–Hopf solution, here in units of 1e-7.
set(exact 0 1889981 3761814 5591963 0 -5591963 -3761814 -1889981 0)

execute_process(COMMAND ${command} OUTPUT_VARIABLE output ERROR_VARIABLE output
                COMMAND_ERROR_IS_FATAL ANY)
if(output MATCHES "[Ww]arning")
  message(FATAL_ERROR "The program warned:\n${output}")
endif()
string(REGEX MATCH "relative error is ([0-9.]+e-[0-9]+)" found "${output}")
if(NOT found OR CMAKE_MATCH_1 GREATER 1e-8)
  message(FATAL_ERROR "The program printed no estimate within its tolerance:\n${output}")
endif()

string(REGEX MATCH "[^\n]*= u\\(x, 1\\)" line "${output}")
string(REGEX MATCHALL "-?0\\.[0-9][0-9][0-9]+" printed "${line}")
list(LENGTH printed count)
if(NOT count EQUAL 9)
  message(FATAL_ERROR "The program did not print nine values:\n${output}")
endif()
foreach(value wanted IN ZIP_LISTS printed exact)
  string(REPLACE "." "" units "${value}")
  math(EXPR error "${units} - ${wanted}")
  if(error GREATER 2 OR error LESS -2)
    message(FATAL_ERROR "The program printed ${value} for ${wanted}e-7:\n${output}")
  endif()
endforeach()
