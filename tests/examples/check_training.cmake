# check_number.cmake for a training example, whose runs must also have the members that it promises.
include("${CMAKE_CURRENT_LIST_DIR}/check_number.cmake")

string(JSON protocol GET "${results}" settings protocol)
string(JSON model GET "${results}" runs 0 model)
string(JSON error GET "${results}" runs 0 rel_l2) # null where there is no reference
foreach(member seed loss steps seconds ms_per_step)
  string(JSON type TYPE "${results}" runs 0 ${member})
  if(NOT type STREQUAL "NUMBER")
    message(FATAL_ERROR "The first run's ${member} is ${type}, not a finite number")
  endif()
endforeach()
