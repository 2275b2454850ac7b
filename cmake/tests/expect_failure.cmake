# A script that passes if `command` ends with a non-zero status and prints `message`, among
# at most `most_errors` errors of a compiler if that is given. With `log`, the message is sought in
# that file.
if(DEFINED log)
  file(WRITE "${log}" "")
endif()
execute_process(COMMAND ${command} RESULT_VARIABLE status OUTPUT_VARIABLE output
                ERROR_VARIABLE output)
if(DEFINED log)
  file(READ "${log}" output)
endif()
string(FIND "${output}" "${message}" position)
if(status EQUAL 0 OR position EQUAL -1)
  message(FATAL_ERROR "Expected a failure that says '${message}', but got status ${status} and:\n"
                      "${output}")
endif()
string(REGEX MATCHALL " error: " errors "${output}")
list(LENGTH errors count)
if(DEFINED most_errors AND count GREATER most_errors)
  message(FATAL_ERROR "Expected at most ${most_errors} errors, but got ${count}:\n${output}")
endif()
