# A script that runs a training example as `command`, and checks what it promises to leave in `out`.
file(REMOVE_RECURSE "${out}")
execute_process(COMMAND ${command} COMMAND_ERROR_IS_FATAL ANY)

file(READ "${out}/results.json" results)
string(JSON cpu GET "${results}" hardware cpu) # a missing member is an error
string(JSON protocol GET "${results}" settings protocol)
string(JSON model GET "${results}" runs 0 model)
foreach(member seed loss steps seconds ms_per_step)
  string(JSON type TYPE "${results}" runs 0 ${member})
  if(NOT type STREQUAL "NUMBER")
    message(FATAL_ERROR "The first run's ${member} is ${type}, not a finite number")
  endif()
endforeach()
string(JSON error GET "${results}" runs 0 rel_l2) # null where there is no reference

file(GLOB scripts "${out}/*.gp")
if(NOT scripts)
  message(FATAL_ERROR "There is no figure in ${out}")
endif()
foreach(picture IN LISTS scripts)
  cmake_path(REPLACE_EXTENSION picture LAST_ONLY png)
  if(NOT EXISTS "${picture}")
    message(FATAL_ERROR "${picture} was not drawn; is gnuplot installed?")
  endif()
endforeach()
