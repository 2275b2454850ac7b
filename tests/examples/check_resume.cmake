# A script that checks that --resume takes up a study in `out` only with the example's own options
# as they were, and otherwise leaves its results alone.
file(REMOVE_RECURSE "${out}")
set(command "${burgers}" --epochs 1 --out "${out}" --resume --inputs)
execute_process(COMMAND ${command} scaled COMMAND_ERROR_IS_FATAL ANY)
execute_process(COMMAND ${command} scaled COMMAND_ERROR_IS_FATAL ANY)
file(READ "${out}/results.json" before)

execute_process(COMMAND ${command} unit RESULT_VARIABLE status ERROR_VARIABLE message)
if(status EQUAL 0 OR NOT message MATCHES "cannot resume.*scaled.*unit")
  message(FATAL_ERROR "Other inputs were not refused by name: ${status}, ${message}")
endif()
file(READ "${out}/results.json" after)
if(NOT after STREQUAL before)
  message(FATAL_ERROR "The refused run changed results.json")
endif()
