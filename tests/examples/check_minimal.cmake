# A script that runs examples/minimal.cpp as `command`, and compares the u(x, 1) that it prints with
# the Cole–Hopf solution. Numbers are in thousandths. The fifth is in the middle of the shock.
set(exact 0 189 376 559 0 -559 -376 -189 0)
set(allowed 3 3 3 3 50 3 3 3 3)

execute_process(COMMAND ${command} OUTPUT_VARIABLE output COMMAND_ERROR_IS_FATAL ANY)
string(REGEX MATCH "[^\n]*= u\\(x, 1\\)" line "${output}")
string(REGEX MATCHALL "-?[0-9]+\\.[0-9][0-9][0-9]" printed "${line}")
list(LENGTH printed count)
if(NOT count EQUAL 9)
  message(FATAL_ERROR "The program did not print nine values:\n${output}")
endif()
foreach(value wanted limit IN ZIP_LISTS printed exact allowed)
  string(REPLACE "." "" thousandths "${value}")
  math(EXPR error "${thousandths} - ${wanted}")
  if(error GREATER limit OR error LESS -${limit})
    message(FATAL_ERROR "The program printed ${value} for ${wanted} thousandths:\n${output}")
  endif()
endforeach()
