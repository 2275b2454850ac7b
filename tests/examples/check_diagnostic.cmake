# A script that runs a diagnostic example as `command`, twice. The first run must leave in `out` a
# last measurement whose `member` is a number, and figures; the second resumes and must redo nothing.
file(REMOVE_RECURSE "${out}")
execute_process(COMMAND ${command} COMMAND_ERROR_IS_FATAL ANY)
file(READ "${out}/results.json" results)
string(JSON count LENGTH "${results}" runs)
math(EXPR last "${count} - 1")
string(JSON type TYPE "${results}" runs ${last} ${member})
if(NOT type STREQUAL "NUMBER")
  message(FATAL_ERROR "The last run's ${member} is ${type}, not a finite number")
endif()

include("${CMAKE_CURRENT_LIST_DIR}/check_figures.cmake")

execute_process(COMMAND ${command} --resume OUTPUT_QUIET COMMAND_ERROR_IS_FATAL ANY)
file(READ "${out}/results.json" resumed)
if(NOT resumed STREQUAL results)
  message(FATAL_ERROR "Resuming a finished study changed its results.json")
endif()
