# check_number.cmake for a diagnostic example, which must then resume and redo nothing.
include("${CMAKE_CURRENT_LIST_DIR}/check_number.cmake")

execute_process(COMMAND ${command} --resume OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
file(READ "${out}/results.json" resumed)
if(NOT resumed STREQUAL results)
  message(FATAL_ERROR "Resuming a finished study changed its results.json")
endif()
